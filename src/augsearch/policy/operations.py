"""One record for each operation, with all that is known of it without touching pixels.

The code of an operation is found by its name: its torch function in `augment/colour.py` or `augment/spatial.py`,
its optional kernel in `augment/kernels/steps.py`, and its exported forms in `exporters/templates/`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from augsearch.errors import InputError, unknown_name

LONGEST_MOTION_BLUR = 0.25


@dataclass(frozen=True)
class Operation:
    name: str
    phrase: str
    """What it does, in words. It may hold `{unit}`, and its magnitudes as `{amount}` or as `{percent}`."""
    unit: str | None = None
    """None for an operation that has no magnitude."""
    neutral: float = 0.0
    """The magnitude that changes nothing."""
    bounds: tuple[float, float] = (0.0, 0.0)
    """The magnitudes that a policy file may hold."""
    search_range: tuple[float, float] = (0.0, 0.0)
    """The magnitudes that a search tries, unless the user gives bounds."""
    anchor: float | None = None
    """The end of its range that a search keeps fixed; with None it chooses both ends."""
    signed: bool = False
    """A search chooses the size of the magnitude, and each image draws the sign."""
    needs: Literal["colour", "RGB"] | None = None
    """With either, it is not searched on grey images. With "RGB", other channel counts pass through unchanged."""
    smallest_side: int = 1
    """It does nothing to a view with a shorter side, and is not searched there."""
    visible_pixels: tuple[float, float] | None = None
    """For a magnitude that is a share of the view's short side, the pixels at which it shows faintly and clearly.

    A search reaches the second, and leaves it out if it is bounded below the first. Exported forms take pixels.
    """
    searched: bool = True
    """Whether it is in the default search space."""
    minor: bool = False
    """The crop and the colour operations do most of what it does, so a search expects a small effect."""
    geometric: bool = False
    """It moves pixels, and masks go through it too. The other operations change values."""
    replaceable: bool = False
    """A user's operation may take its name. No preset or default search uses it, and users had the name first."""
    defined_in: tuple[str, str] | None = None
    """The module and the name of a user's function."""
    code: str = ""
    """A digest of that function."""

    @property
    def is_own(self) -> bool:
        return self is not _BUILT_IN_BY_NAME.get(self.name)

    @property
    def replaces_a_built_in(self) -> bool:
        return self.is_own and self.name in _BUILT_IN_BY_NAME

    @property
    def has_magnitude(self) -> bool:
        return self.unit is not None

    def suits(self, channels: int) -> bool:
        return self.needs != "RGB" or channels == 3


def _signed(name: str, phrase: str, unit: str, limit: float, most: float, **facts: Any) -> Operation:
    """A magnitude of up to `limit` either way, of which a search tries up to `most`."""
    return Operation(name, phrase, unit, 0.0, (-limit, limit), (0.0, most), anchor=0.0, signed=True, **facts)


_motion = partial(_signed, geometric=True)
_factor = partial(Operation, unit="factor", neutral=1, bounds=(0, 10), search_range=(0.1, 1.9), anchor=1)
_saturation = partial(_factor, search_range=(0, 2), anchor=0, needs="RGB")
_share = partial(Operation, unit="of full scale", bounds=(0, 1), anchor=0)
_spread = partial(_share, unit="spread")
_optional = partial(Operation, searched=False, replaceable=True)
_of_short_side = partial(_optional, unit="of the short side", search_range=(0, 0.05), anchor=0)

