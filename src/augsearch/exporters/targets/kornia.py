"""kornia. The transform also takes a batch, on any device, in which each image draws for itself."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from augsearch.exporters.code import Call, Code, call
from augsearch.exporters.target import Range, Target
from augsearch.sizes import Size

_FUNCTIONS = {
    "rotate": "geometry.rotate",
    "brightness": "enhance.adjust_brightness_accumulative",
    "brightness_add": "enhance.adjust_brightness",
    "saturation": "enhance.adjust_saturation_with_gray_subtraction",
    "saturation_hsv": "enhance.adjust_saturation",
    "solarize": "enhance.solarize",
}


class Kornia(Target):
    library = "kornia"
    templates = ("tensors", "kornia")
    supervised_templates = ("supervised/letterbox", "supervised/tensors", "supervised/kornia")
    supervised_usage = "    images = (transform if model.training else validation_transform)(images)"
    takes = f"{Target.takes} (a batch gives each view as a batch)"
    remarks: ClassVar = {
        "K.ColorJitter": "ColorJitter draws factors for each image, but one order for a whole batch."
    }
    transforms: ClassVar = {
        "flip_x": "K.RandomHorizontalFlip",
        "flip_y": "K.RandomVerticalFlip",
        "grey": "K.RandomGrayscale",
    }

    def resize(self, size: Size) -> Call:
        return call("contrib.Lambda", call("partial", "resize", size=size))

    def without_magnitude(self, function: str) -> Call:
        return call("contrib.Lambda", function)

    def with_magnitude(self, name: str, magnitudes: Range, channels: int) -> Call:
        return call("RandomMagnitude", _FUNCTIONS.get(name, name), *magnitudes)

    def own(self, function: str, magnitudes: Range) -> Call:
        return call("RandomMagnitude", function, *magnitudes)

    def jitter(self, ranges: Mapping[str, Range], channels: int) -> Call | None:
        return call("K.ColorJitter", **ranges, p=1.0) if channels == 3 else None

    def in_order(self, transforms: list[Code]) -> Call:
        return call("nn.Sequential", *transforms)

    def in_random_order(self, transforms: list[Code]) -> Call:
        return call("RandomOrder", transforms)

    def one_of(self, choices: Sequence[tuple[float, Call]]) -> Call:
        return call("RandomChoice", [transform for _, transform in choices], p=[p for p, _ in choices])

    def normalise(self, mean: Code, std: Code) -> Call:
        return call("K.Normalize", mean, std)


TARGET = Kornia()
