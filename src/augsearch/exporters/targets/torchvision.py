"""torchvision's `transforms.v2`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from augsearch.exporters.code import Call, Code, call, rounded
from augsearch.exporters.target import JITTER, Range, Target
from augsearch.sizes import Size

_GREY_OR_RGB = (1, 3)


class Torchvision(Target):
    library = "torchvision"
    templates: tuple[str, ...] = ("tensors", "torchvision")
    supervised_templates = ("supervised/letterbox", "supervised/tensors", "supervised/torchvision")
    supervised_usage = (
        '    training = ImageFolder("train", transform=transform)\n'
        '    validation = ImageFolder("val", transform=validation_transform)'
    )
    mask_usage = "    image, mask = transform(image, tv_tensors.Mask(mask))"
    transforms: ClassVar = {
        "flip_x": "v2.RandomHorizontalFlip",
        "flip_y": "v2.RandomVerticalFlip",
        "grey": "v2.RandomGrayscale",
        "equalize": "v2.RandomEqualize",
    }

    def crop(self, size: Size, **limits: Range) -> Call:
        return call("v2.RandomResizedCrop", size, **limits)

    def with_mask(self, transform: Call, *, geometric: bool) -> Call:
        if transform.function in ("v2.RandomResizedCrop", "v2.Resize"):
            return replace(transform, function=transform.function.removeprefix("v2."))
        # The other transforms of v2 flip a mask or pass it on. Its rotation would fill a mask with class 0.
        if transform.function in ("RandomMagnitude", "v2.Lambda", "v2.RandomRotation"):
            return call("WithMask" if geometric else "ImageOnly", transform)
        return transform

    def resize(self, size: Size) -> Call:
        return call("v2.Resize", size)

    def without_magnitude(self, function: str) -> Call:
        return call("v2.Lambda", function)

    def with_magnitude(self, name: str, magnitudes: Range, channels: int) -> Call:
        if name in JITTER and (jitter := self.jitter({name: magnitudes}, channels)):
            return jitter
        low, high = magnitudes
        match name:
            case "rotate":
                # A fill of 0 would be blended into the edges a second time.
                bilinear = "v2.InterpolationMode.BILINEAR"
                return call("v2.RandomRotation", magnitudes, interpolation=bilinear, fill=None)
            case "solarize" if low == high:
                return call("v2.RandomSolarize", low, p=1.0)
            case "solarize":
                name = "F.solarize"
            case "sharpness" if channels in _GREY_OR_RGB and low == high:
                return call("v2.RandomAdjustSharpness", low, p=1.0)
            case "sharpness" if channels in _GREY_OR_RGB:
                name = "F.adjust_sharpness"
        return call("RandomMagnitude", name, low, high)

    def own(self, function: str, magnitudes: Range) -> Call:
        return call("RandomMagnitude", call("partial", "as_a_batch", function), *magnitudes)

    def jitter(self, ranges: Mapping[str, Range], channels: int) -> Call | None:
        return call("v2.ColorJitter", **ranges) if channels in _GREY_OR_RGB else None

    def in_order(self, transforms: list[Code]) -> Call:
        return call("v2.Compose", transforms)

    def in_random_order(self, transforms: list[Code]) -> Call:
        return call("v2.RandomOrder", transforms)

    def one_of(self, choices: Sequence[tuple[float, Call]]) -> Call:
        if len(choices) == 1:
            p, only = choices[0]
            transforms: Code = only.arguments[0] if only.function == "v2.Compose" else [only]
            return call("v2.RandomApply", transforms, p=p)
        rest = rounded(round(1 - sum(p for p, _ in choices), 9))
        rows = [*choices, (rest, call("v2.Identity"))] if rest > 0 else choices
        return call("v2.RandomChoice", [transform for _, transform in rows], p=[p for p, _ in rows])

    def normalise(self, mean: Code, std: Code) -> Call:
        return call("v2.Normalize", mean, std)


TARGET = Torchvision()
