"""From what the user points at to cached pixels, labels, groups and splits."""
