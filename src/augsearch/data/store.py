"""Decoding images into the cache: once, in parallel, and from where an earlier attempt stopped."""

import functools
import hashlib
import json
import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from augsearch.console import progress_bar
from augsearch.data import cache
from augsearch.data.conform import Form, conform
from augsearch.data.dataset import Pixels
from augsearch.data.format import UnreadableError
from augsearch.data.parallel import run_jobs
from augsearch.data.pictures import Address, read_pictures
from augsearch.data.pixels import MappedPixels
from augsearch.errors import InputError

_FILES_PER_JOB = 500
_VALUES_PER_BLOCK = 1_000_000


class Decoded(NamedTuple):
    image: NDArray[Any]
    missing: int = 0
    """Values that were NaN or infinite."""
    problem: str | None = None


Decoder = Callable[[Sequence[Address], Form], Iterator[Decoded]]


class Stored(NamedTuple):
    pixels: Pixels
    records: NDArray[np.void]
    """For each image: `digest`, `mean` and `square` (for each channel), `grey` and `missing`."""
    problems: dict[int, str]
    """Why a row holds no image."""


@dataclass(frozen=True)
class _Job:
    start: int
    addresses: Sequence[Address]


def decode_images(addresses: Sequence[Address], form: Form) -> Iterator[Decoded]:
    for picture in read_pictures(addresses, form.size):
        try:
            if isinstance(picture, str):
                raise UnreadableError(picture)
            yield Decoded(*conform(picture, form))
        except UnreadableError as error:
            yield Decoded(np.zeros(form.shape, form.dtype), problem=str(error))


def store(key: str, addresses: Sequence[Address], form: Form, decoder: Decoder = decode_images) -> Stored:
    """`key` changes when the files or the decoder do."""
    folder = cache.section("pixels") / cache.digest(cache.VERSION, key, form, addresses)
    shape = (len(addresses), *form.shape)
    with cache.locked(folder):
        if not (folder / "problems.json").exists():
            _fill(folder, addresses, form, decoder)
    problems = {int(row): why for row, why in json.loads((folder / "problems.json").read_bytes()).items()}
    return Stored(
        MappedPixels(folder / "pixels", shape, form.dtype),
        np.fromfile(folder / "records", _record(form)),
        problems,
    )


def _fill(folder: Path, addresses: Sequence[Address], form: Form, decoder: Decoder) -> None:
    size = len(addresses) * math.prod(form.shape) * np.dtype(form.dtype).itemsize
    if not (folder / "records").exists() and size > cache.free_bytes():
        raise InputError(
            f"The cache needs {cache.readable_size(size)}. Free some space or {cache.HOW_TO_MOVE}."
        )
    with cache.writing():
        folder.mkdir(exist_ok=True)
        _reserve(folder / "pixels", size)
        _reserve(folder / "records", len(addresses) * _record(form).itemsize)
    problems: dict[int, str] = {}
    jobs, done = _jobs(addresses), 0
    with progress_bar("Decoding", len(addresses)) as show:
        for job, found in zip(
            jobs, run_jobs(functools.partial(_run, folder, form, decoder), jobs), strict=True
        ):
            problems |= found
            done += len(job.addresses)
            show(done)
    (folder / "problems.json").write_text(json.dumps(problems))


def _reserve(path: Path, size: int) -> None:
    with path.open("ab") as file:
        os.posix_fallocate(file.fileno(), 0, size)


def _jobs(addresses: Sequence[Address]) -> list[_Job]:
    step = max(1, min(_FILES_PER_JOB, len(addresses) // 32))
    starts = [0]
    for row in range(1, len(addresses)):
        if row - starts[-1] >= step and addresses[row][0] != addresses[row - 1][0]:
            starts.append(row)
    return [
        _Job(start, addresses[start:end])
        for start, end in zip(starts, [*starts[1:], len(addresses)], strict=True)
    ]


def _record(form: Form) -> np.dtype[np.void]:
    channels = (form.channels,)
    return np.dtype(
        [
            ("digest", "V16"),
            ("mean", "f8", channels),
            ("square", "f8", channels),
            ("grey", "?"),
            ("missing", "i8"),
        ]
    )


def _run(folder: Path, form: Form, decoder: Decoder, job: _Job) -> dict[int, str]:
    problems, block = {}, []
    with (folder / "pixels").open("r+b") as pixels, (folder / "records").open("r+b") as records:
        pixels.seek(job.start * math.prod(form.shape) * np.dtype(form.dtype).itemsize)
        records.seek(job.start * _record(form).itemsize)
        for row, decoded in enumerate(decoder(job.addresses, form), job.start):
            if decoded.problem:
                problems[row] = decoded.problem
            block.append(decoded)
            if (
                len(block) * decoded.image.size >= _VALUES_PER_BLOCK
                or row == job.start + len(job.addresses) - 1
            ):
                images = np.ascontiguousarray(np.stack([each.image for each in block]))
                pixels.write(images.data)
                records.write(_describe(images, [each.missing for each in block], form).tobytes())
                block = []
    return problems


def _describe(images: NDArray[Any], missing: list[int], form: Form) -> NDArray[np.void]:
    records = np.zeros(len(images), _record(form))
    top = 1 if form.dtype == "float32" else np.iinfo(form.dtype).max
    flat = images.reshape(len(images), form.channels, -1).astype(np.float64)
    records["digest"] = [hashlib.sha256(image).digest()[:16] for image in images]
    records["mean"] = flat.mean(axis=2) / top
    records["square"] = np.einsum("ncp,ncp->nc", flat, flat) / flat.shape[2] / top**2
    records["grey"] = (images == images[:, :1]).all(axis=(1, 2, 3))
    records["missing"] = missing
    return records
