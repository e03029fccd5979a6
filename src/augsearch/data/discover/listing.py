"""From a path or a name to a catalog with a row for each image, and a first role for each file."""

import re
from collections.abc import Sequence
from pathlib import Path

from augsearch.data import cache
from augsearch.data.catalog import SPLIT_WORDS, Catalog, File, Item, some
from augsearch.data.dataset import Skipped
from augsearch.data.decode.format import Format, format_of, formats_by_suffix
from augsearch.data.discover import archives, shards
from augsearch.data.discover.array_files import array_words, join_labels
from augsearch.data.discover.files import describe, list_files
from augsearch.data.discover.frames import frames_of, group_by_position, index_files
from augsearch.data.discover.named import NAMED, fetched
from augsearch.errors import InputError
from augsearch.paths import expanded
from augsearch.settings.data import DataSettings
from augsearch.wording import counted

_FOREIGN = (
    ".cr2", ".cr3", ".nef", ".arw", ".dng", ".raf", ".orf", ".rw2", ".czi", ".nd2", ".lif", ".svs", ".ndpi", ".nrrd",
    ".mha", ".mhd", ".exr", ".jxl", ".fits", ".tfrecord", ".arrow",
)  # fmt: skip
_SIDECARS = (
    ".txt", ".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".json", ".jsonl", ".parquet", ".xml", ".yaml", ".yml",
    ".toml", ".cls", ".names", ".labels", ".data", ".meta", ".md", ".rst", ".pdf", ".html", ".doc", ".docx", ".rtf",
    ".bib", ".cff", ".py", ".ipynb", ".sh", ".m", ".log", ".ini", ".cfg", ".cache", ".md5", ".sha256", ".xmp", ".tfw",
    ".jgw", ".pgw", ".prj", ".ovr", ".aae", ".srt", ".bval", ".bvec", ".ome", "readme", "license", "licence",
    "copying", "changes",
)  # fmt: skip


def list_images(data: str | Path, settings: DataSettings) -> Catalog:
    path, name = _locate(data)
    is_archive = archives.is_archive(path)
    path = archives.unpacked(path) if is_archive else path
    catalog = Catalog(name, path if path.is_dir() else path.parent, [], "", is_archive=is_archive)
    files, catalog.unreadable = list_files(path) if path.is_dir() else (_with_companions(path), [])
    catalog.files = {file.path: file for file in shards.with_contents(catalog, files)}
    readable = _with_formats(catalog)
    catalog.signature = cache.digest([(file.path, file.size, file.changed) for file, _ in readable])
    catalog.private = any(format.private for _, format in readable)
    indexes = index_files(
        [file.path for file, format in readable if format.index], catalog.signature, settings
    )
    join_labels(catalog, indexes)
    parts = {part for index in indexes.values() if not isinstance(index, str) for part in index.parts}
    for file, format in readable:
        item = Item(file.name, file.path, changed=file.changed + file.size)
        catalog.items += (
            frames_of(catalog, item, format, indexes[file.path], parts) if format.index else [item]
        )
    group_by_position(catalog, indexes)
    if not catalog.items:
        raise _nothing_found(data, catalog)
    return catalog


def _locate(data: str | Path) -> tuple[Path, str]:
    path = expanded(data).absolute()
    if not str(data) or not path.exists():
        if str(data) in NAMED:
            return fetched(str(data)), str(data)
        raise InputError(
            f"{str(data)!r} does not exist. Give a folder, a file, or one of: {', '.join(NAMED)}."
        )
    if path.is_dir():
        return path.resolve(), path.resolve().name
    return path.parent.resolve() / path.name, path.stem.removesuffix(".tar")


def _with_companions(path: Path) -> list[File]:
    """One file. An HDF5 file of images alone brings the files that describe them."""
    paths = [path]
    if ".h5" in path.suffixes or ".hdf5" in path.suffixes:
        alike = (each for each in path.parent.iterdir() if array_words(each.name) == array_words(path.name))
        paths += sorted(
            each for each in alike if re.search(r"(?<![a-z])(y|labels?|targets?|meta)(?![a-z])", each.name)
        )
    return [describe(each.name, each.as_posix(), each.stat()) for each in dict.fromkeys(paths)]


def _with_formats(catalog: Catalog) -> list[tuple[File, Format]]:
    readable, foreign = [], []
    for file in catalog.files.values():
        if file.role != "unknown" or file.passed_over:
            continue
        if format := format_of(file.path):
            file.role = "image"
            if file.size:
                readable.append((file, format))
            else:
                catalog.unreadable.append(Skipped(file.name, "is empty"))
        elif file.name.lower().endswith(_FOREIGN):
            foreign.append(file)
        elif file.name.lower().endswith(_SIDECARS):
            file.role, file.passed_over = "sidecar", "holds no image, and is not read for labels"
    if foreign:
        _leave_out(catalog, foreign, "has a format that is not read")
        catalog.warnings.append(
            f"Left out {counted(len(foreign), 'file')} of a format that is not read. Convert to TIFF or PNG."
        )
    whole = [file for file, format in readable if format.whole_data_set]
    if whole and len(whole) < len(readable):
        _leave_out(catalog, whole, "is a data set of its own")
        catalog.warnings.append(
            f"Read the image files, and not {counted(len(whole), 'data set')} beside them. To read one, give its path."
        )
        return [(file, format) for file, format in readable if not format.whole_data_set]
    # The parts of one data set differ in a split's name or a number: train_32x32.mat, data_batch_2.
    if len({_kind(file.name, format) for file, format in readable if format.whole_data_set}) > 1:
        names = some(file.name for file in whole)
        raise InputError(f"{catalog.root} holds several data sets: {names}. Give the path of one.")
    return readable


def _leave_out(catalog: Catalog, files: Sequence[File], reason: str) -> None:
    for file in files:
        file.role, file.passed_over = "unknown", reason
        catalog.left_out.append(Skipped(file.name, reason))


def _kind(name: str, format: Format) -> object:
    if format.names:
        return format.decode
    words = array_words(name.rpartition("/")[2])
    return format.decode, *(word for word in words if word.isalpha() and word not in (*SPLIT_WORDS, "extra"))


def _nothing_found(data: str | Path, catalog: Catalog) -> InputError:
    if catalog.unreadable:
        reasons = some(f"{skipped.path} {skipped.reason}" for skipped in catalog.unreadable)
        return InputError(f"No image in {data} can be read: {reasons}.")
    others = [file.name for file in catalog.files.values() if file.role != "litter"]
    found = (
        f"It holds {counted(len(others), 'other file')} ({some(others, 3)})." if others else "It is empty."
    )
    return InputError(
        f"Found no images in {data}. {found} Give a label table with --labels, "
        f"and images as: {' '.join(sorted(formats_by_suffix()))}."
    )
