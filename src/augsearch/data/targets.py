"""Labels and groups as the numbers that a data set's fingerprint hashes."""

from collections.abc import Sequence

import numpy as np

from augsearch.data import cache
from augsearch.data.catalog import Item
from augsearch.data.copies.clusters import units_of
from augsearch.data.dataset import Rows
from augsearch.data.labels import Labels


def as_bytes(labels: Labels) -> cache.Stream:
    """Runs hold fingerprints of the dense matrix."""
    return cache.Stream(len(labels) * labels.classes, (block.tobytes() for block in labels.dense_blocks()))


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
