"""The self-contained report.html and the pictures in it."""
