"""The size, channels, depth and scale of a data set, from a sample of its images."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augsearch.data.catalog import some
from augsearch.data.conform import fitting_range, own_range
from augsearch.data.format import Size
from augsearch.data.pictures import Address, read_pictures
from augsearch.errors import InputError

MOST_IMAGES = 256
_MOST_PIXELS = 100_000_000
_VALUES_PER_IMAGE = 16_384


class Survey(NamedTuple):
    native_size: Size
    sizes: int
    """How many different ones were seen."""
    channels: int
    dtype: str
    scale: tuple[float, float]


def survey(addresses: Sequence[Address]) -> Survey:
    first = next((found for found in read_pictures(addresses) if not isinstance(found, str)), None)
    if first is None:
        reasons = (
            f"{path} {reason}"
            for (path, _), reason in zip(addresses, read_pictures(addresses[:3]), strict=False)
        )
        raise InputError(f"No image can be read: {some(reasons)}.")
    count = int(np.clip(_MOST_PIXELS // (first.values.shape[0] * first.values.shape[1]), 8, MOST_IMAGES))
    rng = np.random.default_rng(0)
    sample = [addresses[row] for row in np.sort(rng.permutation(len(addresses))[:count])]
    shapes, kinds, ranges, values = [], [], [], []
    for picture in read_pictures(sample):
        if not isinstance(picture, str) or not shapes:
            picture = first if isinstance(picture, str) else picture
            shapes.append(picture.values.shape)
            kinds.append(picture.values.dtype)
            if own := own_range(picture):
                ranges.append(own)
            else:
                flat = picture.values.ravel()
                many = flat.size > _VALUES_PER_IMAGE
                values.append(flat[rng.integers(flat.size, size=_VALUES_PER_IMAGE)] if many else flat)
    if values:
        pooled = np.concatenate(values, dtype=np.float64)
        finite = pooled[np.isfinite(pooled)]
        scale = fitting_range(pooled, whole_numbers=not (finite % 1).any())
    else:
        scale = Counter(ranges).most_common(1)[0][0]
    if all(kind.itemsize == 1 and kind.kind != "i" for kind in kinds):
        dtype = "uint8"
    else:
        dtype = "float32" if any(kind.kind == "f" for kind in kinds) and values else "uint16"
    sizes = sorted((shape[:2] for shape in shapes), key=lambda size: (size[0] * size[1], size))
    return Survey(_typical(sizes), len(set(sizes)), _channels([shape[2] for shape in shapes]), dtype, scale)


def _typical(sizes: list[Size]) -> Size:
    """Of the images with about the median shape, the median one."""
    aspect = sorted(width / height for height, width in sizes)[len(sizes) // 2]
    alike = [(height, width) for height, width in sizes if abs(width / height / aspect - 1) < 0.05]
    return alike[len(alike) // 2]


def _channels(counts: list[int]) -> int:
    """The most common count. Grey converts to colour without loss, so any colour wins over it."""
    common = Counter(counts).most_common(1)[0][0]
    return 3 if common == 1 and 3 in counts else common
