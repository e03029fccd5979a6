"""Cached pixels in Ray's object store, where the workers of a node share one copy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

from augsearch.data.cache.pixels import CompressedPixels
from augsearch.data.dataset import Pixels, Rows
from augsearch.errors import InputError
from augsearch.training.feeding import len_in_bytes

_BLOCK_BYTES = 2**26
# Jobs and checkpoints pass through the store too.
_SHARE_OF_STORE = 0.8


@dataclass(frozen=True)
class StoredPixels:
    name: str
    """By which a worker knows them again in its next trial."""
    shape: tuple[int, int, int, int]
    rows_in_block: int
    blocks: tuple[Any, ...] = field(compare=False)
    """Each is a list of images: arrays, or bytes as arrays for `decompress`. Until `on_node`, Ray's reference to it."""
    decompress: Callable[[bytes], NDArray[Any]] | None = field(compare=False)

    def hollow(self) -> "StoredPixels":
        """To send beside its blocks, since Ray fails if a task gets a reference both alone and inside an object."""
        return replace(self, blocks=(None,) * len(self.blocks))

    def on_node(self, arrived: Iterator[Any]) -> "StoredPixels":
        """With the next of the blocks that Ray has brought in place of its references."""
        return replace(self, blocks=tuple(next(arrived) for _ in self.blocks))

    def take(self, rows: Rows) -> NDArray[Any]:
        places = zip(*np.divmod(rows, self.rows_in_block), strict=True)
        images = (self.blocks[block][row] for block, row in places)
        if self.decompress is not None:
            images = (self.decompress(image.tobytes()) for image in images)
        return np.ascontiguousarray(np.stack(list(images)))


def store(pixels: Pixels, room: float) -> StoredPixels:
    """A compressed cache stays compressed. `room` is the size of the smallest store that must hold it."""
    count = pixels.shape[0]
    packed = pixels if isinstance(pixels, CompressedPixels) else None
    size = len_in_bytes(pixels) if packed is None else packed.stored_bytes
    if size > _SHARE_OF_STORE * room:
        raise InputError(
            f"The images take {size / 1e9:.2f} GB, and a node's object store holds {room / 1e9:.2f} GB, of which "
            f"they may fill {_SHARE_OF_STORE:.0%}. Lower size or sample, or raise Ray's --object-store-memory."
        )
    rows_in_block = max(1, _BLOCK_BYTES * count // size)

    def block(start: int) -> object:
        rows = np.arange(start, min(start + rows_in_block, count))
        return (
            pixels.take(rows) if packed is None else [np.frombuffer(b, np.uint8) for b in packed.read(rows)]
        )

    try:
        references = tuple(ray.put(block(start)) for start in range(0, count, rows_in_block))
    except (ray.exceptions.ObjectStoreFullError, ray.exceptions.OutOfDiskError):
        raise InputError(
            f"Ray's object store on this node has no room left for the images ({size / 1e9:.2f} GB), nor has the "
            "disk that it spills to. Free some space, or lower size or sample."
        ) from None
    decompress = None if packed is None else packed.decompress
    return StoredPixels(references[0].hex(), pixels.shape, rows_in_block, references, decompress)
