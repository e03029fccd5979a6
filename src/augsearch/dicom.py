"""What a DICOM file's tags do to its stored values.

An export from a run on DICOM files holds a copy of the definitions that it needs, so that it shows a file as
training did. They therefore import nothing of this package, and keep to an export's 100 columns.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Shown(NamedTuple):
    """A frame as [H, W, C] after the rescale, with the window and depth that its file states."""

    values: NDArray[Any]
    window: tuple[float, float] | None = None
    inverted: bool = False
    bits: int | None = None


def as_shown(values: NDArray[Any], file: Any, number: int) -> Shown:
    """`values` are the stored ones of frame `number` in the pydicom Dataset `file`."""
    photometric = file.get("PhotometricInterpretation", "")
    if photometric == "PALETTE COLOR":
        from pydicom.pixels.processing import apply_color_lut

        colours = apply_color_lut(values, file)[..., :3]
        # Some scanners pad 8-bit entries to 16 bits, and pydicom goes by their length.
        if file.RedPaletteColorLookupTableDescriptor[2] == 8 and colours.max() <= 255:
            colours = colours.astype(np.uint8)
        return Shown(colours, None if colours.dtype == np.uint8 else (0, 65535))
    bits = file.get("BitsStored", 16)
    bits = bits if bits < 16 and values.dtype.kind == "u" else None
    if values.ndim == 3:
        return Shown(values, bits=bits)
    inverted = photometric == "MONOCHROME1" or file.get("PresentationLUTShape") == "INVERSE"
    slope, intercept = rescale_of(file, number)
    if file.get("ModalityLUTSequence"):
        values, bits = looked_up(values, file.ModalityLUTSequence[0], file), None
    elif (slope, intercept) != (1, 0):
        values, bits = values * np.float32(slope) + np.float32(intercept), None
    window, tags = window_of(file, number), frame_tags(file, number, "FrameVOILUTSequence")
    if tags.get("VOILUTSequence") and window is None:
        values = looked_up(np.rint(values), tags.VOILUTSequence[0], file)
        window = (0, 2 ** tags.VOILUTSequence[0].LUTDescriptor[2] - 1)
    elif window and tags.get("VOILUTFunction") == "SIGMOID":
        centre, width = sum(window) / 2, window[1] - window[0]
        values, window = (1 + np.tanh(2 * (values - centre) / width)) / 2, (0, 1)
    return Shown(values[..., None], window, inverted, bits)


def is_linear(file: Any, number: int) -> bool:
    """Whether `as_shown` only rescales the values, through no table or curve."""
    if file.get("PhotometricInterpretation") == "PALETTE COLOR" or file.get("ModalityLUTSequence"):
        return False
    tags = frame_tags(file, number, "FrameVOILUTSequence")
    if window_of(file, number) is None:
        return not tags.get("VOILUTSequence")
    return bool(tags.get("VOILUTFunction") != "SIGMOID")


def black_and_white(shown: Shown, scale: tuple[float, float], origin: str) -> tuple[float, float]:
    """The values seen as 0 and 1. A run's `scale` is from the "user", "files" or "values"."""
    low, high = scale
    if origin != "user":
        if shown.window:
            low, high = shown.window
        elif shown.values.dtype == np.uint8:
            low, high = 0, 255
        elif shown.bits and origin == "files":
            low, high = 0, 2**shown.bits - 1
    return (high, low) if shown.inverted else (low, high)


def rescale_of(file: Any, number: int) -> tuple[float, float]:
    tags = frame_tags(file, number, "PixelValueTransformationSequence")
    return first_of(tags.get("RescaleSlope"), 1), first_of(tags.get("RescaleIntercept"), 0)


def window_of(file: Any, number: int) -> tuple[float, float] | None:
    tags = frame_tags(file, number, "FrameVOILUTSequence")
    centre = first_of(tags.get("WindowCenter"), math.nan)
    width = first_of(tags.get("WindowWidth"), 0)
    if math.isnan(centre) or width <= 0:
        return None
    if tags.get("VOILUTFunction", "LINEAR") == "LINEAR" and width > 1:
        return centre - width / 2, centre + width / 2 - 1
    return centre - width / 2, centre + width / 2


def looked_up(values: NDArray[Any], lut: Any, file: Any) -> NDArray[Any]:
    """pydicom holds the indices in the type of the entries or the values, where they wrap."""
    count, first, bits = lut.LUTDescriptor
    count, table = count or 2**16, lut.LUTData
    if isinstance(table, bytes):
        word = "<u2" if file.file_meta.TransferSyntaxUID.is_little_endian else ">u2"
        table = np.frombuffer(table, "u1" if bits == 8 and len(table) < 2 * count else word)
    entries = np.asarray(table, np.uint8 if bits == 8 else np.uint16).ravel()
    found: NDArray[Any] = entries[np.clip(values.astype(np.int64) - first, 0, count - 1)]
    return found


def frame_tags(file: Any, number: int, sequence: str) -> Any:
    """Enhanced multi-frame files keep some tags for each frame, or once for all."""
    own = file.get("PerFrameFunctionalGroupsSequence") or []
    groups = [*own[number : number + 1], *(file.get("SharedFunctionalGroupsSequence") or [])]
    return next((group.get(sequence)[0] for group in groups if group.get(sequence)), file)


def first_of(value: Any, default: float) -> float:
    if value is None or value == "":
        return default
    return float(value[0] if isinstance(value, Sequence) and not isinstance(value, str) else value)
