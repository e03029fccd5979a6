"""Cached images as training reads them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.dataset import Rows

JPEG_QUALITY = 95
PLACE = np.dtype([("part", "i8"), ("offset", "i8"), ("length", "i8")])
"""Where a compressed image lies."""


@dataclass(frozen=True)
class MappedPixels:
    """Raw [N, C, H, W] in one file, which every process maps."""

    path: Path
    shape: tuple[int, int, int, int]
    dtype: str

    def take(self, rows: Rows) -> NDArray[Any]:
        return self._array.take(rows, axis=0)

    @cached_property
    def _array(self) -> NDArray[Any]:
        return np.asarray(np.memmap(self.path, self.dtype, "r", shape=self.shape))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self.shape, self.dtype)


@dataclass(frozen=True)
class CompressedPixels:
    """For sets that do not fit on the disk raw: each image is decompressed when it is taken."""

    folder: Path
    shape: tuple[int, int, int, int]
    dtype: str
    lossy: bool

    def take(self, rows: Rows) -> NDArray[Any]:
        images = np.empty((len(rows), *self.shape[1:]), self.dtype)
        for image, data in zip(images, self.read(rows), strict=True):
            image[...] = self.decompress(data)
        return images

    def read(self, rows: Rows) -> Iterator[bytes]:
        for part, offset, length in self._places[rows].tolist():
            with (self.folder / f"part-{part}").open("rb", buffering=0) as file:
                file.seek(offset)
                yield file.read(length)

    def decompress(self, data: bytes) -> NDArray[Any]:
        import imagecodecs

        if self.lossy:
            return np.atleast_3d(imagecodecs.jpeg8_decode(data)).transpose(2, 0, 1)
        return np.frombuffer(imagecodecs.zstd_decode(data), self.dtype).reshape(self.shape[1:])

    @property
    def stored_bytes(self) -> int:
        return int(self._places["length"].sum())

    @cached_property
    def _places(self) -> NDArray[np.void]:
        return np.fromfile(self.folder / "places", PLACE)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder, self.shape, self.dtype, self.lossy)


def compress(image: NDArray[Any], lossy: bool) -> bytes:
    import imagecodecs

    if lossy:
        values = np.ascontiguousarray(image[0] if len(image) == 1 else image.transpose(1, 2, 0))
        return bytes(imagecodecs.jpeg8_encode(values, level=JPEG_QUALITY, subsampling="444"))
    return bytes(imagecodecs.zstd_encode(image.tobytes()))
