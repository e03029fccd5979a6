"""Decoding images into the cache: once, in parallel, and from where an earlier attempt stopped."""

import json
import os
import shutil
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from augsearch.console import progress_bar
from augsearch.data import cache
from augsearch.data.cache.pixels import PLACE, CompressedPixels, MappedPixels, compress
from augsearch.data.cache.reuse import Lineage
from augsearch.data.cache.writer import Addresses, Decoder, Job, Writer, decode_images, record_type
from augsearch.data.catalog import Catalog
from augsearch.data.dataset import Pixels
from augsearch.data.decode.resize import Form
from augsearch.data.parallel import run_jobs
from augsearch.errors import InputError

_FILES_PER_JOB = 500
_HEAVY_IMAGES = 10_000
_SECONDS_BETWEEN_SAVES = 5

Finished = dict[str, dict[str, str]]
"""For the first row of each finished job, its rows that hold no image, and why."""


class Stored(NamedTuple):
    pixels: Pixels
    records: NDArray[np.void]
    problems: dict[int, str]
    """Why a row holds no image."""
    lossy: bool


def store(
    signature: str,
    addresses: Addresses,
    form: Form,
    limit_gb: float | None,
    decoder: Decoder = decode_images,
    catalog: Catalog | None = None,
    section: str = "pixels",
) -> Stored:
    """`signature` changes when the files or the decoder do. With the `catalog` of the addresses, earlier
    copies are reused.
    """
    raw = cache.section(section) / cache.digest(cache.VERSION, signature, form, addresses)
    packed = raw.with_name(f"{raw.name}-compressed")
    jobs = _jobs(addresses)
    with cache.locked(raw):
        size = len(addresses) * form.bytes
        if limit_gb is not None and size > limit_gb * 1e9:
            compressed = True
        else:
            compressed = not (raw / "records").exists() and (packed.exists() or size > cache.free_bytes())
        lossy = compressed and decoder is decode_images and form.dtype == "uint8" and form.channels in (1, 3)
        writer = Writer(packed if compressed else raw, form, decoder, compressed, lossy)
        if not (writer.folder / "records").exists():
            _reserve(writer, addresses)
        lineage = Lineage(catalog, writer) if catalog and not compressed else None
        finished = _fill(writer, jobs, lineage)
        if lineage:
            lineage.record_use()
    shape = (len(addresses), *form.shape)
    return Stored(
        CompressedPixels(packed, shape, form.dtype, lossy)
        if compressed
        else MappedPixels(raw / "pixels", shape, form.dtype),
        np.fromfile(writer.folder / "records", record_type(form)),
        {int(row): reason for problems in finished.values() for row, reason in problems.items()},
        lossy,
    )


def _jobs(addresses: Addresses) -> list[Job]:
    """A file's frames stay in one job: most formats can only be read from their start."""
    step = max(1, min(_FILES_PER_JOB, len(addresses) // 32))
    starts = [0]
    for row in range(1, len(addresses)):
        if row - starts[-1] >= step and addresses[row][0] != addresses[row - 1][0]:
            starts.append(row)
    return [Job(start, addresses[start:end]) for start, end in zip(starts, [*starts[1:], None], strict=True)]


def _reserve(writer: Writer, addresses: Addresses) -> None:
    count = len(addresses)
    if writer.compressed:
        _check_room_for_compressed(writer, addresses)
    sizes = {"places": PLACE.itemsize} if writer.compressed else {"pixels": writer.form.bytes}
    sizes["records.partial"] = record_type(writer.form).itemsize
    with cache.writing():
        writer.folder.mkdir(exist_ok=True)
        try:
            for name, row_bytes in sizes.items():
                # Where the file system cannot reserve, as on NFS 3, glibc does so by reading and writing.
                with (writer.folder / name).open("w+b") as file:
                    file.truncate(count * row_bytes)
                    if hasattr(os, "posix_fallocate"):
                        os.posix_fallocate(file.fileno(), 0, count * row_bytes)
        except OSError:
            shutil.rmtree(writer.folder, ignore_errors=True)
            raise
        (writer.folder / "records.partial").replace(writer.folder / "records")


def _check_room_for_compressed(writer: Writer, addresses: Addresses) -> None:
    # One frame from each of a few files, since reaching a video's later frames means decoding it all.
    firsts = list({path: (path, frame) for path, frame in reversed(addresses)}.values())
    sample = firsts[:: max(1, len(firsts) // 16)]
    sizes = [len(compress(each.image, writer.lossy)) for each in writer.decoder(sample, writer.form)]
    needed, free = 1.2 * float(np.mean(sizes)) * len(addresses), cache.free_bytes()
    if needed > free:
        raise InputError(
            f"Caching {len(addresses):,} images takes about "
            f"{cache.readable_size(needed)} even compressed, and {cache.cache_folder()} has "
            f"{cache.readable_size(free)} to spare. Lower the size, use --set sample=N, run "
            f"`augsearch cache --clear`, or {cache.HOW_TO_MOVE}."
        )


def _fill(writer: Writer, jobs: Sequence[Job], lineage: Lineage | None) -> Finished:
    path = writer.folder / "finished.json"
    finished: Finished = json.loads(path.read_bytes()) if path.exists() else {}
    left = [job for job in jobs if str(job.start) not in finished]
    if not left:
        return finished
    if lineage:
        with cache.writing():
            finished |= {str(job.start): {} for job in lineage.take_over(left)}
        left = [job for job in left if str(job.start) not in finished]
    total, to_do = (sum(len(job.addresses) for job in some) for some in (jobs, left))
    done, saved = total - to_do, time.monotonic()
    unsaved: list[int] = []
    try:
        with progress_bar("Decoding", total, done) as show:
            for problems, job in zip(run_jobs(writer, left, heavy=to_do > _HEAVY_IMAGES), left, strict=True):
                finished[str(job.start)] = {str(row): reason for row, reason in problems.items()}
                unsaved.append(job.start)
                done += len(job.addresses)
                show(done)
                if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                    _save(writer, finished, unsaved)
                    saved = time.monotonic()
    finally:
        _save(writer, finished, unsaved)
    return finished


def _save(writer: Writer, finished: Finished, unsaved: list[int]) -> None:
    """The pixels reach the disk before the note that says they are there."""
    parts = ["places", *(f"part-{start}" for start in unsaved)] if writer.compressed else ["pixels"]
    with cache.writing():
        for name in ("records", *parts):
            with (writer.folder / name).open("r+b") as file:
                os.fsync(file.fileno())
        cache.write_json(writer.folder / "finished.json", finished)
    unsaved.clear()
