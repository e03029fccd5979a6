"""The pieces of a translation: stages, the ways to combine them, and the frame that crops and resizes change."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from augsearch.augment.pipelines.levels import Levels
from augsearch.policy.operations import operation
from augsearch.policy.schema import Choice, Crop, Stage, Step
from augsearch.sizes import Size

Stages = list[Stage]
Amount = float | Sequence[float]

_MOST_CHOICES = 64
_SMALLEST_CROP = 1e-4


@dataclass
class Frame:
    """The image as the steps so far have left it, in the pixels of the user's own training."""

    height: float
    width: float
    padded: tuple[float, float] = (0, 0)
    """What padding has added to the height and the width."""
    stretch: float = 1
    """How much wider than in the original a shape is."""
    crop: Crop | None = None
    normalisations: list[Levels] = field(default_factory=list)
    untranslated: list[str] = field(default_factory=list)
    is_opaque: bool = False
    """Whether a step runs code that is not a library's own."""
    is_resized: bool = False
    counts_pixels: bool = False
    """Whether a step depends on the size of the image that the pipeline is given."""

    def sides(self) -> tuple[float, float]:
        self.counts_pixels |= not self.is_resized
        return self.height, self.width

    def share(self, pixels: Amount, factor: float = 1) -> list[float]:
        """Of the short side."""
        return [factor * each / min(self.sides()) for each in ends_of(pixels)]

    @property
    def outer(self) -> tuple[float, float]:
        """The sides with their padding."""
        return self.height + self.padded[0], self.width + self.padded[1]

    def leave_out(self, what: str) -> Stages:
        self.sides()
        self.untranslated.append(what)
        return []

    def resize(self, height: float, width: float) -> Stages:
        self.stretch *= (width / height) / (self.outer[1] / self.outer[0])
        self.height, self.width, self.padded, self.is_resized = height, width, (0, 0), True
        return []

    def resize_side(self, pixels: float, side: Callable[[float, float], float]) -> Stages:
        factor = pixels / side(*self.outer)
        return self.resize(*(each * factor for each in self.outer))

    def pad(self, height: float, width: float) -> Stages:
        self.sides()
        self.padded = self.padded[0] + height, self.padded[1] + width
        return []

    def pad_to(self, height: float, width: float) -> Stages:
        return self.pad(max(height - self.outer[0], 0), max(width - self.outer[1], 0))

    def zoom(self, scale: Amount, ratio: Amount | None = None) -> None:
        """Keep a random `scale` of the area, with a `ratio` of width to height in the frame's pixels."""
        before = self.crop.scale if self.crop else (1, 1)
        low, high = (min(max(a * b, _SMALLEST_CROP), 1) for a, b in zip(ends_of(scale), before, strict=True))
        narrow, wide = (
            _rounded(min(max(each / self.stretch, 0.01), 100))
            for each in ends_of(ratio or self.width / self.height)
        )
        self.crop = Crop(scale=(_rounded(low), _rounded(high)), ratio=(narrow, wide))

    def resized_crop(self, size: Size, scale: Amount, ratio: Amount) -> Stages:
        self.zoom(scale, ratio)
        self.height, self.width, self.padded = 1, math.sqrt(math.prod(ends_of(ratio))), (0, 0)
        return self.resize(*size)

    def random_crop(self, height: float, width: float) -> Stages:
        """What it can take of the padding becomes a shift."""
        whole = self.sides()
        if (kept := min(height / whole[0], 1) * min(width / whole[1], 1)) < 1:
            self.zoom(kept, width / height)
        reach = [
            min(padded, max(side + padded - cut, 0)) / 2 / cut
            for side, padded, cut in zip(whole, self.padded, (height, width), strict=True)
        ]
        self.height, self.width, self.padded = height, width, (0, 0)
        return always(op("translate_x", (-reach[1], reach[1])), op("translate_y", (-reach[0], reach[0])))

    def centre_crop(self, height: float, width: float, name: str) -> Stages:
        """A policy's crop lies anywhere, so it cannot stand for this one."""
        if height < self.sides()[0] - 1 or width < self.width - 1:
            self.leave_out(name)
        self.height, self.width, self.padded = height, width, (0, 0)
        return []

    def scaled(self, factors: Amount, name: str) -> Stages:
        """An affine map's scaling, which a policy can do only as a crop of every image."""
        return [] if ends_of(factors) == (1, 1) else self.leave_out(f"the scaling of {name}")

    def by_chance(self, name: str, translate: Callable[["Frame"], Stages]) -> Stages:
        """Of a step that only some images get. A policy crops all of them or none."""
        inner = replace(self, normalisations=[])
        stages = translate(inner)
        self.is_opaque, self.counts_pixels = inner.is_opaque, inner.counts_pixels
        if (inner.crop, inner.height, inner.width) != (self.crop, self.height, self.width):
            self.leave_out(f"the crop or resize in {name}")
        return stages


