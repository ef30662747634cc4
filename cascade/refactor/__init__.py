"""Edits that merge, delete, move and split rules, each with what stands in its way."""
