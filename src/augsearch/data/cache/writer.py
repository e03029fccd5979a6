"""One worker's share of filling the cache: decode some images, and write them with what is known of each."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from augsearch.data import cache
from augsearch.data.cache.pixels import PLACE, compress
from augsearch.data.catalog import Address
from augsearch.data.decode.format import UnreadableError
from augsearch.data.decode.pictures import read_pictures
from augsearch.data.decode.resize import Form, resize
from augsearch.data.letterbox import centred
from augsearch.sizes import Size

_VALUES_PER_BLOCK = 200_000
# Video and lossy compression leave the channels of a grey picture a few levels apart.
_FAINT_TINT = 3.5 / 255


class Decoded(NamedTuple):
    image: NDArray[Any]
    stored_size: Size = (0, 0)
    missing: int = 0
    clipped: float = 0
    problem: str | None = None
    content_size: Size | None = None
    """Without the padding, if there may be any."""


Addresses = Sequence[tuple[Any, int | None]]
"""Of images or of masks: whatever their decoder reads, and a frame in it."""
Decoder = Callable[[Addresses, Form], Iterator[Decoded]]


class Job(NamedTuple):
    start: int
    addresses: Addresses


def decode_images(addresses: Sequence[Address], form: Form) -> Iterator[Decoded]:
    for picture in read_pictures(addresses, form.size):
        try:
            if isinstance(picture, str):
                raise UnreadableError(picture)
            image, content_size, missing, clipped = resize(picture, form)
            stored_size = picture.stored_size or picture.values.shape[:2]
            yield Decoded(image, stored_size, missing, clipped, content_size=content_size)
        except UnreadableError as error:
            yield Decoded(np.zeros(form.shape, form.dtype), problem=str(error))


def record_type(form: Form) -> np.dtype[np.void]:
    """What is kept of each image. `mean` and `square` are its channels' first two moments, from 0 to 1,
    without the padding.
    """
    channels = (form.channels,)
    moments = [("mean", "f8", channels), ("square", "f8", channels)]
    losses = [("missing", "i8"), ("clipped", "f4")]
    sizes = [("stored_size", "i4", (2,)), ("content_size", "i4", (2,))]
    return np.dtype([("digest", "V16"), *moments, ("grey", "?"), *losses, *sizes])


@dataclass(frozen=True)
class Writer:
    """Writes to files and not through a map, where a full disk would be a SIGBUS."""

    folder: Path
    form: Form
    decoder: Decoder
    compressed: bool
    lossy: bool

    def __call__(self, job: Job) -> dict[int, str]:
        """Returns why some rows hold no image."""
        problems: dict[int, str] = {}
        with cache.writing(), ExitStack() as stack:

            def open_at(name: str, row_bytes: int) -> Any:
                file = stack.enter_context((self.folder / name).open("r+b"))
                file.seek(job.start * row_bytes)
                return file

            records = open_at("records", record_type(self.form).itemsize)
            if self.compressed:
                places = open_at("places", PLACE.itemsize)
                pixels = stack.enter_context((self.folder / f"part-{job.start}").open("wb"))
            else:
                pixels = open_at("pixels", self.form.bytes)
            for first, block in self._blocks(job):
                problems |= {row: each.problem for row, each in enumerate(block, first) if each.problem}
                images = np.ascontiguousarray(np.stack([each.image for each in block]))
                contents: Any = (
                    [compress(image, self.lossy) for image in images] if self.compressed else images
                )
                if self.compressed:
                    for data in contents:
                        places.write(np.array((job.start, pixels.tell(), len(data)), PLACE).tobytes())
                        pixels.write(data)
                else:
                    pixels.write(images.data)
                records.write(self._describe(block, images, contents if self.lossy else images).tobytes())
        return problems

    def _blocks(self, job: Job) -> Iterator[tuple[int, list[Decoded]]]:
        """Small images are handled many at a time, where NumPy's cost for each call would dominate."""
        first, block = job.start, []
        for decoded in self.decoder(job.addresses, self.form):
            block.append(decoded)
            if len(block) * decoded.image.size >= _VALUES_PER_BLOCK:
                yield first, block
                first, block = first + len(block), []
        if block:
            yield first, block

    def _describe(self, block: list[Decoded], images: NDArray[Any], contents: Any) -> NDArray[np.void]:
        records = np.zeros(len(images), record_type(self.form))
        records["digest"] = [hashlib.sha256(content).digest()[:16] for content in contents]
        rows_of, white = defaultdict(list), self.form.white
        for row, each in enumerate(block):
            rows_of[each.content_size or self.form.size].append(row)
        for size, rows in rows_of.items():
            inside = images[rows][..., *centred(size, self.form.size)]
            flat = inside.reshape(len(rows), self.form.channels, -1).astype(np.float64)
            records["content_size"][rows] = size
            records["mean"][rows] = flat.mean(axis=2) / white
            records["square"][rows] = np.einsum("ncp,ncp->nc", flat, flat) / flat.shape[2] / white**2
            records["grey"][rows] = np.ptp(inside, axis=1).max(axis=(1, 2)) <= _FAINT_TINT * white
        records["clipped"] = [each.clipped for each in block]
        records["missing"] = [each.missing for each in block]
        records["stored_size"] = [each.stored_size for each in block]
        return records
