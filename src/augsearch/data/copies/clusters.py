"""Sets of images that no split should divide: the copies of one picture, and groups that share a picture."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from augsearch.data import cache
from augsearch.data.cache.thumbnails import Thumbnails
from augsearch.data.catalog import Item
from augsearch.data.copies.components import components
from augsearch.data.copies.finding import find_copies
from augsearch.data.copies.residuals import Flags
from augsearch.data.dataset import Rows

_LARGEST_JOINED = 0.3
"""Of all images. A title card or a black frame that every video shows must not make one group of them all."""
_MOST_OF_A_CLASS, _FEWEST_LEFT = 0.75, 5
"""A cluster swallows a class if it holds this share of its pictures, and leaves too few to fill the splits."""


class CopyClusters(NamedTuple):
    """For each image, the first row among its copies."""

    confirmed: Rows
    """By their pixels."""
    suspected: Rows
    """Also by their names, or by pixels that leave a doubt."""


def copy_clusters(
    thumbnails: Thumbnails, names: Sequence[str] | None = None, classes: Sequence[Hashable] = ()
) -> CopyClusters:
    """A class is None where it is not known."""

    def find() -> list[list[list[int]]]:
        copies = find_copies(thumbnails, names or [""] * len(thumbnails))
        return [copies.confirmed.tolist(), copies.suspected.tolist()]

    key = cache.digest("copies", thumbnails.view(np.uint8).data, names)
    confirmed, suspected = cache.remembered(key, find)
    sure, likely = (components(len(thumbnails), pairs) for pairs in (confirmed, confirmed + suspected))
    if not (confirmed or suspected):
        return CopyClusters(sure, likely)
    identical = _first_rows(list(zip(sure.tolist(), thumbnails["checksum"].tolist(), strict=True)))
    pictures = {(int(identical[row]), name) for row, name in enumerate(classes) if name is not None}
    is_swallowing, is_mixed = _against_classes(likely, pictures)
    sure = np.where(is_mixed | _against_classes(sure, pictures)[0], identical, sure)
    return CopyClusters(sure, np.where(is_swallowing, sure, likely))


def _against_classes(clusters: Rows, pictures: set[tuple[int, Hashable]]) -> tuple[Flags, Flags]:
    """For each row, whether its cluster swallows a class, and whether it holds several pictures of several classes.

    Either way it is one scene or template, and what a thumbnail hardly shows is what the task is about.
    """
    sizes = Counter(name for _, name in pictures)
    is_swallowing, classes_held = np.zeros(len(clusters), bool), np.zeros(len(clusters), int)
    for (cluster, name), held in Counter((clusters[row], name) for row, name in pictures).items():
        if held > 1:
            classes_held[cluster] += 1
            is_swallowing[cluster] |= held > max(_MOST_OF_A_CLASS * sizes[name], sizes[name] - _FEWEST_LEFT)
    return is_swallowing[clusters], classes_held[clusters] > 1


def units_of(items: Sequence[Item]) -> Rows:
    """For each image, the first row among those that stay with it. A lone group is divided, but its copies are not."""
    copies, groups = _first_rows([item.kin for item in items]), _first_rows([item.group for item in items])
    if len({item.group for item in items}) < 2:
        return copies
    rows = np.arange(len(items))
    joined = components(len(items), np.column_stack([np.tile(rows, 2), np.concatenate([copies, groups])]))
    return np.where(np.bincount(joined)[joined] <= _LARGEST_JOINED * len(items), joined, groups)


def _first_rows(values: Sequence[object]) -> Rows:
    firsts: dict[object, int] = {}
    rows = (row if value is None else firsts.setdefault(value, row) for row, value in enumerate(values))
    return np.fromiter(rows, np.int64, len(values))
