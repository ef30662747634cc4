"""Layout shifts: read from reports, or recorded, then placed in source."""
