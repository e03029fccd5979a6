"""NumPy archives with keys such as `train_images` and `train_labels` (MedMNIST), `x_train`, or `images`."""

import math
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import Split, some, split_named
from augsearch.data.decode.arrays import (
    SPLIT_ORDER,
    as_labels,
    as_picture,
    column_names,
    group_names,
    key_role,
    unread_masks,
)
from augsearch.data.decode.format import Contents, Format, Frame, Picture, check_size, check_unpacked_size
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]


def read_header(stream: IO[bytes], where: str) -> Header:
    newer = np.lib.format.read_magic(stream) > (1, 0)
    read = np.lib.format.read_array_header_2_0 if newer else np.lib.format.read_array_header_1_0
    header = Header(*read(stream))
    if header.dtype.hasobject:
        raise InputError(f"{where} holds pickled objects, which are never loaded. Save numbers or strings.")
    return header


def count_images(stream: IO[bytes], stored_bytes: int, where: str) -> int:
    shape, _, dtype = read_header(stream, where)
    if len(shape) not in (3, 4) or dtype.kind not in "buif":
        raise InputError(f"{where} is {dtype} {shape}. Images are numbers, as [N, H, W] or [N, H, W, C].")
    check_size(where, *sorted(shape[1:], reverse=True))
    if math.prod(shape) * dtype.itemsize > stored_bytes:
        raise InputError(f"{where} claims the shape {shape}, but is cut off. Copy or save it again.")
    return shape[0]


def read_images(stream: IO[bytes], numbers: Sequence[int], where: str) -> Iterator[Picture]:
    """One at a time, since a stack can be larger than memory."""
    shape, fortran_order, dtype = read_header(stream, where)
    if fortran_order:
        stack = np.frombuffer(stream.read(), dtype).reshape(shape, order="F")
        yield from (as_picture(stack[number]) for number in numbers)
        return
    start, length = stream.tell(), math.prod(shape[1:]) * dtype.itemsize
    for number in numbers:
        stream.seek(start + number * length)
        yield as_picture(np.frombuffer(stream.read(length), dtype).reshape(shape[1:]))


def _members(archive: zipfile.ZipFile) -> dict[tuple[str, Split | None], str]:
    members: dict[tuple[str, Split | None], str] = {}
    for member in archive.namelist():
        key = member.removesuffix(".npy")
        if role := key_role(key):
            members.setdefault((role, split_named(key)), member)
    return members


def _array(archive: zipfile.ZipFile, member: str, length: int | None = None) -> NDArray[Any]:
    where = f"{archive.filename}: {member.removesuffix('.npy')}"
    with archive.open(member) as stream:
        shape = read_header(stream, where).shape
        if length is not None and shape[:1] != (length,):
            raise InputError(
                f"{where} has the shape {shape}, but there are {length:,} images. Give one each."
            )
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)


def index(path: str, settings: DataSettings) -> Contents:
    with zipfile.ZipFile(path) as archive:
        check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
        members = _members(archive)
        if not any(role == "images" for role, _ in members):
            keys = some((name.removesuffix(".npy") for name in archive.namelist()), 10)
            raise InputError(f"{path} has the keys {keys}. Name the images `images` or `train_images`.")
        named = members.get(("class_names", None))
        class_names = _array(archive, named).astype(str).ravel().tolist() if named else []
        frames: list[Frame] = []
        for split in SPLIT_ORDER:
            if images := members.get(("images", split)):
                with archive.open(images) as stream:
                    count = count_images(stream, archive.getinfo(images).file_size, f"{path}: {images[:-4]}")
                labels: Sequence[Any] = [None] * count
                groups: Sequence[str | None] = [None] * count
                if member := members.get(("labels", split)):
                    values = _array(archive, member, count)
                    labels = as_labels(values, class_names, f"{path}: {member[:-4]}")
                    class_names = list(column_names(values, class_names))
                if member := members.get(("groups", split)):
                    groups = group_names(_array(archive, member, count), split)
                first = len(frames)
                frames += [Frame(first + n, None, groups[n], split, labels[n]) for n in range(count)]
        return Contents(frames, class_names, unread_masks(archive.namelist()))


def decode(path: str, frames: Sequence[int | None], size: Size | None) -> Iterator[Picture]:
    with zipfile.ZipFile(path) as archive:
        members, first = _members(archive), 0
        for split in SPLIT_ORDER:
            if images := members.get(("images", split)):
                with archive.open(images) as stream:
                    count = read_header(stream, path).shape[0]
                if numbers := [n - first for n in frames if n is not None and first <= n < first + count]:
                    with archive.open(images) as stream:
                        yield from read_images(stream, numbers, path)
                first += count


FORMAT = Format((".npz",), decode, index, whole_data_set=True)
