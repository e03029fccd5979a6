"""Which files are masks, and of which images."""
