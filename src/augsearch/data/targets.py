"""Labels and groups as numbers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import Catalog, Item, natural_order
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


def group_numbers(items: Sequence[Item]) -> tuple[Rows, tuple[str, ...]]:
    """Numbered as they first appear, and those of the test split last, so that it shifts no other."""
    ordered = sorted(items, key=lambda item: item.split == "test")
    numbers = {name: n for n, name in enumerate(dict.fromkeys(item.group or "" for item in ordered))}
    return np.array([numbers[item.group or ""] for item in items], np.int64), tuple(numbers)
