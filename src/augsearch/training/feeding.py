"""How cached images reach the device: kept there if they fit, and otherwise read a batch ahead."""

import functools
import math
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np
import torch
from loky import cpu_count
from numpy.typing import NDArray
from torch import Tensor

from augsearch.augment.transfer import upload
from augsearch.data.dataset import Pixels, Rows

# Several trials may share the GPU, and each keeps its own copy.
_SHARE_OF_FREE_MEMORY = 1 / 8
_VALUES_UPLOADED_AT_ONCE = 2**26
_MOST_THREADS = 16


class Feed(Protocol):
    def take(self, rows: Rows, coming: Rows | None = None) -> Tensor:
        """[B, C, H, W] on the device. `coming` are the rows that will probably be asked for next."""


def feed_for(pixels: Pixels, device: torch.device) -> Feed:
    if device.type == "cpu":
        return Direct(pixels)
    return _feed_on_accelerator(pixels, device)


# Remembered, so that a worker's later trials find images and masks in place.
@functools.lru_cache(maxsize=2)
def _feed_on_accelerator(pixels: Pixels, device: torch.device) -> Feed:
    if device.type == "cuda":
        size = len_in_bytes(pixels)
        if size <= _SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]:
            return Resident(pixels, device)
    return Streamed(pixels, device)


def release_feeds() -> None:
    _feed_on_accelerator.cache_clear()


def len_in_bytes(pixels: Pixels) -> int:
    return pixels.shape[0] * pixels.take(np.arange(1)).nbytes


class Direct:
    def __init__(self, pixels: Pixels) -> None:
        self._pixels = pixels

    def take(self, rows: Rows, coming: Rows | None = None) -> Tensor:
        return torch.from_numpy(self._pixels.take(rows))


class Threaded:
    """One thread cannot decode a compressed cache as fast as an accelerator trains. The decoders release the GIL."""

    def __init__(self, pixels: Pixels) -> None:
        self._pixels, self._threads = pixels, min(cpu_count(), _MOST_THREADS)
        self._pool, self._example = ThreadPoolExecutor(self._threads), pixels.take(np.arange(1))

    def take(self, rows: Rows, coming: Rows | None = None) -> Tensor:
        """Each thread also copies its part into the batch, which would otherwise hold all of them up."""
        batch = np.empty((len(rows), *self._example.shape[1:]), self._example.dtype)

        def fill(part: NDArray[Any], own: Rows) -> None:
            part[:] = self._pixels.take(own)

        list(self._pool.map(fill, np.array_split(batch, self._threads), np.array_split(rows, self._threads)))
        return torch.from_numpy(batch)


class Resident:
    """Held as bytes, since CUDA cannot index every type."""

    def __init__(self, pixels: Pixels, device: torch.device) -> None:
        count = pixels.shape[0]
        first = torch.from_numpy(pixels.take(np.arange(1)))
        self._dtype = first.dtype
        self._bytes = first.view(torch.uint8).to(device).repeat(count, 1, 1, 1)
        source, at_once = Threaded(pixels), math.ceil(_VALUES_UPLOADED_AT_ONCE / first.numel())
        for start in range(0, count, at_once):
            images = source.take(np.arange(start, min(start + at_once, count)))
            self._bytes[start : start + at_once] = images.view(torch.uint8)

    def take(self, rows: Rows, coming: Rows | None = None) -> Tensor:
        index = upload(torch.from_numpy(rows), self._bytes.device)
        return self._bytes.index_select(0, index).view(self._dtype)


class Streamed:
    def __init__(self, pixels: Pixels, device: torch.device) -> None:
        self._source, self._device = Threaded(pixels), device
        self._reader = ThreadPoolExecutor(1)
        self._ahead: tuple[Rows, Future[Tensor]] | None = None

    def take(self, rows: Rows, coming: Rows | None = None) -> Tensor:
        ahead = self._ahead
        images = ahead[1].result() if ahead and np.array_equal(ahead[0], rows) else self._read(rows)
        self._ahead = None if coming is None else (coming, self._reader.submit(self._read, coming))
        return upload(images, self._device)

    def _read(self, rows: Rows) -> Tensor:
        images = self._source.take(rows)
        if self._device.type != "cuda":
            return images
        # A new thread would otherwise pin through the first GPU, and leave a context on it.
        with torch.cuda.device(self._device):
            return images.pin_memory()
