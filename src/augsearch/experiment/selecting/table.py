"""The table to fill in. Its cells survive a spreadsheet, and the reader of label tables finds their images."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from augsearch.data.catalog import Item
from augsearch.data.decode.format import formats_by_suffix
from augsearch.data.discover.tables.cells import read_rows
from augsearch.errors import InputError

NO_LABEL_NEEDED = "needs no label"
_WRITTEN = {"path", "frame", "index", "group_id", "split"}


def table_of(items: Sequence[Item], splits: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame({"path": [_as_text(item.name) for item in items]})
    if any(item.frame is not None for item in items):
        table["frame"] = pd.array([item.frame for item in items], "Int64")
    return table.assign(split=list(splits), label="")


def table_in_memory(items: Sequence[Item], splits: Sequence[str]) -> pd.DataFrame:
    """The cache names each image of data in memory after its index."""
    return pd.DataFrame(
        {"index": [int(Path(item.name).stem) for item in items], "split": splits, "label": ""}
    )


def whole_table(items: Sequence[Item], splits: Sequence[str], to_label: int) -> pd.DataFrame:
    """With every image's group. Only the first `to_label` rows want a label."""
    table = table_of(items, splits)
    if any(item.group for item in items):
        table.insert(len(table.columns) - 2, "group_id", [_as_word(item.group or "") for item in items])
    return table.assign(note=[""] * to_label + [NO_LABEL_NEEDED] * (len(items) - to_label))


def _as_text(name: str) -> str:
    """With `./` before it, a name is no formula, number or date, and still the same path."""
    is_plain = name[0].isalnum() and name.lower().endswith(tuple(formats_by_suffix()))
    return name if is_plain else f"./{name}"


def _as_word(group: str) -> str:
    """A spreadsheet would make one group of 007 and 7."""
    return group if re.match(r"[^\W\d_]", group) else f"group {group}"


def as_file(table: pd.DataFrame) -> bytes:
    """Excel takes a file for UTF-8 only if a mark says so, and other programs stumble over one."""
    text = table.to_csv(index=False, lineterminator="\n")
    return bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def is_unfilled(path: Path) -> bool:
    """Whether the file is such a table, with nothing in it that a person typed."""
    try:
        header, *rows = (cells for _, cells in read_rows(path))
    except InputError:
        return path.is_file() and path.stat().st_size == 0
    return {"split", "label"} <= set(header) <= {*_WRITTEN, "label", "note"} and all(
        cell in ("", NO_LABEL_NEEDED) or (place < len(header) and header[place] in _WRITTEN)
        for cells in rows
        for place, cell in enumerate(cells)
    )
