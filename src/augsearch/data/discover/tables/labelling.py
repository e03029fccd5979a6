"""What a table's rows say of a catalog's images: their labels, groups, splits and times."""

import itertools
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from augsearch.data.catalog import Catalog, Item, Label, Split, Tags, natural_order, some
from augsearch.data.discover import parquet
from augsearch.data.discover.tables import columns
from augsearch.data.discover.tables.cells import Table, as_table, plain, read_rows
from augsearch.data.discover.tables.frames import frames_for_rows
from augsearch.data.discover.tables.matching import FileFinder
from augsearch.data.discover.tables.records import read_json_table
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

_PATH_NAME = re.compile(".*(path|file|image|img).*|name|id")
_HEADING = re.compile("(image|img|file)?(path|file|filename|name|id)")
_TITLE_ROWS = 30
_ROWS_TRIED = 300
_MARGIN_ROWS = 3


class Fact(NamedTuple):
    item: Item
    row: int
    label: Label | None
    split: Split | None
    group: str
    time: float | None


class Reading(NamedTuple):
    """What one table says. Nothing of it is in the catalog yet."""

    table: Table
    labels: columns.TableLabels
    group_column: str | None
    facts: list[Fact]
    spare: dict[str, list[str]]
    """The columns that have no role, and repeat values."""
    missing: list[tuple[int, str]]
    """The lines that name no file, with their cells."""


def read_table(path: Path, finder: FileFinder) -> Table:
    """The header stands above the first row that names a file, unless that is the very first."""
    if path.suffix.lower() == ".parquet" and path.is_file():
        return parquet.read_table(path)
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return read_json_table(path)
    rows = read_rows(path)
    first = next((n for n, (_, cells) in enumerate(rows[:_TITLE_ROWS]) if _is_data(cells, finder)), len(rows))
    if first == 0:
        return as_table(path, _made_up_header(rows[0][1]), rows)
    above, below = rows[: min(first, _TITLE_ROWS)], rows[first : first + _ROWS_TRIED]
    top = _header_place([cells for _, cells in above], [cells for _, cells in below])
    header = rows[top][1]
    body = [row for row in rows[top + 1 :] if row[1] != header]
    if not body:
        raise InputError(f"{path} has no rows below its header. Give a row for each labelled image.")
    return as_table(path, header, body)


def _made_up_header(cells: list[str]) -> list[str]:
    """RetinaNet's table has a file, the corners of a box and a class in each row."""
    are_numbers = [columns.seconds(cell) is not None for cell in cells[1:]]
    if are_numbers == [True] * 4 + [False]:
        return ["column1", "xmin", "ymin", "xmax", "ymax", "column6"]
    return [f"column{n + 1}" for n in range(len(cells))]


def _header_place(rows: list[list[str]], data: list[list[str]]) -> int:
    """Titles stand above a header, and units or rows without a file below it."""
    headed = [n for n, cells in enumerate(rows) if any(_HEADING.fullmatch(plain(cell)) for cell in cells)]
    filled = [sum(map(bool, cells)) for cells in rows]
    if headed and 2 * filled[headed[-1]] >= max(filled) and filled[headed[-1]] > 1:
        return headed[-1]
    values = {cell for cells in data for cell in cells if cell}
    width = max((len(cells) for cells in data), default=0)
    worded = [
        n
        for n, cells in enumerate(rows)
        if filled[n] >= min(width, max(filled)) > 0
        and values.isdisjoint(cells)
        and not re.search(r"[0-9.(\[]", "".join(cells))
    ]
    return worded[-1] if worded else filled.index(max(filled))


def _is_data(cells: list[str], finder: FileFinder) -> bool:
    """A header's class numbers may name files too, such as 1.png."""
    others = [cell for cell in cells if not finder.names_a_file(cell)]
    return len(others) < len(cells) and not any(_HEADING.fullmatch(plain(cell)) for cell in others)


def interpret(
    catalog: Catalog,
    table: Table,
    finder: FileFinder,
    group_by: str | None,
    settings: DataSettings,
    known: Collection[str] = (),
    *,
    with_labels: bool = True,
) -> Reading:
    """`known` are the classes that folders give."""
    path_column = _path_column(table, finder, catalog, settings)
    table = _without_margins(table, path_column, finder)
    by_name = [
        name
        for name in columns.group_columns(table)
        if name not in map(table.find, settings.target) and not columns.names_study_arms(table, name)
    ]
    group_column = (
        table.find(group_by) if group_by else next((name for name in by_name if name != path_column), None)
    )
    labels = columns.TableLabels("none", (), [None] * len(table.lines))
    if with_labels:
        taken = {path_column, group_column, table.find(settings.split_column or "")}
        labels = _without_boxes(columns.read_labels(table, taken, settings, known), known)
    groups = columns.read_groups(table, group_column) if group_column else [""] * len(table.lines)
    splits, times = columns.read_splits(table, settings), columns.read_times(table)
    roles = {
        path_column,
        group_column,
        *labels.columns,
        *columns.split_columns(table),
        columns.time_column(table),
    }
    spare = {
        column: columns.read_groups(table, column)
        for column, cells in table.columns.items()
        if group_by is None and column not in roles and 2 < len(set(cells)) < len(cells)
    }
    matched, missing = _rows_and_items(catalog, table, path_column, finder)
    has_boxes = labels.task == "multiclass" and bool(columns.box_columns(table))
    facts: dict[int, Fact] = {}
    for row, item in matched:
        label = labels.values[row]
        fact = Fact(item, row, label, splits[row], groups[row], times[row])
        earlier = facts.setdefault(id(item), fact)
        if (earlier.split, earlier.group) != (fact.split, fact.group) or (
            earlier.label != label and not has_boxes
        ):
            raise disagreement(table, earlier.row, row, item.name)
        if has_boxes:
            shown = earlier.label.present if isinstance(earlier.label, Tags) else ()
            facts[id(item)] = earlier._replace(
                label=Tags.of([*shown, *([label] if isinstance(label, str) else [])])
            )
    if has_boxes:
        names = natural_order({label for label in labels.values if isinstance(label, str)})
        labels = replace(labels, task="multilabel", class_names=tuple(names))
    return Reading(table, labels, group_column, list(facts.values()), spare, missing)


