"""What the CSS means: pure functions from text to findings."""
