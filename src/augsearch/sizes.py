"""The size of an image or a view."""

Size = tuple[int, int]
"""Height and width, in pixels."""
