"""TIFF of any depth: bands first or last, stacks, GeoTIFF, OME-TIFF and ImageJ."""

import bisect
import logging
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import FRAMES_PER_SECOND
from augsearch.data.decode import ome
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
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size

_GDAL_NODATA = 42113
_ASIDE = re.compile(r"^(label|macro|thumbnail|overview|preview)( image)?$", re.IGNORECASE)
"""What slide scanners call the pictures that they add. The label may show a patient's name."""
_NEEDS_CONVERSION = ("SEPARATED", "YCBCR", "CIELAB")


def _is_tiff(head: bytes) -> bool:
    return head.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"))


def _is_misnamed(path: str) -> bool:
    with Path(path).open("rb") as file:
        return not _is_tiff(file.read(4))


@contextmanager
def _open(path: str) -> Iterator[Any]:
    import tifffile

    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        file = stack.enter_context(tifffile.TiffFile(path))
        if file.is_shaped and len(file.series) == len(file.pages) > 1:
            # Written a page at a time, so that each page calls itself a series.
            file = stack.enter_context(tifffile.TiffFile(path, is_shaped=False))
        yield file


def _series(file: Any, path: str) -> list[Any]:
    """In OME, each is a position. Elsewhere, later ones are thumbnails, labels and masks."""
    if not file.series:
        raise UnreadableError("holds no image")
    first, *later = file.series
    found = [first, *(each for each in later if file.is_ome and not _ASIDE.search(each.name or ""))]
    for page in (series.keyframe for series in found):
        check_size(path, page.imagelength, page.imagewidth, page.samplesperpixel)
    return found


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
    with _open(path) as file:
        if (spread := ome.spread_images(file, path)) is not None:
            return ome.contents(spread)
        found = _series(file, path)
        stacked, guess = _is_stacked(found[0], settings)
        counts = [_frame_count(series, stacked or len(found) > 1) for series in found]
    if sum(counts) == 1:
        return Contents([Frame()], guess=guess)
    if sum(counts) > Path(path).stat().st_size:
        raise UnreadableError(f"claims {sum(counts):,} frames, more than it can hold")
    frames = [Frame(number, number / FRAMES_PER_SECOND, OWN_FILE) for number in range(sum(counts))]
    positions = [place for place, count in enumerate(counts) for _ in range(count) if len(counts) > 1]
    return Contents(frames, guess=guess, positions=positions)


def _is_stacked(series: Any, settings: DataSettings) -> tuple[bool, str | None]:
    """Whether the pages are frames, and a warning if that is a guess."""
    if settings.stacks != "auto":
        return settings.stacks == "frames", None
    if _pages_are_rows(series):
        return False, None
    if series.axes == "IYX":
        # Plain pages: scanners write them with 8 bits or fewer, and satellites deeper.
        stacked = series.dtype.itemsize == 1 or series.shape[0] > MOST_BANDS
        taken, other = ("frames", "bands") if stacked else ("bands", "frames")
        return (
            stacked,
            f"The pages of TIFF files are taken as {taken}. If they are {other}, use --set stacks={other}.",
        )
    return holds_frames(series.shape) if series.ndim == 3 and series.axes[0] == "Q" else True, None


def _frame_count(series: Any, stacked: bool) -> int:
    return math.prod(
        size for axis, size in zip(_axes(series, stacked), series.shape, strict=True) if axis == "F"
    )


def decode(
    path: str, frames: Sequence[int | None], size: Size | None, *, as_indices: bool = False
) -> Iterator[Picture]:
    """`as_indices` gives a palette's indices in place of its colours."""
    if _is_misnamed(path):
        yield from photo.decode(path, frames, size)
        return
    with _open(path) as file:
        if (spread := ome.spread_images(file, path)) is not None:
            for frame in frames:
                yield _picture(ome.read(spread[frame or 0], file, path), file.pages.first, as_indices)
            return
        found, stacked, first = _series(file, path), frames[0] is not None, 0
        if getattr(found[0].keyframe.photometric, "name", "") in _NEEDS_CONVERSION and not file.is_ome:
            for frame in frames:
                with photo.open_image(path) as image:
                    image.seek(frame or 0)
                    picture = Picture(photo.as_shown(image))
                yield picture
            return
        wanted = [frame or 0 for frame in frames]
        for series in found:
            end = first + _frame_count(series, stacked)
            if numbers := wanted[bisect.bisect_left(wanted, first) : bisect.bisect_left(wanted, end)]:
                for values in _images(series, [number - first for number in numbers], stacked, path):
                    yield _picture(values, series.keyframe, as_indices)
            first = end


def _images(series: Any, numbers: Sequence[int], stacked: bool, path: str) -> Iterator[NDArray[Any]]:
    axes = _axes(series, stacked)
    check_size(path, 1, 1, math.prod(n for axis, n in zip(axes, series.shape, strict=True) if axis != "F"))
    # A long stack is unpacked into a temporary file, not into memory.
    values = series.asarray(out="memmap" if series.nbytes > 500_000_000 else None, maxworkers=1)
    values = values.transpose(sorted(range(len(axes)), key=lambda place: "FYXC".index(axes[place])))
    for number in numbers:
        image = values[np.unravel_index(number, values.shape[: axes.count("F")])]
        yield image.reshape(*image.shape[:2], -1)


def _picture(values: NDArray[Any], page: Any, as_indices: bool) -> Picture:
    photometric = getattr(page.photometric, "name", "")
    if values.dtype.kind == "c":
        raise UnreadableError("holds complex numbers")
    values = photo.upright(values, page.tags.valueof(photo.ORIENTATION_TAG, 1))
    if as_indices:
        return Picture(values)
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
