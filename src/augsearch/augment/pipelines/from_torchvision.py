"""The transforms of torchvision, v1 and v2, and those that lightly adds, as stages."""

import math
from typing import Any

from augsearch.augment.pipelines.levels import Levels
from augsearch.augment.pipelines.stages import (
    Frame,
    Stages,
    always,
    either_way,
    ends_of,
    jitter,
    maybe,
    one_of,
    op,
    slopes,
)

_CONVERSIONS = (
    *("ToTensor", "PILToTensor", "ToPILImage", "ToImage", "ToDtype", "ConvertImageDtype", "ToPureTensor"),
    *("RGB", "Identity", "SanitizeBoundingBoxes", "ClampBoundingBoxes"),
)
_PLAIN = {
    "RandomHorizontalFlip": "flip_x",
    "RandomVerticalFlip": "flip_y",
    "RandomGrayscale": "grey",
    "RandomAutocontrast": "autocontrast",
    "RandomEqualize": "equalize",
}
_QUARTER_TURN = 90


def from_torchvision(step: Any, frame: Frame) -> Stages | None:
    """None for a transform that has no translation."""
    match name := type(step).__name__:
        case _ if name in _CONVERSIONS:
            return []
        case _ if name in _PLAIN:
            return maybe(step.p, always(op(_PLAIN[name])))
        case "Normalize":
            frame.normalisations.append(Levels.of_normalisation(step.mean, step.std))
            return []
        case "Grayscale":
            return always(op("grey"))
        case "ColorJitter":
            return jitter(step)
        case "RandomPhotometricDistort":
            frame.leave_out(f"the exchange of channels in {name}")
            names = ("brightness", "contrast", "saturation", "hue")
            return [stage for each in names for stage in maybe(step.p, always(op(each, getattr(step, each))))]
        case "RandomSolarize":
            return _solarize(step.p, step.threshold)
        case "RandomInvert":
            return _solarize(step.p, 0)
        case "RandomPosterize":
            return maybe(step.p, always(op("posterize", step.bits)))
        case "RandomAdjustSharpness":
            return maybe(step.p, always(op("sharpness", step.sharpness_factor)))
        case "GaussianBlur":
            return always(op("blur", frame.share(within_kernel(step.sigma, max(step.kernel_size)))))
        case "GaussianNoise":
            return always(op("noise", step.sigma))
        case "JPEG":
            return always(op("jpeg", step.quality))
        case "RandomErasing":
            return maybe(step.p, always(op("erase", step.scale)))
        case "TrivialAugmentWide":
            return _one_of_fourteen(frame, (0, 1), shear=0.99, pixels=32, degrees=135, factor=0.99, bits=6)
        case "RandAugment":
            strength = step.magnitude / (step.num_magnitude_bins - 1)
            return int(step.num_ops) * _one_of_fourteen(
                frame, (strength, strength), shear=0.3, pixels=None, degrees=30, factor=0.9, bits=4
            )
    return _geometry(step, frame)


def _geometry(step: Any, frame: Frame) -> Stages | None:
    match name := type(step).__name__:
        case "Resize" if step.size is None:
            return frame.resize_side(step.max_size, max)
        case "Resize":
            sides = [step.size] if isinstance(step.size, int) else step.size
            return frame.resize(*sides) if len(sides) == 2 else frame.resize_side(sides[0], min)
        case "RandomResizedCrop":
            return frame.resized_crop(step.size, step.scale, step.ratio)
        case "RandomCrop":
            frame.pad(*added_by(step.padding or 0))
            return frame.random_crop(*step.size)
        case "CenterCrop":
            return frame.centre_crop(step.size[0], step.size[1], name)
        case "Pad":
            return frame.pad(*added_by(step.padding))
        case "RandomRotation":
            return always(op("rotate", step.degrees))
        case "RandomAffine":
            (across, down), shear = step.translate or (0, 0), [*(step.shear or ()), 0, 0, 0, 0]
            return frame.scaled(step.scale or 1, name) + always(
                op("shear_x", slopes(shear[:2])),
                op("shear_y", slopes(shear[2:4])),
                op("rotate", step.degrees, -1),
                op("translate_x", (-across, across)),
                op("translate_y", (-down, down)),
            )
        case "ElasticTransform":
            # Its field is uniform noise, smoothed, and it is scaled by half of alpha.
            return elastic(frame, step.alpha[0] / 2 / math.sqrt(3), step.sigma[0])
    return None


def from_lightly(step: Any, frame: Frame) -> Stages | None:
    match type(step).__name__:
        case "ToTensor":
            return []
        case "GaussianBlur":
            return maybe(step.prob, always(op("blur", frame.share(step.sigmas))))
        case "RandomSolarization":
            return _solarize(step.prob, step.threshold)
        case "RandomRotate" if step.angle == _QUARTER_TURN or not step.prob:
            return maybe(step.prob, always(op("rotate90")))
    return None


def added_by(padding: Any) -> tuple[float, float]:
    """To the height and the width, by one, two or four margins that begin with the left one."""
    margins = [padding] if isinstance(padding, int) else list(padding)
    left, top, right, bottom = margins * (4 // len(margins))
    return top + bottom, left + right


def within_kernel(sigma: Any, kernel: int) -> list[float]:
    """A Gaussian that is cut off spreads no further than a box of the kernel's size."""
    return [min(each, box_sigma(kernel)) for each in ends_of(sigma)]


def box_sigma(kernel: float) -> float:
    return math.sqrt((kernel**2 - 1) / 12)


def elastic(frame: Frame, deviation: float, sigma: float) -> Stages:
    """With the spread that white noise of this `deviation` keeps under a Gaussian of `sigma`, both in pixels."""
    left = deviation / max(2 * math.sqrt(math.pi) * sigma, 1)
    return always(op("elastic", frame.share(left, math.sqrt(3))))


def _solarize(chance: float, threshold: float) -> Stages:
    return maybe(chance, always(op("solarize", threshold / 255 if threshold > 1 else threshold)))


def _one_of_fourteen(
    frame: Frame,
    strength: tuple[float, float],
    *,
    shear: float,
    pixels: int | None,
    degrees: float,
    factor: float,
    bits: int,
) -> Stages:
    """The operations that RandAugment and TrivialAugment share. The keywords are their greatest magnitudes."""

    def up_to(most: float, start: float = 0) -> list[float]:
        return [start + most * each for each in strength]

    def both_ways(name: str) -> Stages:
        if strength[0] == 0:
            return always(op(name, (1 - factor * strength[1], 1 + factor * strength[1])))
        return one_of([always(op(name, up_to(sign * factor, 1))) for sign in (-1, 1)])

    down, across = (150 / 331, 150 / 331) if pixels is None else (pixels / side for side in frame.sides())
    steps = (
        None,
        either_way("shear_x", up_to(shear)),
        either_way("shear_y", up_to(shear)),
        either_way("translate_x", up_to(across)),
        either_way("translate_y", up_to(down)),
        either_way("rotate", up_to(degrees)),
        op("posterize", [round(each) for each in up_to(-bits, 8)]),
        op("solarize", up_to(-1, 1)),
        op("autocontrast"),
        op("equalize"),
    )
    return one_of(
        [*map(always, steps), *map(both_ways, ("brightness", "saturation", "contrast", "sharpness"))]
    )
