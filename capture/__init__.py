"""What the browser does."""
