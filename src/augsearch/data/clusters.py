"""Sets of images that no split should divide: the copies of one picture, and groups that share a picture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augsearch.data import cache
from augsearch.data.catalog import Item
from augsearch.data.copies import find_copies
from augsearch.data.dataset import Rows
from augsearch.data.thumbnails import Thumbnails

_LARGEST_JOINED = 0.3
"""Of all images. A title card or a black frame that every video shows must not make one group of them all."""


class CopyClusters(NamedTuple):
    """For each image, the first row among its copies."""

    confirmed: Rows
    """By their pixels."""
    suspected: Rows
    """Also by their names."""


def copy_clusters(thumbnails: Thumbnails, names: Sequence[str] | None = None) -> CopyClusters:
    def find() -> list[list[list[int]]]:
        copies = find_copies(thumbnails, names or [""] * len(thumbnails))
        return [copies.confirmed.tolist(), copies.suspected.tolist()]

    key = cache.digest("copies", thumbnails.view(np.uint8).data, names)
    confirmed, suspected = cache.remembered(key, find)
    return CopyClusters(
        *(_components(len(thumbnails), pairs) for pairs in (confirmed, confirmed + suspected))
    )


def units_of(items: Sequence[Item]) -> Rows:
    """For each image, the first row among those that stay with it. A lone group is divided, but its copies are not."""
    copies, groups = _first_rows([item.kin for item in items]), _first_rows([item.group for item in items])
    if len({item.group for item in items}) < 2:
        return copies
    rows = np.arange(len(items))
    joined = _components(len(items), np.column_stack([np.tile(rows, 2), np.concatenate([copies, groups])]))
    return np.where(np.bincount(joined)[joined] <= _LARGEST_JOINED * len(items), joined, groups)


def _first_rows(values: Sequence[object]) -> Rows:
    firsts: dict[object, int] = {}
    rows = (row if value is None else firsts.setdefault(value, row) for row, value in enumerate(values))
    return np.fromiter(rows, np.int64, len(values))


def _components(count: int, pairs: Sequence[Sequence[int]] | Rows) -> Rows:
    if not len(pairs):
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs), bool), tuple(np.transpose(pairs))), shape=(count, count))
    labels = connected_components(graph, directed=False)[1]
    firsts: Rows = np.unique(labels, return_index=True)[1][labels]
    return firsts
