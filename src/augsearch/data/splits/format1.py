"""The splits that runs of format 1 made and did not store. They tell what such a run trained on."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from augsearch.data import cache
from augsearch.data.catalog import Item
from augsearch.data.dataset import Rows
from augsearch.data.labels import rarest_classes
from augsearch.data.splits.holdout import Flags, imbalance

_DRAWS = 64


def hold_out_as_format_1(positives: csr_array, groups: Rows, share: float, seed: int, split: str) -> Flags:
    from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

    state, rows = int(cache.digest(seed, split)[:8], 16), np.arange(len(groups))
    groups = np.unique(groups, return_inverse=True)[1]
    if groups.max() + 1 < len(rows):
        counts = np.zeros((groups.max() + 1, positives.shape[1] + 1), np.int32)
        np.add.at(counts, groups, np.column_stack([np.ones(len(groups), bool), positives.toarray()]))
        counts = counts[:, counts.any(axis=0)]
        draws = ShuffleSplit(_DRAWS, test_size=max(1, round(share * len(counts))), random_state=state)
        best = min((held for _, held in draws.split(counts)), key=lambda held: imbalance(counts, held, share))
        return np.isin(groups, best)
    strata, count = rarest_classes(positives) + 1, round(share * len(rows))
    paired = np.flatnonzero(np.bincount(strata)[strata] > 1)
    kinds = len(np.unique(strata[paired]))
    if kinds > 1 and 2 * len(paired) > len(rows):
        size = min(max(count, kinds), len(paired) - kinds)
        splitter = StratifiedShuffleSplit(1, test_size=size, random_state=state)
        return np.isin(rows, paired[next(splitter.split(paired, strata[paired]))[1]])
    return np.isin(rows, next(ShuffleSplit(1, test_size=max(1, count), random_state=state).split(rows))[1])


def sample_as_format_1(items: Sequence[Item], limit: int, seed: int) -> list[Item]:
    is_test = np.array([item.split == "test" for item in items])
    sides = (
        np.random.default_rng([seed, side]).permutation(np.flatnonzero(is_test == side)) for side in (0, 1)
    )
    return [items[row] for row in np.sort(np.concatenate([rows[:limit] for rows in sides]))]
