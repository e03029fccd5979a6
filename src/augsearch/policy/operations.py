"""What is known about each operation without touching pixels: its unit, its limits and how it is searched."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from augsearch.errors import InputError, unknown_name


@dataclass(frozen=True)
class Operation:
    name: str
    phrase: str
    """What it does, to open a line of a policy in words."""
    unit: str | None = None
    """None for an operation that has no magnitude."""
    neutral: float = 0.0
    """The magnitude that changes nothing."""
    bounds: tuple[float, float] = (0.0, 0.0)
    """The magnitudes that a policy file may hold."""
    search_range: tuple[float, float] = (0.0, 0.0)
    anchor: float | None = None
    """The end of its range that a search keeps fixed; with None it chooses both ends."""
    signed: bool = False
    """A search chooses the size of the magnitude, and each image draws the sign."""
    channels: int | None = None
    """The channel count that it needs. Other images pass through unchanged."""
    searched: bool = True
    """Whether it is in the default search space."""
    geometric: bool = False
    """It moves pixels, where the others change their values."""
    defined_in: tuple[str, str] | None = None
    """The module and the name of a user's function."""
    code: str = ""
    """A digest of that function."""

    @property
    def is_own(self) -> bool:
        return all(self.name != built_in.name for built_in in _BUILT_IN)

    @property
    def has_magnitude(self) -> bool:
        return self.unit is not None

    def suits(self, channels: int) -> bool:
        return self.channels in (None, channels)


def _factor(name: str, phrase: str, channels: int | None = None) -> Operation:
    return Operation(name, phrase, "factor", 1.0, (0.0, 10.0), (0.1, 1.9), anchor=1.0, channels=channels)


def _signed(
    name: str, phrase: str, unit: str, limit: float, most: float, channels: int | None = None
) -> Operation:
    return Operation(
        name, phrase, unit, 0.0, (-limit, limit), (0.0, most), 0.0, signed=True, channels=channels
    )


def _motion(name: str, phrase: str, unit: str, limit: float, most: float) -> Operation:
    return replace(_signed(name, phrase, unit, limit, most), geometric=True)


_BUILT_IN = (
    Operation("flip_x", "flip left to right", geometric=True),
    Operation("flip_y", "flip upside down", geometric=True),
    Operation("rotate90", "turn by right angles", geometric=True),
    _motion("rotate", "rotate", "degrees", 180.0, 30.0),
    _motion("shear_x", "shear sideways", "slope", 2.0, 0.3),
    _motion("shear_y", "shear vertically", "slope", 2.0, 0.3),
    _motion("translate_x", "shift sideways", "of the width", 1.0, 14 / 32),
    _motion("translate_y", "shift vertically", "of the height", 1.0, 14 / 32),
    _factor("brightness", "brightness"),
    Operation(
        "brightness_add",
        "add brightness",
        "of full scale",
        0.0,
        (-1.0, 1.0),
        (0.0, 0.4),
        0.0,
        True,
        searched=False,
    ),
    _factor("contrast", "contrast"),
    Operation("saturation", "saturation", "factor", 1.0, (0.0, 10.0), (0.0, 2.0), 0.0, channels=3),
    Operation(
        "saturation_hsv",
        "HSV saturation",
        "factor",
        1.0,
        (0.0, 10.0),
        (0.0, 2.0),
        0.0,
        channels=3,
        searched=False,
    ),
    _signed("hue", "shift hue", "turns", 0.5, 0.5, channels=3),
    Operation("grey", "turn grey", channels=3),
    Operation("solarize", "solarize above", "of full scale", 1.0, (0.0, 1.0), (0.0, 1.0), 1.0),
    Operation("posterize", "posterize to", "bits", 8.0, (0.0, 8.0), (1.0, 8.0), 8.0),
    _factor("sharpness", "sharpness"),
    Operation("blur", "blur with sigma", "of the short side", 0.0, (0.0, 0.25), (0.1 / 224, 4 / 224)),
    Operation("noise", "add noise with SD", "of full scale", 0.0, (0.0, 1.0), (0.0, 0.1), 0.0),
    Operation("stain", "jitter the stains by", "spread", 0.0, (0.0, 1.0), (0.0, 0.2), 0.0, channels=3),
    Operation("band_gain", "jitter each band's gain by", "spread", 0.0, (0.0, 1.0), (0.0, 0.4), 0.0),
    Operation("autocontrast", "stretch the contrast", searched=False),
    Operation("equalize", "equalize the histogram", searched=False),
)
_REGISTRY = {record.name: record for record in _BUILT_IN}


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
    if record.name == "crop" or not record.is_own:
        raise InputError(f"{record.name!r} is a built-in operation. Give yours another name.")
    lowest, highest = record.bounds
    low, high = record.search_range
    if record.has_magnitude and not lowest <= low < high <= highest:
        raise InputError(
            f"The search range of {record.name!r} must rise and lie within its bounds {record.bounds}, "
            f"got {record.search_range}."
        )
    _REGISTRY[record.name] = record


def own_operations(names: Iterable[str]) -> dict[str, list[str | float]]:
    """What decides the results of those among `names` that a user added, as JSON."""
    records = map(operation, sorted(names))
    return {each.name: [each.code, each.neutral, *each.bounds] for each in records if each.is_own}
