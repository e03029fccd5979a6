"""The size of an image or a view."""

import math
from typing import NamedTuple

Size = tuple[int, int]
"""Height and width, in pixels."""


class Sides(NamedTuple):
    """What a view's size follows where the user gives none."""

    short: int
    """The short side, for images that are large enough."""
    patch: int = 1
    """The side of a ViT's patches."""

    def in_whole_patches(self, size: Size) -> Size:
        """Rounded up, since a part of a patch costs as much as a whole one."""
        return math.ceil(size[0] / self.patch) * self.patch, math.ceil(size[1] / self.patch) * self.patch
