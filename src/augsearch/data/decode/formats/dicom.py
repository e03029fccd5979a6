"""DICOM, as a viewer shows it. Of the patient, only the fact that two files share one leaves this module."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.cache import digest
from augsearch.data.catalog import FRAMES_PER_SECOND, PATIENT
from augsearch.data.decode.format import (
    Contents,
    Format,
    Frame,
    Picture,
    UnreadableError,
    check_size,
    require_extra,
)
from augsearch.dicom import as_shown, black_and_white, is_linear, rescale_of
from augsearch.runs.stored_values import PixelArray
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size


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
        shown = as_shown(values, file, number)
        yield Picture(shown.values, shown.window, shown.inverted, bits=shown.bits)


def pixel_arrays(
    path: str, numbers: Sequence[int], scale: tuple[float, float], scale_from: str
) -> list[PixelArray | None]:
    """For each frame, what its stored values mean under a data set's scale, if two of them can say it."""
    header = _read(path, pixels=False)
    is_signed, is_grey = header.get("PixelRepresentation") == 1, header.get("SamplesPerPixel", 1) == 1
    dtype = f"{'i' if is_signed else 'u'}{max(1, header.BitsAllocated // 8)}"
    pixel = np.zeros((1, 1) if is_grey else (1, 1, 3), dtype)

    def meaning(number: int) -> PixelArray | None:
        slope, intercept = rescale_of(header, number) if is_grey else (1, 0)
        if slope == 0 or not is_linear(header, number):
            return None
        black, white = black_and_white(as_shown(pixel, header, number), scale, scale_from)
        return PixelArray(
            black=(black - intercept) / slope,
            white=(white - intercept) / slope,
            rescaled_from=None if (slope, intercept) == (1, 0) else "signed" if is_signed else "unsigned",
        )

    return [meaning(number) for number in numbers]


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
    elif syntax in uid.JPEG2000TransferSyntaxes:
        # OpenJPEG reads the high-throughput kind too, and undoes the colour transform of the stream.
        decoder = imagecodecs.jpeg2k_decode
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
        elif values.dtype.kind == "i":
            # Some streams call their samples signed, though the header, which decides, does not.
            values = values.view(f"u{values.itemsize}") & (2**file.BitsStored - 1)
        # Only the lossy decoder turns YBR into RGB by itself.
        if file.get("PhotometricInterpretation") == "YBR_FULL" and syntax != uid.JPEGExtended12Bit:
            values = convert_color_space(values, "YBR_FULL", "RGB")
        yield values


FORMAT = Format(
    (".dcm", ".dicom", ".dic", ".ima"),
    decode,
    index,
    magic=lambda head: head[128:132] == b"DICM",
    private=True,
)
