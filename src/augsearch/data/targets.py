"""Labels and groups as numbers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import Catalog, Item, natural_order
from augsearch.data.copies.clusters import units_of
from augsearch.data.dataset import UNKNOWN, Rows


def class_order(catalog: Catalog, items: Sequence[Item]) -> tuple[str, ...]:
    """The declared classes, or else those that `items` show."""
    shown = {item.label for item in items if isinstance(item.label, str)}
    return (*catalog.class_names, *natural_order(shown.difference(catalog.class_names)))


def target_matrix(items: Sequence[Item], class_names: Sequence[str]) -> NDArray[np.int8]:
    """[n, classes]. An image of a class that is not among the names counts as unlabelled."""
    targets = np.full((len(items), len(class_names)), UNKNOWN, np.int8)
    numbers = {name: number for number, name in enumerate(class_names)}
    classes = np.array(
        [numbers.get(item.label, -1) if isinstance(item.label, str) else -1 for item in items], int
    )
    rows = np.flatnonzero(classes >= 0)
    targets[rows] = 0
    targets[rows, classes[rows]] = 1
    for row, item in enumerate(items):
        if item.label is not None and not isinstance(item.label, str):
            targets[row] = item.label
    return targets


def group_numbers(items: Sequence[Item]) -> tuple[Rows | None, tuple[str, ...]]:
    """Of what stays together, and the groups' names. Groups that share a picture are one.

    They are numbered as they first appear, and those of the test split last, so that it shifts no other.
    """
    if all(item.group is None and item.kin is None for item in items):
        return None, ()
    order = sorted(range(len(items)), key=lambda row: items[row].split == "test")
    ordered = [items[row] for row in order]
    is_one_group = len({item.group for item in items}) == 1 and items[0].group is not None
    numbers = np.zeros(len(items), np.int64)
    if not is_one_group:
        numbers[order] = np.unique(units_of(ordered), return_inverse=True)[1]
    names: dict[int, dict[str, None]] = {}
    for row in order if items[0].group else ():
        names.setdefault(int(numbers[row]), {})[items[row].group or ""] = None
    return numbers, tuple(" + ".join(joined) for joined in names.values())
