"""Giving a catalog's images the labels, groups, splits and times of a table's rows."""

import bisect
import re
from pathlib import Path

from augsearch.data.catalog import Catalog, Item, counted, some
from augsearch.data.dataset import Skipped
from augsearch.data.groups import extend_groups
from augsearch.data.tables import columns
from augsearch.data.tables.cells import Table, as_table, plain, read_rows
from augsearch.data.tables.matching import FileFinder
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

_PATH_NAME = re.compile(".*(path|file|image|img).*|name|id")
_ROWS_TRIED = 300


def read_table(path: Path, finder: FileFinder) -> Table:
    """The header is the last full row above the first one that names a file."""
    rows = read_rows(path)
    first = next(
        (n for n, (_, cells) in enumerate(rows[:30]) if any(map(finder.names_a_file, cells))), len(rows)
    )
    if first == 0:
        return as_table(path, [f"column{n + 1}" for n in range(len(rows[0][1]))], rows)
    filled = [sum(map(bool, cells)) for _, cells in rows[:30]]
    top = filled.index(max(filled[:first]))
    header = rows[top][1]
    width = max(len(cells) for _, cells in rows[top : top + 1])
    return as_table(path, header[:width], [row for row in rows[top + 1 :] if row[1] != header])


def apply_table(
    catalog: Catalog, table: Table, finder: FileFinder, group_by: str | None, settings: DataSettings
) -> bool:
    """Returns whether the table gave the groups."""
    path_column = _path_column(table, finder, catalog, settings)
    by_name = [column for column in columns.group_columns(table) if column not in settings.target]
    group_column = table.find(group_by) if group_by else next(iter(by_name), None)
    labels = columns.read_labels(table, {path_column, group_column, settings.split_column}, settings)
    groups = table.columns[group_column] if group_column else [""] * len(table.lines)
    facts = list(zip(labels.values, columns.read_splits(table, settings), groups, strict=True))
    times = columns.read_times(table)

    if labels.task != "none":
        catalog.task, catalog.class_names = labels.task, labels.class_names
    catalog.warnings += labels.notes
    for item in catalog.items:
        item.label = item.label if labels.task == "none" else None
        item.group = None if group_column else item.group
    first_rows: dict[int, int] = {}
    for row, items in _rows_and_items(catalog, table, path_column, finder):
        for item in items:
            earlier = first_rows.setdefault(id(item), row)
            if facts[earlier] != facts[row]:
                raise InputError(
                    f"{table.path}: line {table.lines[earlier]} and line {table.lines[row]} disagree about "
                    f"{item.name}. Keep one row for each image; several labels take a column of 0 and 1 each."
                )
            label, split, group = facts[row]
            item.label = item.label if label is None else label
            item.split = split or item.split
            item.group = item.group if columns.is_missing(group) else group
            item.time = times[row] if item.time is None else item.time
    if group_column:
        extend_groups(catalog)
    return group_column is not None


def _path_column(table: Table, finder: FileFinder, catalog: Catalog, settings: DataSettings) -> str:
    if settings.path_column:
        return table.require(settings.path_column, "path_column")
    step = max(1, len(table.lines) // _ROWS_TRIED)
    hits = {
        column: len({cell for cell in cells[::step] if finder.names_a_file(cell)})
        for column, cells in table.columns.items()
    }
    best = [column for column in hits if hits[column] == max(hits.values()) > 0]
    named = [column for column in hits if _PATH_NAME.fullmatch(plain(column))]
    best = [column for column in best if column in named] or best or named[:1]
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
) -> list[tuple[int, list[Item]]]:
    cells = table.columns[path_column]
    files = [finder.ending_in(cell) for cell in cells]
    if not any(files):
        files = [finder.moved_from(cell) for cell in cells]
    if not any(files):
        raise _no_match(table, catalog, f"nothing in column {path_column!r} ({some(cells, 2)})")
    frames: dict[str, list[Item]] = {}
    for item in catalog.items:
        frames.setdefault(item.path, []).append(item)
    numbers = table.columns.get(columns.frame_column(table) or "")
    matched, missing = [], []
    for row, paths in enumerate(files):
        if len(paths) > 1:
            raise InputError(
                f"{table.path}, line {table.lines[row]}: {cells[row]!r} could be "
                f"{some(frames[path][0].name for path in paths)}. Write the path with its folder and extension."
            )
        if not paths:
            missing.append(row)
            continue
        items = frames[paths[0]]
        if numbers and items[0].frame is not None:
            number = columns.frame_number(numbers[row])
            at = bisect.bisect_left(items, number or 0, key=lambda item: item.frame or 0)
            items = [item for item in items[at : at + 1] if item.frame == number]
        matched.append((row, items))
    if missing:
        places = [f"line {table.lines[row]} ({cells[row] or 'no name'})" for row in missing]
        catalog.warnings.append(
            f"{table.path.name} has {counted(len(missing), 'row')} with no file: {some(places)}."
        )
        catalog.left_out += [
            Skipped(cells[row], f"line {table.lines[row]} of {table.path.name} names it, but it is missing")
            for row in missing
        ]
    return matched
