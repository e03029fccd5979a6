"""A folder of packed files, such as tar shards or parquet files, as the files inside them."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from augsearch.data.catalog import Catalog, File, counted, some, split_named
from augsearch.data.dataset import Skipped
from augsearch.data.decode.format import format_of
from augsearch.data.discover import archives, parquet
from augsearch.data.discover.files import list_files
from augsearch.errors import InputError

_SHARD = re.compile(r"(.*[-_.])?[0-9]{2,}(-[0-9a-f]{8,})?\.(tar|tar\.gz|tgz|parquet)", re.IGNORECASE)
_MOST_ILLUSTRATIONS = 5
"""So many pictures beside shards belong to the data set's description."""


def is_shard(folder_name: str) -> bool:
    """Whether a folder stands for a file that was cut off at some size, and so says nothing of its images."""
    return folder_name.lower().endswith(".parquet") or bool(_SHARD.fullmatch(folder_name))


def with_contents(catalog: Catalog, files: list[File]) -> list[File]:
    """Packed files give way to their contents, unless they lie beside images, which may have come out of them."""
    packed = {
        file.path: file
        for file in files
        if file.role != "litter"
        and file.name.lower().endswith((*archives.SUFFIXES, ".parquet", ".h5.gz"))
        and file.size
    }
    if not packed:
        return files
    loose = [file for file in files if file.role != "litter" and format_of(file.path)]
    are_shards = any(_SHARD.fullmatch(Path(path).name) for path in packed)
    if len(loose) > _MOST_ILLUSTRATIONS * are_shards:
        _pass_over(catalog, [file for file in packed.values() if not file.name.lower().endswith(".parquet")])
        return files
    for file in loose:
        file.role, file.passed_over = "sidecar", "is a picture beside the shards"
    _refuse_variants([file.name for file in packed.values()], catalog)
    return [each for file in files for each in (_contents(catalog, file) if file.path in packed else [file])]


def _pass_over(catalog: Catalog, packed: list[File]) -> None:
    for file in packed:
        file.role, file.passed_over = "sidecar", "is an archive beside the images. To read it, give its path"
    if unread := [file for file in packed if is_shard(Path(file.name).name)]:
        catalog.left_out += [Skipped(file.name, "is a shard beside image files") for file in unread]
        catalog.warnings.append(f"Read the image files, and not {counted(len(unread), 'shard')} beside them.")


def _refuse_variants(names: list[str], catalog: Catalog) -> None:
    """A repository may hold one data set several times, in a folder for each size or choice of labels."""
    shards = [name for name in names if name.lower().endswith(".parquet")]
    places = Counter((split_named(name), Path(name).name) for name in shards)
    if any(split and count > 1 for (split, _), count in places.items()):
        folders = sorted({name.rpartition("/")[0] for name in shards})
        raise InputError(f"{catalog.root} holds several data sets: {some(folders)}. Give the path of one.")


def _contents(catalog: Catalog, file: File) -> list[File]:
    path, name = Path(file.path), file.name
    if name.lower().endswith(".h5.gz"):
        folder, prefix = archives.unpacked(path, archives.gunzip), name[: name.rfind("/") + 1]
    elif not name.lower().endswith(".parquet"):
        # train.zip and n01440764.tar stand for folders of those names.
        stem = name if is_shard(path.name) else re.sub(r"(?i)(\.tar)?\.\w+$", "", name)
        folder, prefix = archives.unpacked(path), f"{stem}/"
    elif parquet.image_column(path):
        folder, prefix = archives.unpacked(path, parquet.unpack), f"{name}/"
    else:
        return [file]
    inside, unreadable = list_files(folder, prefix)
    catalog.unreadable += unreadable
    return [replace(file, role="label"), *inside] if prefix.lower().endswith(".parquet/") else inside