def _without_boxes(labels: columns.TableLabels, known: Collection[str]) -> columns.TableLabels:
    """ImageNet's table follows each class with the corners of a box."""
    names = {label: label.partition(" ")[0] for label in labels.values if isinstance(label, str)}
    if not names or not all(name in known and label not in known for label, name in names.items()):
        return labels
    return replace(
        labels, values=[names[label] if isinstance(label, str) else label for label in labels.values]
    )


def _without_margins(table: Table, path_column: str, finder: FileFinder) -> Table:
    """Units stand below a header, and totals and footnotes at the end. They are still listed as having no file."""
    names, rows = table.columns[path_column], range(len(table.lines))
    margins = [
        row for row in (*rows[:_MARGIN_ROWS], *rows[-_MARGIN_ROWS:]) if not finder.names_a_file(names[row])
    ]
    cleared = {column: list(cells) for column, cells in table.columns.items()}
    for column, row in itertools.product(cleared.keys() - {path_column}, margins):
        cleared[column][row] = ""
    return replace(table, columns=cleared)


def disagreement(table: Table, earlier: int, later: int, subject: str) -> InputError:
    return InputError(
        f"{table.path}: line {table.lines[earlier]} and line {table.lines[later]} disagree about {subject}. "
        "Keep one row for each image. For several labels, give each a column of 0 and 1."
    )


def _path_column(table: Table, finder: FileFinder, catalog: Catalog, settings: DataSettings) -> str:
    if parquet.FILE_COLUMN in table.columns:
        return parquet.FILE_COLUMN
    if settings.path_column:
        return table.require(settings.path_column, "path_column")
    step = max(1, len(table.lines) // _ROWS_TRIED)
    hits = {
        column: len({cell for cell in cells[::step] if finder.names_a_file(cell)})
        for column, cells in table.columns.items()
    }
    best = [column for column in hits if hits[column] == max(hits.values()) > 0]
    named = [column for column in hits if _PATH_NAME.fullmatch(plain(column))]
    # Row numbers can name files by accident, so a column with a telling name needs only half the hits.
    best = [column for column in named if 2 * hits[column] > max(hits.values())] or best or named[:1]
    if not best:
        raise _no_match(table, catalog, f"no column ({some(table.columns, 10)})")
    found = [[finder.ending_in(cell) for cell in table.columns[column][::step]] for column in best]
    if any(files != found[0] for files in found):
        raise InputError(f"{table.path}: {some(best)} each name files. Choose with --set path_column=NAME.")
    return best[0]


def _no_match(table: Table, catalog: Catalog, what: str) -> InputError:
    return InputError(
        f"{table.path}: {what} names the images in {catalog.root}, such as {catalog.items[0].name}. "
        "Check that the table belongs to this data, or name its column of files with --set path_column=NAME."
    )


def _rows_and_items(
    catalog: Catalog, table: Table, path_column: str, finder: FileFinder
) -> tuple[list[tuple[int, Item]], list[tuple[int, str]]]:
    """Also the line and the cell of each row whose file is missing."""
    cells = table.columns[path_column]
    files = [finder.ending_in(cell) for cell in cells]
    if not any(files):
        files = [finder.moved_from(cell) for cell in cells]
    if not any(files):
        raise _no_match(table, catalog, f"nothing in column {path_column!r} ({some(cells, 2)})")
    frames: dict[str, list[Item]] = {}
    for item in finder.items:
        frames.setdefault(item.path, []).append(item)
    unreadable = FileFinder([Item(each.path, f"{catalog.root}/{each.path}") for each in catalog.unreadable])
    rows_of_file: dict[str, list[int]] = {}
    missing = []
    for row, paths in enumerate(files):
        if len(paths) > 1:
            raise InputError(
                f"{table.path}, line {table.lines[row]}: {cells[row]!r} could be "
                f"{some(frames[path][0].name for path in paths)}. Write the path with its folder and "
                "extension."
            )
        if paths:
            rows_of_file.setdefault(paths[0], []).append(row)
        elif not unreadable.names_a_file(cells[row]):
            missing.append(row)
    matched = []
    by_frame = columns.frame_column(table) not in (None, path_column)
    for path, rows in rows_of_file.items():
        if by_frame and frames[path][0].frame is not None:
            matched += frames_for_rows(catalog, frames[path], table, rows)
        else:
            matched += [(row, item) for row in rows for item in frames[path]]
    return matched, [(table.lines[row], cells[row]) for row in missing]
