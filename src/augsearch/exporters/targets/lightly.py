"""lightly: torchvision's transforms in its `MultiViewTransform`, as its own are built.

Its blur, solarization and rotation are for 8-bit PIL images, and give other pixels than a policy's.
"""

from augsearch.exporters.code import Call, Code, call
from augsearch.exporters.targets.torchvision import Torchvision


class Lightly(Torchvision):
    library = "lightly"

    def definitions(self) -> str:
        return (
            "from lightly.transforms.multi_view_transform import MultiViewTransform\n" + super().definitions()
        )

    def views(self, names: list[Code]) -> Call:
        return call("MultiViewTransform", names)


TARGET = Lightly()
