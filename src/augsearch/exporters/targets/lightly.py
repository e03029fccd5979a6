"""lightly: torchvision's transforms in its `MultiViewTransform`, as its own are built.

Its blur, solarization and rotation are for 8-bit PIL images, and give other pixels than a policy's.
"""

from augsearch.exporters.definitions import written_out
from augsearch.exporters.targets.torchvision import Torchvision


class Lightly(Torchvision):
    library = "lightly"

    def definitions(self) -> str:
        return super().definitions() + written_out("lightly")


TARGET = Lightly()
