"""kornia. The transform also takes a batch, on any device, in which each image draws for itself."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

from augsearch.exporters.code import Call, Code, call
from augsearch.exporters.definitions import written_out
from augsearch.exporters.target import Range, Target
from augsearch.sizes import Size

_WITHOUT_MAGNITUDE = {
    "flip_x": "K.RandomHorizontalFlip",
    "flip_y": "K.RandomVerticalFlip",
    "grey": "K.RandomGrayscale",
}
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
    takes = "an array [H, W, {channels}] or a tensor [{channels}, H, W] (a batch gives each view as a batch)"
    gives = "float32 tensor [{channels}, {height}, {width}]"
    generator = "torch's generator"
    remarks = MappingProxyType(
        {"K.ColorJitter": "ColorJitter draws factors for each image, but one order for a whole batch."}
    )

    def definitions(self) -> str:
        return written_out("tensors", "kornia")

    def crop(self, size: Size, **limits: Range) -> Call:
        return call("RandomResizedCrop", size, **limits)

    def resize(self, size: Size) -> Call:
        return call("Resize", size)

    def built_in(self, name: str, magnitudes: Range | None, channels: int) -> Call:
        if magnitudes is not None:
            return call("RandomMagnitude", _FUNCTIONS.get(name, name), *magnitudes)
        if name in _WITHOUT_MAGNITUDE:
            return call(_WITHOUT_MAGNITUDE[name], p=1.0)
        return call(name.title())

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

    def views(self, names: list[Code]) -> Call:
        return call("MultiView", names)


TARGET = Kornia()
