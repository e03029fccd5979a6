"""Parquet files as Hugging Face writes them: encoded images in one column, and what is known of each in the others."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from augsearch.console import progress_bar
from augsearch.data.catalog import without_suffix
from augsearch.data.decode.format import UnreadableError, check_unpacked_size, reading, require_extra
from augsearch.data.discover.archives import size_guard
from augsearch.data.discover.tables.cells import Table
from augsearch.data.discover.tables.records import from_columns
from augsearch.errors import InputError

FILE_COLUMN = "file in the shard"
_MASK_COLUMN = re.compile("mask|label|annotation|segm|gt|truth", re.IGNORECASE)
_IMAGE_COLUMN = re.compile("image|img|pixel_values|jpg|jpeg|png|webp", re.IGNORECASE)
_SUFFIXES = {b"\xff\xd8": ".jpg", b"II": ".tif", b"MM": ".tif"}
"""By a file's first bytes. The reader of PNG files knows every other container by its content."""
_ROWS_AT_ONCE = 64


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    require_extra("pyarrow", "parquet", str(path))
    from pyarrow.parquet import ParquetFile

    try:
        with reading(path), ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_unpacked_size(path, sum(group.total_byte_size for group in groups), file.metadata.num_rows)
            yield file
    except UnreadableError as error:
        raise InputError(f"{path} {error}. If it is damaged or cut off, copy it again.") from None


def _picture_columns(file: Any) -> list[str]:
    """Those of bytes, or of Hugging Face's pairs of bytes and a path."""
    kinds = ((field.name, str(field.type)) for field in file.schema_arrow)
    return [name for name, kind in kinds if re.fullmatch(r"(large_)?binary|struct<[^<]*\bbytes: [^<]*", kind)]


def _image_and_mask(file: Any) -> tuple[str | None, str | None]:
    columns = _picture_columns(file)
    masks = [name for name in columns if _MASK_COLUMN.search(name)] if len(columns) > 1 else []
    images = sorted(
        (name for name in columns if name not in masks), key=lambda name: not _IMAGE_COLUMN.match(name)
    )
    # Beside the classes there may be a mask of instances.
    masks.sort(key=lambda name: "inst" in name.lower())
    return next(iter(images), None), next(iter(masks), None)


def image_column(path: Path) -> str | None:
    with _open(path) as file:
        return _image_and_mask(file)[0]


def unread_pictures(path: Path) -> list[str]:
    """The columns that may be the masks, if none is named so."""
    with _open(path) as file:
        image, mask = _image_and_mask(file)
        return [] if mask else [column for column in _picture_columns(file) if column != image]


def _own_names(file: Any, column: str) -> list[str] | None:
    """The names that the images had as files, which may show their groups. None unless each has its own."""
    if "path: " not in str(file.schema_arrow.field(column).type):
        return None
    cells = file.read([f"{column}.path"], use_threads=False).column(0).to_pylist()
    names = [without_suffix(re.split(r"[/\\]", (cell or {}).get("path") or "")[-1]) for cell in cells]
    are_plain = all(re.fullmatch(r"\w[\w .()-]{0,100}", name, re.ASCII) for name in names)
    return names if are_plain and len({name.lower() for name in names}) == len(names) else None


def _names(file: Any, column: str) -> list[str]:
    return _own_names(file, column) or [f"{row:09}" for row in range(file.metadata.num_rows)]


def has_own_names(path: Path) -> bool:
    with _open(path) as file:
        return _own_names(file, _image_and_mask(file)[0] or "") is not None


def unpack(path: Path, folder: Path) -> None:
    """Into `images` and `masks`. A cell without bytes gives an empty file, which is then listed."""
    guard, size, row = size_guard(path), 0, 0
    with _open(path) as file, progress_bar(f"Unpacking {path.name}", file.metadata.num_rows) as show:
        image, mask = _image_and_mask(file)
        names = _names(file, image or "")
        homes = {column: folder / home for column, home in ((image, "images"), (mask, "masks")) if column}
        for home in homes.values():
            home.mkdir()
        for batch in file.iter_batches(_ROWS_AT_ONCE, columns=list(homes), use_threads=False):
            for cells in batch.to_pylist():
                for column, cell in cells.items():
                    content = (cell.get("bytes") if isinstance(cell, dict) else cell) or b""
                    guard(size := size + len(content), row)
                    if content or column == image:
                        (homes[column] / (names[row] + _SUFFIXES.get(content[:2], ".png"))).write_bytes(
                            content
                        )
                row += 1
            show(row)


def read_table(path: Path) -> Table:
    """All but the pictures. If there are some, `FILE_COLUMN` names the files that they are unpacked to."""
    with _open(path) as file:
        features = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}")).get("info", {})
        names = {column: _class_names(kind) for column, kind in features.get("features", {}).items()}
        others = [
            field.name
            for field in file.schema_arrow
            if "binary" not in str(field.type)
            and not re.match(r"\w*list<\w+: (\w*list|float|double)", str(field.type))
        ]
        columns = file.read(others, use_threads=False).to_pydict()
        if image := _image_and_mask(file)[0]:
            columns = {FILE_COLUMN: [f"images/{name}.png" for name in _names(file, image)]} | columns
        return from_columns(path, list(range(1, file.metadata.num_rows + 1)), columns, names, is_typed=True)


def _class_names(feature: Any) -> list[str]:
    """Of the first ClassLabel in a feature, which may be a list of them or describe an image's objects."""
    if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
        return list(map(str, feature.get("names", ())))
    inside = feature.values() if isinstance(feature, dict) else feature if isinstance(feature, list) else ()
    return next(filter(None, map(_class_names, inside)), [])
