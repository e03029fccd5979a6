"""How an export turns what it is given into floats from 0 to 1."""

from typing import NamedTuple

from augsearch.exporters.code import Call, call
from augsearch.exporters.target import Range
from augsearch.exporters.trained import EIGHT_BIT, TrainedInput
from augsearch.runs.stored_values import PixelArray

_DATASET = (
    "A pydicom Dataset is shown by its own rescale, window and inversion, as in training. "
    "For one of several frames, give (dataset, number)."
)


class Reading(NamedTuple):
    code: Call
    words: str
    """For the docstring."""


def reading(channels: int, scale: Range | None, run: TrainedInput | None) -> Reading:
    """A `scale` overrules the run's, and describes arrays just as they are given."""
    if run is None or run.scale is None:
        return _window(channels, scale) if scale else _by_type(channels, takes_uint16=True)
    stored = run.stored
    arrays: Reading | None
    if scale:
        arrays = _window(channels, scale)
    elif stored and stored.has_dicom:
        arrays = _pixel_array(channels, stored.pixel_array, is_eight_bit=stored.is_eight_bit)
    elif (stored.is_eight_bit and stored.scale_from != "user") if stored else run.scale == EIGHT_BIT:
        arrays = _by_type(channels, takes_uint16=False)
    else:
        arrays = _window(channels, run.scale)
    if not (stored.has_dicom if stored else run.may_be_dicom):
        assert arrays is not None
        return arrays
    origin = "user" if scale or run.has_given_scale else stored.scale_from if stored else "values"
    code = call("Dicom", channels, scale or run.scale, f'"{origin}"', arrays=arrays and arrays.code)
    if arrays is None:
        return Reading(code, f"{_DATASET} Arrays are refused: the run's DICOM files have no one scale.")
    after = "" if stored and not scale else " Apply a DICOM file's rescale and inversion to an array first."
    dataset = _DATASET.replace(", window", "") if origin == "user" else _DATASET
    return Reading(code, f"{arrays.words}{after}\n{dataset}")


def _by_type(channels: int, *, takes_uint16: bool) -> Reading:
    if takes_uint16:
        words = "Values are uint8 in 0..255, uint16 in 0..65535, or float in 0..1."
        return Reading(call("ByType", channels), words)
    words = "Values are uint8 in 0..255, or float in 0..1."
    return Reading(call("ByType", channels, takes_uint16=False), words)


def _window(channels: int, scale: Range) -> Reading:
    black, white = map(float, scale)
    words = f"Values are as they are stored: {black:.8g} is black and {white:.8g} is white."
    return Reading(call("Window", channels, black, white), words)


def _pixel_array(channels: int, shared: PixelArray | None, *, is_eight_bit: bool) -> Reading | None:
    if shared is None:
        return None
    if is_eight_bit and (shared.black, shared.white) == EIGHT_BIT:
        return _by_type(channels, takes_uint16=False)
    rescaled = {"rescaled_from": f'"{shared.rescaled_from}"'} if shared.rescaled_from else {}
    return Reading(
        call("PixelArray", channels, shared.black, shared.white, **rescaled),
        f"Values are those of pydicom's pixel_array, before any rescale: {shared.black:.8g} is black and "
        f"{shared.white:.8g} is white, as in all of the run's DICOM files.",
    )
