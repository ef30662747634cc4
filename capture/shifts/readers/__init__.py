"""Recognises reports by their content."""
