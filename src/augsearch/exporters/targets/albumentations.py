"""albumentations 2.0.8."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from augsearch.errors import InputError
from augsearch.exporters.code import Call, Code, call, rounded
from augsearch.exporters.target import JITTER, Range, Target
from augsearch.sizes import Size

_MOST_OPENCV_CHANNELS = 128


class Albumentations(Target):
    library = "albumentations"
    templates = ("albumentations",)
    supervised_templates = ("supervised/letterbox", "supervised/albumentations")
    supervised_usage = (
        "    chosen = transform if is_training else validation_transform\n"
        '    pixels = chosen(image=image)["image"].transpose(2, 0, 1)  # channels first, for torch'
    )
    mask_usage = """    result = transform(image=image, mask=mask)\n    image, mask = result["image"], result["mask"]"""
    masks_of_views = "With a `mask=`, the result is the views and their masks, whose borders are 255."
    takes = "an array [H, W, {channels}]"
    gives = "float32 array [{height}, {width}, {channels}]"
    channels_last = True
    generator = "Python's `random`"
    transforms: ClassVar = {
        "flip_x": "A.HorizontalFlip",
        "flip_y": "A.VerticalFlip",
        "grey": "A.ToGray",
        "rotate90": "Rotate90",
    }

    def check_channels(self, channels: int) -> None:
        if channels > _MOST_OPENCV_CHANNELS:
            raise InputError(
                f"albumentations works through OpenCV, which takes up to {_MOST_OPENCV_CHANNELS} channels, and "
                f"the images have {channels}. Export to torchvision or kornia."
            )

    def resize(self, size: Size) -> Call:
        return call("Resize", *size)

    def without_magnitude(self, function: str) -> Call:
        return call("A.Lambda", function, p=1.0)

    def with_magnitude(self, name: str, magnitudes: Range, channels: int) -> Call:
        if name in JITTER and (jitter := self.jitter({name: magnitudes}, channels)):
            return jitter
        if name == "solarize":
            return call("A.Solarize", magnitudes, p=1.0)
        return call("RandomMagnitude", name, *magnitudes, p=1.0)

    def own(self, function: str, magnitudes: Range) -> Call:
        return call("RandomMagnitude", call("partial", "as_a_batch", function), *magnitudes, p=1.0)

    def jitter(self, ranges: Mapping[str, Range], channels: int) -> Call | None:
        if channels not in (1, 3):
            return None
        # What is left unsaid would be jittered by default.
        return call("A.ColorJitter", **{name: ranges.get(name, 0) for name in JITTER}, p=1.0)

    def in_order(self, transforms: list[Code]) -> Call:
        return call("A.Sequential", transforms, p=1.0)

    def in_random_order(self, transforms: list[Code]) -> Call:
        return call("A.RandomOrder", transforms, n=len(transforms), p=1.0)

    def one_of(self, choices: Sequence[tuple[float, Call]]) -> Call:
        weighted: list[Code] = []
        for p, transform in choices:
            # Once picked, a RandomOrder would still draw against its own p.
            is_ordering = transform.function == "A.RandomOrder"
            weighted.append((self.in_order([transform]) if is_ordering else transform).with_keywords(p=p))
        return call("A.OneOf", weighted, p=min(rounded(sum(p for p, _ in choices)), 1.0))

    def normalise(self, mean: Code, std: Code) -> Call:
        return call("A.Normalize", mean, std, max_pixel_value=1.0)


TARGET = Albumentations()
