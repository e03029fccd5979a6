"""The size, channels, depth and scale of a data set, from a sample of its images."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from augsearch.data.catalog import Address, some
from augsearch.data.decode.format import Picture, format_of
from augsearch.data.decode.pictures import read_pictures
from augsearch.data.decode.resize import ScaleOrigin, depth_range, fitting_range, own_range
from augsearch.errors import InputError
from augsearch.sizes import Size

MOST_IMAGES = 256
_MOST_PIXELS = 100_000_000
_VALUES_PER_IMAGE = 16_384


class Scan(NamedTuple):
    native_size: Size
    channels: int
    dtype: str
    scale: tuple[float, float]
    scale_from: ScaleOrigin

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Scan":
        (height, width), channels, dtype, (low, high), scale_from = fields
        return cls((height, width), channels, dtype, (low, high), scale_from)


def scan(addresses: Sequence[Address]) -> Scan:
    rng = np.random.default_rng(0)
    sizes, channels, kinds, ranges, values = [], [], [], [], []
    for picture in _sample(addresses, rng):
        sizes.append(picture.stored_size or picture.values.shape[:2])
        channels.append(picture.values.shape[2] - picture.has_alpha)
        kinds.append(picture.values.dtype)
        ranges.append(own_range(picture) or depth_range(picture))
        if own_range(picture) is None:
            flat = picture.values[..., : channels[-1]].ravel()
            many = flat.size > _VALUES_PER_IMAGE
            values.append(flat[rng.integers(flat.size, size=_VALUES_PER_IMAGE)] if many else flat)
    stated = Counter(each for each in ranges if each is not None)
    if stated.total() == len(ranges):
        dtype = "uint8" if all(kind.itemsize == 1 for kind in kinds) else "uint16"
        return Scan(_typical(sizes), _channels(channels), dtype, stated.most_common(1)[0][0], "files")
    dtype = "float32" if any(kind.kind == "f" for kind in kinds) else "uint16"
    scale = fitting_range(np.concatenate(values, dtype=np.float64))
    return Scan(_typical(sizes), _channels(channels), dtype, scale, "values")


def _sample(addresses: Sequence[Address], rng: np.random.Generator) -> Iterator[Picture]:
    """Fewer of large images."""
    first = next((found for found in read_pictures(addresses) if not isinstance(found, str)), None)
    if first is None:
        reasons = zip(addresses, read_pictures(addresses[:3]), strict=False)
        raise InputError(
            f"No image can be read: {some(f'{path} {reason}' for (path, _), reason in reasons)}."
        )
    count = int(np.clip(_MOST_PIXELS // (first.values.shape[0] * first.values.shape[1]), 8, MOST_IMAGES))
    drawn = [addresses[row] for row in np.sort(rng.permutation(len(addresses))[:count])]
    files = {path for path, _ in drawn if isinstance(path, str)}
    alike = {path for path in files if (format := format_of(path)) and format.frames_alike}
    drawn = list(dict.fromkeys((path, 0 if path in alike else frame) for path, frame in drawn))
    pictures = (found for found in read_pictures(drawn) if not isinstance(found, str))
    yield next(pictures, first)
    yield from pictures


def _typical(sizes: list[Size]) -> Size:
    """Of the images with about the median shape, the one of median area."""
    aspect = sorted(width / height for height, width in sizes)[len(sizes) // 2]
    alike = [(height, width) for height, width in sizes if abs(width / height / aspect - 1) < 0.05]
    return sorted(alike, key=lambda size: (size[0] * size[1], size))[len(alike) // 2]


def _channels(counts: list[int]) -> int:
    """The most common count. Grey converts to colour without loss, so any colour wins over it."""
    common = Counter(counts).most_common(1)[0][0]
    return 3 if common == 1 and 3 in counts else common