# Searches take operations in this order, so a new one goes last.
_BUILT_IN = (
    Operation("flip_x", "flip left to right", geometric=True),
    Operation("flip_y", "flip upside down", geometric=True),
    Operation("rotate90", "turn by right angles", geometric=True),
    _motion("rotate", "rotate {amount} {unit}", "degrees", 180, 30),
    _motion("shear_x", "shear sideways {amount}", "slope", 2, 0.3, minor=True),
    _motion("shear_y", "shear vertically {amount}", "slope", 2, 0.3, minor=True),
    _motion("translate_x", "shift sideways {percent} {unit}", "of the width", 1, 14 / 32, minor=True),
    _motion("translate_y", "shift vertically {percent} {unit}", "of the height", 1, 14 / 32, minor=True),
    _factor("brightness", "brightness x{amount}"),
    _signed("brightness_add", "add brightness {percent} {unit}", "of full scale", 1, 0.4, searched=False),
    _factor("contrast", "contrast x{amount}"),
    _saturation("saturation", "saturation x{amount}"),
    _saturation("saturation_hsv", "HSV saturation x{amount}", searched=False),
    _signed("hue", "shift hue {amount} {unit}", "turns", 0.5, 0.5, needs="RGB"),
    Operation("grey", "turn grey", needs="RGB"),
    _share(
        "solarize", "solarize above {percent} {unit}", neutral=1, search_range=(0, 1), anchor=1, minor=True
    ),
    Operation("posterize", "posterize to {amount} {unit}", "bits", 8, (0, 8), (1, 8), anchor=8, minor=True),
    _factor("sharpness", "sharpness x{amount}", smallest_side=3, minor=True),
    Operation(
        "blur",
        "blur with sigma {percent} {unit}",
        "of the short side",
        bounds=(0, 0.25),
        search_range=(0.1 / 224, 4 / 224),
        visible_pixels=(0.3, 1.5),  # under 0.3 px, a neighbour weighs less than 1/255
    ),
    _share("noise", "add noise with SD {percent} {unit}", search_range=(0, 0.1)),
    _spread("stain", "jitter the stains by {percent}", search_range=(0, 0.2), needs="RGB"),
    _spread("band_gain", "jitter each band's gain by {percent}", search_range=(0, 0.4), needs="colour"),
    Operation("autocontrast", "stretch the contrast", searched=False),
    Operation("equalize", "equalize the histogram", searched=False),
    _optional("erase", "erase {percent} {unit}", "of the area", 0, (0, 1), (0, 0.33), anchor=0),
    _optional("clahe", "CLAHE with {unit} {amount}", "clip limit", 0, (0, 256), (1, 4), anchor=1),
    _optional("gamma", "gamma {amount}", "exponent", 1, (0.1, 10), (0.5, 2), anchor=1),
    _of_short_side("elastic", "deform elastically by {percent} {unit}", bounds=(0, 0.25), geometric=True),
    _of_short_side(
        "motion_blur",
        "motion blur over {percent} {unit}",
        bounds=(0, LONGEST_MOTION_BLUR),
        visible_pixels=(1.1, 4),  # a line of one pixel is no blur
    ),
    _optional("jpeg", "JPEG at {unit} {amount}", "quality", 100, (1, 100), (20, 100), anchor=100),
    _optional(
        "downscale", "downscale to {percent} {unit}", "of the sides", 1, (0.01, 1), (0.25, 1), anchor=1
    ),
)
_BUILT_IN_BY_NAME = {record.name: record for record in _BUILT_IN}
_REGISTRY = dict(_BUILT_IN_BY_NAME)


def operation(name: str) -> Operation:
    if name not in _REGISTRY:
        error = unknown_name("operation", name, _REGISTRY)
        raise InputError(
            f"{error} For one of your own, add --set operation_modules=FILE.py, or register it first."
        )
    return _REGISTRY[name]


def operations() -> tuple[Operation, ...]:
    return tuple(_REGISTRY.values())


def add_operation(record: Operation) -> None:
    """Make a user's operation known. Adding it again replaces it, as when a notebook cell is run twice."""
    built_in = _BUILT_IN_BY_NAME.get(record.name)
    if record.name == "crop" or (built_in and not built_in.replaceable):
        raise InputError(f"{record.name!r} is a built-in operation. Give yours another name.")
    lowest, highest = record.bounds
    low, high = record.search_range
    if record.has_magnitude and not lowest <= low < high <= highest:
        raise InputError(
            f"The search range of {record.name!r} must rise and lie within its bounds {record.bounds}, "
            f"got {record.search_range}."
        )
    if built_in and _REGISTRY[record.name] is built_in:
        # Users' operations come last, in the order that they were added, whatever their names.
        del _REGISTRY[record.name]
    _REGISTRY[record.name] = record


def own_operations(names: Iterable[str]) -> dict[str, list[str | float]]:
    """What decides the results of those among `names` that a user added, as JSON."""
    records = map(operation, sorted(names))
    return {
        each.name: [each.code, each.neutral, *each.bounds, *["geometric"] * each.geometric]
        for each in records
        if each.is_own
    }
