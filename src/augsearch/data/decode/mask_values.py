"""A mask as one number for each pixel: a palette index, a grey value, a colour, or the number of an outline's class."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from augsearch.data.catalog import MaskFiles, Outlines
from augsearch.data.decode.format import UnreadableError, check_size, format_of, reading, require_extra
from augsearch.data.decode.formats import nifti, photo, tiff
from augsearch.data.decode.lossy_masks import is_lossy

COLOUR = 1 << 24
"""Added to 0xRRGGBB, to tell a colour from a grey value or an index."""


class MaskValues(NamedTuple):
    values: NDArray[np.int32]
    """[H, W]"""
    lossy: Image.Image | None = None
    """From a lossy file, the picture before it was cut into black and white."""


def read_masks(
    mask: MaskFiles | Outlines, frames: Sequence[int | None], numbers: Mapping[str, int]
) -> Iterator[MaskValues | str]:
    """For each frame, its mask or the reason why there is none. `numbers` are those of the outlines' classes."""
    done, reason = 0, "has fewer slices than its image"
    try:
        if isinstance(mask, Outlines):
            with reading("an outline"):
                drawn = MaskValues(_drawn(mask, numbers))
            yield from [drawn] * len(frames)
            return
        parts = [_read(path, mask.image, frames) for path in mask.paths]
        for _ in frames:
            with reading(mask.paths[0]):
                found = [each for part in parts if (each := next(part, None)) is not None]
            if len(found) < len(parts):
                break
            yield _joined(found)
            done += 1
    except UnreadableError as error:
        reason = str(error)
    yield from [reason] * (len(frames) - done)


def _joined(parts: Sequence[MaskValues]) -> MaskValues:
    """The objects of one image, each drawn on a background of its own."""
    if len({part.values.shape for part in parts}) > 1:
        raise UnreadableError("differs in size from another mask of its image")
    values = parts[0].values if len(parts) == 1 else np.maximum.reduce([part.values for part in parts])
    return MaskValues(values, next((part.lossy for part in parts if part.lossy), None))


def _read(path: str, image: str, frames: Sequence[int | None]) -> Iterator[MaskValues]:
    for stored in _stored_values(path, image, frames):
        if isinstance(stored, Image.Image):
            yield MaskValues((np.asarray(stored.convert("L")) > 127) * np.int32(255), stored)
        else:
            yield MaskValues(_as_numbers(np.atleast_3d(stored).astype(np.int32)))


def _stored_values(
    path: str, image: str, frames: Sequence[int | None]
) -> Iterator[NDArray[Any] | Image.Image]:
    """A lossy file has no exact values, and gives its picture."""
    format = format_of(path)
    if format is None or format.frames_alike:
        raise UnreadableError("is in no format that keeps a mask's values")
    if format is nifti.FORMAT and format_of(image) is format:
        yield from nifti.label_slices(path, image, frames)
    elif format is tiff.FORMAT and (frames[0] is not None or _has_64_bits(path)):
        yield from (picture.values for picture in tiff.decode(path, frames, None, as_indices=True))
    elif format in (photo.FORMAT, tiff.FORMAT):
        with photo.open_image(path) as opened:
            lossy = is_lossy(opened, path)
            upright = ImageOps.exif_transpose(opened)
        yield upright if lossy else np.asarray(upright.convert("L") if upright.mode == "1" else upright)
    else:
        yield from (picture.values for picture in format.decode(path, frames, None))


def _has_64_bits(path: str) -> bool:
    """Pillow cannot open the 64-bit integers that NumPy saves by default."""
    return next(tiff.decode(path, [None], None, as_indices=True)).values.dtype.itemsize == 8


def _as_numbers(values: NDArray[np.int32]) -> NDArray[np.int32]:
    drawn_in_alpha = values.shape[2] in (2, 4) and not np.ptp(values[..., :-1]) and np.ptp(values[..., -1])
    if drawn_in_alpha:
        return values[..., -1]
    if values.shape[2] < 3:
        return values[..., 0]
    red, green, blue = values[..., 0], values[..., 1], values[..., 2]
    return np.where((red == green) & (green == blue), red, COLOUR | red << 16 | green << 8 | blue)


def _drawn(outlines: Outlines, numbers: Mapping[str, int]) -> NDArray[np.int32]:
    assert outlines.size is not None
    height, width = outlines.size
    check_size("An annotation", height, width)
    values = np.zeros((height, width), np.int32)
    for name, text in outlines.shapes:
        values[_covered(json.loads(text), height, width)] = numbers[name]
    return values


def _covered(shape: Any, height: int, width: int) -> NDArray[np.bool_]:
    """From COCO's polygons or run lengths. Its C code trusts their numbers, so they are checked here."""
    require_extra("pycocotools", "coco", "polygons")
    from pycocotools import mask as coco

    if isinstance(shape, dict):
        counts = shape["counts"]
        is_whole = isinstance(counts, str) or (min(counts) >= 0 and sum(counts) == height * width)
        if list(shape["size"]) != [height, width] or not is_whole:
            raise UnreadableError("has run lengths that do not add up to the image's size")
        runs = shape if isinstance(counts, str) else coco.frPyObjects(shape, height, width)
    else:
        reach = 2 * max(height, width)
        polygons = [np.nan_to_num(np.array(each, float)).clip(-reach, reach).tolist() for each in shape]
        if not (polygons := [each for each in polygons if len(each) >= 6]):
            return np.zeros((height, width), bool)
        runs = coco.merge(coco.frPyObjects(polygons, height, width))
    return np.asarray(coco.decode(runs), bool)
