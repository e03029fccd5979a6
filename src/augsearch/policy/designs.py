"""Designs: a few choices that decide how many views a policy has, their sizes, crops and colours, and its heads.

No design costs more than two full-size views. Those with a single view are for supervised training.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from augsearch.policy.rewrites import merged
from augsearch.policy.schema import ALL, Choice, Crop, Policy, Stage, Step, View, preset

MOST_COST = 2.0
COLOUR_HEAD = "colour"


class Layout(NamedTuple):
    """How many large and small views there are, and their sizes as shares of a full view's sides."""

    large: int
    large_size: float
    small: int = 0
    small_size: float = 0.5

    @property
    def sizes(self) -> set[float]:
        return {size for count, size in (self[:2], self[2:]) if count}


PAIR, SINGLE = "pair", "single"
LAYOUTS = {
    SINGLE: Layout(1, 1.0),
    PAIR: Layout(2, 1.0),
    "local": Layout(1, 1.0, 4),
    "patches": Layout(0, 1.0, 8),
    "medium": Layout(1, 0.75, 5),
    "two medium": Layout(2, 0.75, 3),
    "tiles": Layout(1, 1.0, 7, 0.375),
}
SMALL_CROPS = {"tight": (0.06, 0.16), "middling": (0.1, 0.4), "loose": (0.3, 0.7)}
"""Shares of the image's area. A quarter, at half size, shows things as large as a whole image does."""


def _jitter(strength: float, *, hues: bool) -> tuple[Stage, ...]:
    """SimCLR's at this strength, with its grey. Without `hues`, brightness and contrast alone."""
    factor = round(1 - 0.8 * strength, 2), round(1 + 0.8 * strength, 2)
    steps = [Step(op=name, range=factor) for name in ("brightness", "contrast", "saturation")]
    steps.append(Step(op="hue", range=(-strength / 5, strength / 5)))
    jitter = (Choice(p=0.8, ops=tuple(steps if hues else steps[:2]), shuffle=True),)
    return (jitter, _sometimes("grey", 0.2)) if hues else (jitter,)


def _sometimes(name: str, chance: float) -> Stage:
    return (Choice(p=chance, ops=(Step(op=name),)),)


COLOURS = {
    "none": (),
    "light": _jitter(0.5, hues=False),
    "half": _jitter(0.5, hues=True),
    "full": _jitter(1.0, hues=True),
}
ORIENTATIONS = {
    "upright": (),
    "flip": (_sometimes("flip_x", 0.5),),
    "flips": (_sometimes("flip_x", 0.5), _sometimes("flip_y", 0.5)),
    "turns": (_sometimes("flip_x", 0.5), _sometimes("rotate90", 0.75)),
}
_SLIGHT = {"rotate": 15, "shear_x": 0.1, "translate_x": 0.1, "translate_y": 0.1}
_WARP = Choice(
    p=0.7, ops=tuple(Step(op=op, range=(0, most), random_sign=True) for op, most in _SLIGHT.items())
)
# Unchecked, since a user's operation with other bounds may have taken the name. `DesignSpace` then leaves it out.
_ERASE = Choice.model_construct(p=0.5, ops=(Step.model_construct(op="erase", range=(0.02, 0.33)),))
EXTRAS: Mapping[str, tuple[Stage, ...]] = {
    "none": (),
    "warps": ((_WARP,),),
    "erasing": ((_ERASE,),),
    **{name: preset(name).views[0].stages[1:] for name in ("randaugment", "trivial")},
}
"""What a single view gets last. The two presets give their random operations, without their crop and flip."""
WHOLE = 1.0
"""As the smallest crop, it stands for none. Views that are compared need one."""
Coloured = Literal["all", "some", "heads"]
CHOICES: Mapping[str, tuple[Any, ...]] = {
    "layout": tuple(LAYOUTS),
    "large_crop": (0.08, 0.25, 0.5, 0.8, WHOLE),
    "small_crop": tuple(SMALL_CROPS),
    "colour": tuple(COLOURS),
    "coloured": ("all", "some", "heads"),
    "orientation": tuple(ORIENTATIONS),
    "extra": tuple(EXTRAS),
}
"""The values of each field of `Design`."""


@dataclass(frozen=True, order=True)
class Design:
    """One value of each of `CHOICES`.

    Attributes:
        layout: The counts and sizes of the views.
        large_crop: The smallest share of the image that a large view shows.
        small_crop: How much of it a small view shows.
        colour: The changes of colour.
        coloured: Whether `all` views get those, or `some`: the later half. With `heads`, a second head then
            compares the views that kept their colours.
        orientation: The flips and quarter turns.
        extra: Further changes to a single view.
    """

    layout: str = PAIR
    large_crop: float = 0.5
    small_crop: str = "middling"
    colour: str = "none"
    coloured: Coloured = "all"
    orientation: str = "flip"
    extra: str = "none"

    def canonical(self) -> "Design":
        """With the choices that have no effect, given the others, at their defaults."""
        layout, plain = LAYOUTS[self.layout], Design()
        if self.layout == SINGLE:
            return replace(self, small_crop=plain.small_crop, coloured=plain.coloured)
        coloured = "some" if self.layout == PAIR and self.coloured == "heads" else self.coloured
        return replace(
            self,
            extra=plain.extra,
            large_crop=min(self.large_crop, CHOICES["large_crop"][-2]) if layout.large else plain.large_crop,
            small_crop=self.small_crop if layout.small else plain.small_crop,
            coloured=coloured if COLOURS[self.colour] else plain.coloured,
        )

    def as_pair(self) -> "Design":
        """Two full-size views with these colours and turns. They take over the small views' tighter crops.

        A single view, which is compared with none, stays as it is.
        """
        if self.layout in (PAIR, SINGLE):
            return self
        return replace(self, layout=PAIR, large_crop=0.08 if self.small_crop == "tight" else 0.25).canonical()

    @property
    def name(self) -> str:
        """Such as "local, tight small crops, half colour with two heads, turns"."""
        own, plain = self.canonical(), Design()
        how = {"all": "", "some": " in some views", "heads": " with two heads"}[own.coloured]
        phrases = (
            own.layout,
            own.large_crop != plain.large_crop
            and ("no crop" if own.large_crop == WHOLE else f"crops from {own.large_crop:.0%}"),
            own.small_crop != plain.small_crop and f"{own.small_crop} small crops",
            own.colour != plain.colour and f"{own.colour} colour{how}",
            own.orientation != plain.orientation and own.orientation,
            own.extra != plain.extra and f"with {own.extra}",
        )
        return ", ".join(phrase for phrase in phrases if phrase)

    def policy(self) -> Policy:
        own, layout = self.canonical(), LAYOUTS[self.layout]
        kinds = [(layout.large_size, (own.large_crop, 1.0))] * layout.large
        kinds += [(layout.small_size, SMALL_CROPS[own.small_crop])] * layout.small
        intact = 0 if own.coloured == "all" else (len(kinds) + 1) // 2
        each_view = [
            View(
                relative_size=size,
                crop=None if scale[0] == WHOLE else Crop(scale=scale, relative_ratio=True),
                stages=ORIENTATIONS[own.orientation]
                + (() if position < intact else COLOURS[own.colour])
                + EXTRAS[own.extra],
                heads=(ALL, COLOUR_HEAD) if position < intact and own.coloured == "heads" else (ALL,),
            )
            for position, (size, scale) in enumerate(kinds)
        ]
        return Policy(views=merged(each_view))
