"""Tables whose cells have types, as in JSON and parquet. A list is a list of labels, and needs no guessing."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from augsearch.data.catalog import Label, Tags
from augsearch.data.decode.arrays import as_tags
from augsearch.data.discover.tables.cells import Table, check_table_size, check_width, read_text
from augsearch.data.discover.tables.columns import is_label_name
from augsearch.data.discover.tables.tags import are_flags
from augsearch.errors import InputError

_OBJECT_KEYS = ("category", "categories", "label", "labels", "category_id", "class", "name")
"""Where a detection set's `objects` has their classes."""
_CREATE_ML = "annotations"
"""The column of its objects."""


def read_json_table(path: Path) -> Table:
    """An object in each line, or a list of them."""
    text = read_text(check_table_size(path))
    is_list = text.lstrip().startswith("[")
    records: dict[int, Any] = {}
    for line, row in enumerate(
        [text] if is_list else text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1
    ):
        try:
            records |= {line: json.loads(row)} if row.strip() else {}
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}, line {getattr(error, 'lineno', 1) if is_list else line}, is not valid JSON "
                f"({getattr(error, 'msg', error)}). Give an object for each image, each in a line of its own."
            ) from None
    records = dict(enumerate(records[1], 1)) if is_list else records
    if not records or not all(isinstance(record, dict) for record in records.values()):
        raise InputError(
            f'{path} is not a table. Give a line such as {{"file_name": "a.png", "label": "cat"}} for each image.'
        )
    names = dict.fromkeys(key for record in records.values() for key in record)
    check_width(path, len(names))
    columns = {name: [record.get(name) for record in records.values()] for name in names}
    return from_columns(path, list(records), columns, {}, is_typed=False)


def from_columns(
    path: Path,
    lines: list[int],
    columns: Mapping[str, list[Any]],
    class_names: Mapping[str, Sequence[str]],
    *,
    is_typed: bool,
) -> Table:
    """`class_names` are by column. In a typed table, the text in a column of labels stays as it is."""
    cells, declared = {}, {}
    for name, values in columns.items():
        values, names = [_classes_of_objects(value) for value in values], class_names.get(name, ())
        filled = [value for value in values if value is not None]
        if any(isinstance(value, list) for value in filled):
            if _are_lists_of_classes(filled) and (names or is_label_name(name) or name == _CREATE_ML):
                declared[name] = _tags(values, names, f"{path}: {name}")
        elif names or (is_typed and is_label_name(name) and all(isinstance(value, str) for value in filled)):
            declared[name] = [_class(value, names, f"{path}: {name}") for value in values]
        if name in declared:
            cells[name] = ["" if label is None else f"[{label}]" for label in declared[name]]
        elif not any(isinstance(value, list | dict) for value in filled):
            cells[name] = ["" if value is None else str(value).strip() for value in values]
    return Table(path, lines, cells, declared)


def _classes_of_objects(value: Any) -> Any:
    """From an object of lists, or a list of objects. Any other value stays as it is."""
    if isinstance(value, dict):
        return next((value[key] for key in _OBJECT_KEYS if isinstance(value.get(key), list)), value)
    if isinstance(value, list) and all(isinstance(each, dict) for each in value):
        return [next((each[key] for key in _OBJECT_KEYS if key in each), None) for each in value]
    return value


def _are_lists_of_classes(values: list[Any]) -> bool:
    entries = (each for value in values for each in (value if isinstance(value, list) else [value]))
    return all(isinstance(each, str | int) or each in (0, 1) for each in entries)


def _class(value: Any, names: Sequence[str], where: str) -> str | None:
    """Hugging Face marks an unknown class with -1."""
    if value in (None, "", -1):
        return None
    if not names or isinstance(value, str):
        return str(value)
    if not isinstance(value, int) or not 0 <= value < len(names):
        raise InputError(f"{where} holds class {value}, but {len(names)} are named.")
    return names[value]


def _tags(values: list[Any], names: Sequence[str], where: str) -> list[Label | None]:
    lists = [value if value is None or isinstance(value, list) else [value] for value in values]
    filled = [each for each in lists if each is not None]
    if not names and "object" not in where.rpartition(": ")[2] and are_flags(filled):
        numbers = list(map(str, range(len(filled[0]))))
        return [None if each is None else as_tags(np.array(each), numbers) for each in lists]
    return [
        None if each is None else Tags.of(filter(None, (_class(value, names, where) for value in each)))
        for each in lists
    ]
