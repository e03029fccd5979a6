"""The steps of `explain`."""
