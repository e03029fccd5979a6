"""DICOM, as a viewer shows it. Of the patient, only the fact that two files share one leaves this module."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.cache import digest
from augsearch.data.format import (
    Contents,
    Format,
    Frame,
    Picture,
    Size,
    UnreadableError,
    check_size,
    require_extra,
)
from augsearch.data.groups import FRAMES_PER_SECOND, PATIENT
from augsearch.settings.data import DataSettings


def _read(path: str, pixels: bool) -> Any:
    require_extra("pydicom", "dicom", path)
    import pydicom

    header = pydicom.dcmread(path, force=True, stop_before_pixels=not pixels)
    if "Rows" not in header:
        raise UnreadableError("is not a DICOM image")
    check_size(path, header.Rows, header.Columns)
    if int(header.get("NumberOfFrames") or 1) > Path(path).stat().st_size:
        raise UnreadableError(f"claims {header.NumberOfFrames} frames, more than it can hold")
    if "TransferSyntaxUID" not in header.file_meta:
        implicit, little = header.original_encoding
        explicit = pydicom.uid.ExplicitVRLittleEndian if little else pydicom.uid.ExplicitVRBigEndian
        header.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian if implicit else explicit
    return header


def index(path: str, settings: DataSettings) -> Contents:
    header = _read(path, pixels=False)
    person = header.get("PatientID") or header.get("StudyInstanceUID")
    group = PATIENT + digest(str(person or path))
    count = int(header.get("NumberOfFrames") or 1)
    if count == 1:
        return Contents([Frame(group=group if person else None)])
    interval = float(header.get("FrameTime") or 1000 / FRAMES_PER_SECOND) / 1000
    return Contents([Frame(number, number * interval, group) for number in range(count)])


def decode(path: str, frames: Sequence[int | None], size: Size | None) -> Iterator[Picture]:
    file = _read(path, pixels=True)
    numbers = [frame or 0 for frame in frames]
    for number, values in zip(numbers, _stored_values(file, numbers), strict=False):
        yield _picture(values, file, number)


def _stored_values(file: Any, numbers: Sequence[int]) -> Iterator[NDArray[Any]]:
    import imagecodecs
    from pydicom import uid
    from pydicom.encaps import get_frame
    from pydicom.pixels.processing import convert_color_space
    from pydicom.pixels.utils import iter_pixels

    syntax = file.file_meta.TransferSyntaxUID
    # pydicom decodes these only through plugins, and hospitals use them every day.
    if syntax in uid.JPEGLSTransferSyntaxes:
        decoder: Any = imagecodecs.jpegls_decode
    elif syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1) and file.get("SamplesPerPixel") == 3:
        # The stored values, whatever the stream calls them: libjpeg refuses to convert a lossless one.
        decoder = partial(imagecodecs.jpeg8_decode, colorspace="RGB", outcolorspace="RGB")
    elif syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit):
        decoder = imagecodecs.jpeg8_decode
    else:
        yield from iter_pixels(file, indices=numbers)
        return
    for number in numbers:
        values = decoder(
            get_frame(file.PixelData, number, number_of_frames=int(file.get("NumberOfFrames") or 1))
        )
        if file.PixelRepresentation == 1:
            sign = 1 << (file.BitsStored - 1)
            values = ((values.astype(np.int32) & (2 * sign - 1)) ^ sign) - sign
        # Only the lossy decoder turns YBR into RGB by itself.
        if file.get("PhotometricInterpretation") == "YBR_FULL" and syntax != uid.JPEGExtended12Bit:
            values = convert_color_space(values, "YBR_FULL", "RGB")
        yield values


def _picture(values: NDArray[Any], file: Any, number: int) -> Picture:
    from pydicom.pixels.processing import apply_color_lut

    photometric = file.get("PhotometricInterpretation", "")
    if photometric == "PALETTE COLOR":
        colours = apply_color_lut(values, file)[..., :3]
        # Some scanners pad 8-bit entries to 16 bits, and pydicom goes by their length.
        if file.RedPaletteColorLookupTableDescriptor[2] == 8 and colours.max() <= 255:
            colours = colours.astype(np.uint8)
        return Picture(colours, None if colours.dtype == np.uint8 else (0, 65535))
    bits = file.get("BitsStored", 16)
    bits = bits if bits < 16 and values.dtype.kind == "u" else None
    if values.ndim == 3:
        return Picture(values, bits=bits)
    inverted = photometric == "MONOCHROME1" or file.get("PresentationLUTShape") == "INVERSE"
    rescale = _for_frame(file, number, "PixelValueTransformationSequence")
    slope, intercept = _first(rescale.get("RescaleSlope"), 1), _first(rescale.get("RescaleIntercept"), 0)
    if file.get("ModalityLUTSequence"):
        values, bits = _looked_up(values, file.ModalityLUTSequence[0], file), None
    elif (slope, intercept) != (1, 0):
        values, bits = values * np.float32(slope) + np.float32(intercept), None
    window = _window(_for_frame(file, number, "FrameVOILUTSequence"))
    if file.get("VOILUTSequence") and window is None:
        values = _looked_up(np.rint(values), file.VOILUTSequence[0], file)
        window = (0, 2 ** file.VOILUTSequence[0].LUTDescriptor[2] - 1)
    elif window and file.get("VOILUTFunction") == "SIGMOID":
        centre, width = sum(window) / 2, window[1] - window[0]
        values, window = (1 + np.tanh(2 * (values - centre) / width)) / 2, (0, 1)
    return Picture(values[..., None], window, inverted, bits=bits)


def _looked_up(values: NDArray[Any], lut: Any, file: Any) -> NDArray[Any]:
    """pydicom holds the indices in the type of the entries or of the values, where they wrap around."""
    count, first, bits = lut.LUTDescriptor
    count, table = count or 2**16, lut.LUTData
    if isinstance(table, bytes):
        word = "<u2" if file.file_meta.TransferSyntaxUID.is_little_endian else ">u2"
        table = np.frombuffer(table, "u1" if bits == 8 and len(table) < 2 * count else word)
    entries = np.asarray(table, np.uint8 if bits == 8 else np.uint16).ravel()
    found: NDArray[Any] = entries[np.clip(values.astype(np.int64) - first, 0, count - 1)]
    return found


def _for_frame(file: Any, number: int, sequence: str) -> Any:
    """Enhanced multi-frame files keep some tags for each frame, or once for all."""
    own = file.get("PerFrameFunctionalGroupsSequence") or []
    groups = [*own[number : number + 1], *(file.get("SharedFunctionalGroupsSequence") or [])]
    return next((group.get(sequence)[0] for group in groups if group.get(sequence)), file)


def _window(tags: Any) -> tuple[float, float] | None:
    centre, width = _first(tags.get("WindowCenter"), math.nan), _first(tags.get("WindowWidth"), 0)
    if math.isnan(centre) or width <= 0:
        return None
    if tags.get("VOILUTFunction", "LINEAR") == "LINEAR" and width > 1:
        return centre - width / 2, centre + width / 2 - 1
    return centre - width / 2, centre + width / 2


def _first(value: Any, default: float) -> float:
    if value is None or value == "":
        return default
    return float(value[0] if isinstance(value, Sequence) and not isinstance(value, str) else value)


FORMAT = Format(
    (".dcm", ".dicom", ".dic", ".ima"),
    decode,
    index,
    magic=lambda head: head[128:132] == b"DICM",
    private=True,
)
