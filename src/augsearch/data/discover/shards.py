"""A folder of packed files, such as tar shards or parquet files, as the files inside them."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from augsearch.data.catalog import Catalog, File, some, split_named
from augsearch.data.dataset import Skipped
from augsearch.data.decode.format import format_of
from augsearch.data.discover import archives, parquet
from augsearch.data.discover.files import list_files
from augsearch.errors import InputError
from augsearch.wording import counted

_SHARD = re.compile(
    r"(?!(class|label|category)[-_.])(.*[-_.]|shard|part|chunk|batch|data|images|train|val|test|)[0-9]+"
    r"(-[0-9a-f]{8,})?\.(tar|tar\.gz|tgz|zip|parquet)",
    re.IGNORECASE,
)
_MOST_ILLUSTRATIONS = 5
"""So many pictures beside shards belong to the data set's description."""


def is_shard(folder_name: str) -> bool:
    """Whether a folder stands for a file that was cut off at some size, and so says nothing of its images."""
    return folder_name.lower().endswith(".parquet") or bool(_SHARD.fullmatch(folder_name))


def with_contents(catalog: Catalog, files: list[File]) -> list[File]:
    """Packed files give way to their contents, unless they lie beside images, which may have come out of them."""
    paths = {file.path for file in files}
    usable = [file for file in files if file.role != "litter" and file.size]
    packed = [file for file in usable if file.name.lower().endswith((*archives.SUFFIXES, ".parquet"))]
    loose = [(file, format) for file in usable if (format := format_of(file.path))] if packed else []
    are_pictures = len(loose) <= _MOST_ILLUSTRATIONS and not any(format.index for _, format in loose)
    if are_pictures:
        packed = [file for file in packed if not _is_parquet(file) or parquet.image_column(Path(file.path))]
    if loose and not (are_pictures and any(is_shard(Path(file.name).name) for file in packed)):
        _pass_over(catalog, [file for file in packed if not _is_parquet(file)])
        packed = []
    for file, _ in loose if packed else ():
        file.role, file.passed_over = "sidecar", "is a picture beside the shards"
    _refuse_variants([file.name for file in packed if _is_parquet(file)], catalog)
    gzipped = [file for file in usable if file.name.lower().endswith(".h5.gz")]
    _pass_over(catalog, [file for file in gzipped if file.path[:-3] in paths])
    opened = {file.path for file in (*packed, *gzipped) if not file.passed_over}
    return [each for file in files for each in (_contents(catalog, file) if file.path in opened else [file])]


def _is_parquet(file: File) -> bool:
    return file.name.lower().endswith(".parquet")


def _pass_over(catalog: Catalog, packed: list[File]) -> None:
    for file in packed:
        file.role, file.passed_over = "sidecar", "is an archive beside the images. To read it, give its path"
    if unread := [file for file in packed if is_shard(Path(file.name).name)]:
        catalog.left_out += [Skipped(file.name, "is a shard beside image files") for file in unread]
        catalog.warnings.append(f"Read the image files, and not {counted(len(unread), 'shard')} beside them.")


def _refuse_variants(shards: list[str], catalog: Catalog) -> None:
    """A repository may hold one data set several times, in a folder for each size or choice of labels."""
    places = Counter((split_named(name), Path(name).name) for name in shards)
    if any(split and count > 1 for (split, _), count in places.items()):
        folders = sorted({name.rpartition("/")[0] for name in shards})
        raise InputError(f"{catalog.root} holds several data sets: {some(folders)}. Give the path of one.")


def _contents(catalog: Catalog, file: File) -> list[File]:
    path, name = Path(file.path), file.name
    if name.lower().endswith(".h5.gz"):
        folder, prefix = archives.unpacked(path, archives.gunzip), name[: name.rfind("/") + 1]
    elif not _is_parquet(file):
        # train.zip and n01440764.tar stand for folders of those names.
        stem = name if is_shard(path.name) else re.sub(r"(?i)(\.tar)?\.\w+$", "", name)
        folder, prefix = archives.unpacked(path), f"{stem}/"
    else:
        folder, prefix = archives.unpacked(path, parquet.unpack), f"{name}/"
    inside, unreadable = list_files(folder, prefix)
    catalog.unreadable += unreadable
    return [replace(file, role="label"), *inside] if _is_parquet(file) else inside
