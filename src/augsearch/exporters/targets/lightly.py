"""lightly: torchvision's transforms in its `MultiViewTransform`, as its own are built.

Its blur, solarization and rotation are for 8-bit PIL images, and give other pixels than a policy's.
"""

from augsearch.exporters.targets.torchvision import Torchvision


class Lightly(Torchvision):
    library = "lightly"
    templates = (*Torchvision.templates, "lightly")


TARGET = Lightly()