def ends_of(amount: Amount) -> tuple[float, float]:
    values = [amount] if isinstance(amount, int | float) else amount
    return float(min(values)), float(max(values))


def op(name: str, amount: Amount | None = None, factor: float = 1) -> Step | None:
    """Within the operation's bounds. None if it would change nothing, or if a user's operation has taken its name."""
    if amount is None:
        return Step(op=name)
    if (record := operation(name)).is_own:
        return None
    low, high = sorted(
        min(max(_rounded(factor * end), record.bounds[0]), record.bounds[1]) for end in ends_of(amount)
    )
    return None if low == high == record.neutral else Step(op=name, range=(low, high))


def either_way(name: str, amount: Amount) -> Step | None:
    step = op(name, amount)
    return step and Step(op=name, range=step.range, random_sign=True)


def slopes(degrees: Amount) -> list[float]:
    return [math.tan(math.radians(min(max(each, -80), 80))) for each in ends_of(degrees)]


def always(*steps: Step | None, shuffle: bool = False) -> Stages:
    ops = tuple(filter(None, steps))
    return [(Choice(p=1, ops=ops, shuffle=shuffle and len(ops) > 1),)] if ops else []


def jitter(step: Any) -> Stages:
    """Both libraries name the ranges of their ColorJitter alike."""
    names = ("brightness", "contrast", "saturation", "hue")
    return always(*(op(name, amount) for name in names if (amount := getattr(step, name))), shuffle=True)


def maybe(chance: float, stages: Stages) -> Stages:
    """All of `stages` or none. Where that takes too many choices, each stage draws for itself."""
    if chance >= 1:
        return stages
    joint = _as_one(stages)
    scaled = (_scaled(each, chance) for each in (stages if joint is None else [joint]))
    return list(filter(None, scaled))


def one_of(options: Sequence[Stages], weights: Iterable[float] | None = None) -> Stages:
    """Likewise."""
    shares = [1.0] * len(options) if weights is None else list(weights)
    chances = [each / (sum(shares) or 1) for each in shares]
    parts = [maybe(chance, option) for chance, option in zip(chances, options, strict=True)]
    exclusive = tuple(choice for part in parts if len(part) == 1 for choice in part[0])
    return list(filter(None, [exclusive, *(stage for part in parts if len(part) > 1 for stage in part)]))


def _as_one(stages: Stages) -> Stage | None:
    outcomes = [[*stage, Choice(p=max(0, 1 - sum(each.p for each in stage)), ops=())] for stage in stages]
    outcomes = [[each for each in stage if each.p > 1e-4] for stage in outcomes]
    if math.prod(map(len, outcomes)) > _MOST_CHOICES:
        return None
    joint = (
        Choice(
            p=math.prod(each.p for each in chain),
            ops=tuple(step for each in chain for step in each.ops),
            shuffle=all(each.shuffle for each in chain if each.ops),
        )
        for chain in itertools.product(*outcomes)
    )
    return tuple(each for each in joint if each.ops)


def _scaled(stage: Stage, chance: float) -> Stage:
    """Rounded down, so that a stage stays at most certain."""
    choices = (
        each.model_copy(update={"p": math.floor(each.p * chance * 1e6 + 1e-3) / 1e6}) for each in stage
    )
    return tuple(each for each in choices if each.p > 0)


def _rounded(value: float) -> float:
    return float(f"{value:.4g}") + 0
