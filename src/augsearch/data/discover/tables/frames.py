"""Matching a table's frame numbers with the frames that were sampled from a file."""

import bisect
import math
from collections.abc import Iterable

import numpy as np

from augsearch.data.catalog import Catalog, Item
from augsearch.data.discover.tables import columns
from augsearch.data.discover.tables.cells import Table
from augsearch.errors import InputError
from augsearch.wording import counted


def frames_for_rows(
    catalog: Catalog, items: list[Item], table: Table, rows: Iterable[int]
) -> list[tuple[int, Item]]:
    """Pairs of a row and its frame, among the `items` of one file. Rows on frames that were not sampled have none."""
    column = columns.frame_column(table) or ""
    numbers = {}
    for row in rows:
        if (number := columns.frame_number(table.columns[column][row])) is None:
            raise InputError(
                f"{table.path}, line {table.lines[row]}: {table.columns[column][row]!r} in column {column!r} "
                "is not a frame number. Count frames from 0."
            )
        numbers[row] = number
    sampled = [item.frame or 0 for item in items]
    spacing = float(np.median(np.diff(sampled))) if len(items) > 1 else 1
    if spacing > 1:
        length = catalog.lengths.get(items[0].path, sampled[-1] + 1)
        _move_to_annotated(items, sampled, sorted({n for n in numbers.values() if n < length}), spacing)
    if late := [row for row, number in numbers.items() if number > sampled[-1] + 2 * spacing]:
        catalog.warnings.append(
            f"A label table has {counted(len(late), 'row')} past the end of its recording, from line "
            f"{table.lines[late[0]]}. Check that both count frames at the same rate."
        )
    by_number = {item.frame: item for item in items}
    return [(row, by_number[number]) for row, number in numbers.items() if number in by_number]


def _move_to_annotated(items: list[Item], sampled: list[int], annotated: list[int], spacing: float) -> None:
    """Take a nearby frame that has a label instead, so that no label is ever borrowed from another frame."""
    times = [item.time or 0 for item in items]
    for place, item in enumerate(items):
        at = bisect.bisect_left(annotated, sampled[place])
        nearest = min(annotated[max(0, at - 1) : at + 1], key=lambda n: abs(n - sampled[place]), default=None)
        before = items[place - 1].frame or 0 if place else -1
        after = sampled[place + 1] if place + 1 < len(items) else math.inf
        if (
            nearest is not None
            and 0 < abs(nearest - sampled[place]) <= spacing / 2
            and before < nearest < after
        ):
            item.frame, item.time = nearest, float(np.interp(nearest, sampled, times))
