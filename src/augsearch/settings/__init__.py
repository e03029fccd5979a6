"""Every setting, and how recipes, files and overrides combine."""
