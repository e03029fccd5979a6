"""TIFF of any depth: bands first or last, stacks, GeoTIFF, OME-TIFF and ImageJ."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.decode.arrays import MOST_BANDS, band_axis, holds_frames
from augsearch.data.decode.format import (
    OWN_FILE,
    Contents,
    Format,
    Frame,
    Picture,
    UnreadableError,
    check_size,
)
from augsearch.data.decode.formats import photo
from augsearch.data.groups.paths import FRAMES_PER_SECOND
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size

_GDAL_NODATA = 42113
_NEEDS_CONVERSION = ("SEPARATED", "YCBCR", "CIELAB")


def _is_tiff(head: bytes) -> bool:
    return head.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"))


def _is_misnamed(path: str) -> bool:
    with Path(path).open("rb") as file:
        return not _is_tiff(file.read(4))


@contextmanager
def _first_series(path: str) -> Iterator[Any]:
    """Later series are thumbnails, labels and masks."""
    import tifffile

    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        file = stack.enter_context(tifffile.TiffFile(path))
        if not file.series:
            raise UnreadableError("holds no image")
        if file.is_shaped and len(file.series) == len(file.pages) > 1:
            # Written a page at a time, so that each page calls itself a series.
            file = stack.enter_context(tifffile.TiffFile(path, is_shaped=False))
        series = file.series[0]
        check_size(
            path, series.keyframe.imagelength, series.keyframe.imagewidth, series.keyframe.samplesperpixel
        )
        yield series


def _pages_are_rows(series: Any) -> bool:
    """[H, W, bands] saved without metadata: many pages, each a few values wide."""
    if series.axes != "IYX":
        return False
    pages, height, width = series.shape
    return bool(width <= MOST_BANDS and 2 * width < min(pages, height))


def _axes(series: Any, stacked: bool) -> str:
    """A letter for each axis: Y, X, C for bands, and F for frames."""
    bare = series.axes.count("Q") == 1 and len(series.axes) == 3 and "S" not in series.axes
    if (bare or _pages_are_rows(series)) and not stacked:
        # A bare array, which the writer cut into pages along its first axis whatever that meant.
        return "CYX" if band_axis(series.shape) == 0 else "YXC"
    has_bands = "S" in series.axes or "C" in series.axes
    meanings = {"Y": "Y", "X": "X", "S": "C", "C": "C"}
    return "".join(meanings.get(axis, "F" if stacked or has_bands else "C") for axis in series.axes)


def index(path: str, settings: DataSettings) -> Contents:
    if _is_misnamed(path):
        return Contents([Frame()])
    guess = None
    with _first_series(path) as series:
        if settings.stacks != "auto":
            stacked = settings.stacks == "frames"
        elif _pages_are_rows(series):
            stacked = False
        elif series.axes == "IYX":
            # Plain pages: scanners write them with 8 bits or fewer, and satellites deeper.
            stacked = series.dtype.itemsize == 1 or series.shape[0] > MOST_BANDS
            taken, other = ("frames", "bands") if stacked else ("bands", "frames")
            guess = f"The pages of TIFF files are taken as {taken}. If they are {other}, use --set stacks={other}."
        elif series.ndim == 3 and series.axes[0] == "Q":
            stacked = holds_frames(series.shape)
        else:
            stacked = True
        sizes = zip(_axes(series, stacked), series.shape, strict=True)
        count = math.prod(size for axis, size in sizes if axis == "F")
        if count > 1 and count > Path(path).stat().st_size:
            raise UnreadableError(f"claims {count:,} frames, more than it can hold")
    frames = [Frame(number, number / FRAMES_PER_SECOND, OWN_FILE) for number in range(count)]
    return Contents([Frame()] if count == 1 else frames, guess=guess)


def decode(path: str, frames: Sequence[int | None], size: Size | None) -> Iterator[Picture]:
    if _is_misnamed(path):
        yield from photo.decode(path, frames, size)
        return
    with _first_series(path) as series:
        if getattr(series.keyframe.photometric, "name", "") in _NEEDS_CONVERSION:
            with photo.open_image(path) as image:
                for frame in frames:
                    image.seek(frame or 0)
                    yield Picture(photo.as_shown(image))
            return
        axes = _axes(series, stacked=frames[0] is not None)
        check_size(
            path, 1, 1, math.prod(n for axis, n in zip(axes, series.shape, strict=True) if axis != "F")
        )
        # A long stack is unpacked into a temporary file, not into memory.
        values = series.asarray(out="memmap" if series.nbytes > 500_000_000 else None, maxworkers=1)
        values = values.transpose(sorted(range(len(axes)), key=lambda place: "FYXC".index(axes[place])))
        stack_shape = values.shape[: axes.count("F")]
        for frame in frames:
            image_values = values[np.unravel_index(frame or 0, stack_shape)]
            yield _picture(image_values.reshape(*image_values.shape[:2], -1), series.keyframe)


def _picture(values: NDArray[Any], page: Any) -> Picture:
    photometric = getattr(page.photometric, "name", "")
    if values.dtype.kind == "c":
        raise UnreadableError("holds complex numbers")
    values = photo.upright(values, page.tags.valueof(photo.ORIENTATION_TAG, 1))
    if photometric == "PALETTE" and page.colormap is not None:
        colours = page.colormap.T
        return Picture(
            (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)[values[..., 0].astype(int)]
        )
    if _GDAL_NODATA in page.tags and values.dtype.itemsize > 1:
        values = np.where(values == page.nodata, np.float32("nan"), values.astype(np.float32))
    packed = page.bitspersample not in (8, 16, 32, 64) and values.dtype.kind == "u"
    profile = page.tags.valueof("InterColorProfile")
    if profile and values.dtype == np.uint8 and values.shape[2] == 3:
        values = photo.in_srgb(values, profile)
    has_alpha = _has_alpha(values, page)
    inverted = photometric == "MINISWHITE" and values.shape[2] - has_alpha == 1
    if inverted and has_alpha and values.dtype.kind == "u":
        # Before blending, so that what is transparent shows white.
        values, inverted = np.dstack([~values[..., 0], values[..., 1]]), False
    return Picture(
        values,
        shown_range=(0, 2**page.bitspersample - 1) if packed else None,
        inverted=inverted,
        has_alpha=has_alpha,
    )


def _has_alpha(values: NDArray[Any], page: Any) -> bool:
    """Writers call any fourth band alpha. A true one is flat: mostly opaque or mostly clear."""
    if values.shape[2] not in (2, 4) or not any(page.extrasamples):
        return False
    opaque = 1 if values.dtype.kind in "fb" else np.iinfo(values.dtype).max
    return bool(np.isin(values[..., -1], (0, opaque)).mean() > 0.9 and (values[..., -1] == opaque).any())


FORMAT = Format((".tif", ".tiff", ".btf", ".tf8", ".lsm", ".stk"), decode, index, magic=_is_tiff)
