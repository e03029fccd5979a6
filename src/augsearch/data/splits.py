"""Train, validation and test: the splits that the data gives, and those that must be made."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data import cache
from augsearch.data.catalog import SPLIT_WORDS, Catalog, Item, Split, counted, split_named
from augsearch.data.dataset import Rows
from augsearch.data.targets import class_order, group_numbers, target_matrix

SHARE = 0.2
MOST_IMAGES: dict[Split, int] = {"test": 10_000, "validation": 5_000}
_CANDIDATES = 64


def read_split_folders(catalog: Catalog) -> None:
    """`train/`, `val/` and `test/` at any depth. A looser name, such as `test_tube`, needs a train beside it."""
    folders = {item.name.rpartition("/")[0] for item in catalog.items}
    names = {part for folder in folders for part in folder.split("/")}
    found = {name: split for name in names if (split := split_named(name))}
    if not {"train"} < set(found.values()):
        # A lone `train` among other folders is a class of vehicle.
        siblings = {folder.split("/")[0] for folder in folders}
        found = {name: split for name, split in found.items() if name.casefold() in SPLIT_WORDS}
        if len(siblings) > 1 and set(found.values()) == {"train"}:
            return
    splits = {
        folder: next((found[part] for part in folder.split("/") if part in found), None) for folder in folders
    }
    for item in catalog.items:
        item.split = item.split or splits[item.name.rpartition("/")[0]]


def complete_splits(catalog: Catalog, seed: int) -> None:
    """Give every image a split. Nothing about a given test split has a say in the others."""
    given: dict[Split, set[str | None]] = {"test": set(), "validation": set(), "train": set()}
    for item in catalog.items:
        if item.split:
            given[item.split].add(item.group)
    for item in catalog.items:
        if item.split is None:
            known = (split for split, groups in given.items() if item.group and item.group in groups)
            item.split = next(known, "train")
    missing = [split for split in MOST_IMAGES if not given[split]]
    for split in missing:
        pool = [item for item in catalog.items if item.split == "train"]
        pool = [item for item in pool if item.label is not None or item.mask] or pool
        held = _hold_out(pool, catalog, split, seed, parts=len(missing) - missing.index(split) + 1)
        whole_groups = {item.group for item in held} - {None}
        kept = {id(item) for item in held}
        whole_groups -= {item.group for item in pool if id(item) not in kept}
        for item in catalog.items:
            if id(item) in kept or (item.split == "train" and item.group in whole_groups):
                item.split = split


def _hold_out(pool: Sequence[Item], catalog: Catalog, split: Split, seed: int, parts: int) -> list[Item]:
    """About a fifth of `pool`, which has to make `parts` splits in all."""
    if len(pool) < parts:
        return []
    share = min(SHARE, MOST_IMAGES[split] / len(pool))
    groups = None if pool[0].group is None else group_numbers(pool)[0]
    if groups is not None and groups.max() + 1 < parts:
        if groups.max() == 0 or split == "validation":
            catalog.warnings.append(
                f"Only {counted(groups.max() + 1, 'group')} to take the {split} split from, so it is cut from the "
                "same recording as the training images, and will flatter. Splitting by group needs 3 groups or more."
            )
            return _last_stretch(pool, share)
    positives = target_matrix(pool, class_order(catalog, pool)) == 1
    grouping = None if groups is None else groups.tobytes()
    key = cache.digest("split", positives.shape, positives.tobytes(), grouping, share, seed, split)
    state = int(cache.digest(seed, split)[:8], 16)
    return [
        pool[row] for row in cache.remembered(key, lambda: _choose(positives, groups, share, state).tolist())
    ]


def _last_stretch(pool: Sequence[Item], share: float) -> list[Item]:
    """One stretch of time touches the rest at a single point; a random draw would do so everywhere."""
    ordered = sorted(pool, key=lambda item: item.time or 0)
    return ordered[-max(1, round(share * len(pool))) :]


def _choose(positives: NDArray[np.bool_], groups: Rows | None, share: float, state: int) -> NDArray[Any]:
    from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

    if groups is None:
        strata = _strata(positives)
        rows = np.flatnonzero(np.bincount(strata)[strata] > 1)
        kinds, count = len(np.unique(strata[rows])), round(share * len(strata))
        if kinds > 1 and 2 * len(rows) > len(strata):
            size = min(max(count, kinds), len(rows) - kinds)
            splitter = StratifiedShuffleSplit(1, test_size=size, random_state=state)
            return np.sort(rows[next(splitter.split(rows, strata[rows]))[1]])
        splitter = ShuffleSplit(1, test_size=max(1, count), random_state=state)
        return np.sort(next(splitter.split(strata))[1])
    # StratifiedGroupKFold takes one label an image and is slow on many groups: keep the best of many draws.
    counts = np.zeros((groups.max() + 1, positives.shape[1] + 1))
    np.add.at(counts, groups, np.column_stack([np.ones(len(groups)), positives]))
    counts = counts[:, counts.any(axis=0)]
    splitter = ShuffleSplit(_CANDIDATES, test_size=max(1, round(share * len(counts))), random_state=state)
    held = min((held for _, held in splitter.split(counts)), key=lambda held: _imbalance(counts, held, share))
    return np.flatnonzero(np.isin(groups, held))


def _strata(positives: NDArray[np.bool_]) -> Rows:
    """Each image's rarest class, counting from 1; 0 for none."""
    rarity = positives / np.maximum(positives.sum(axis=0), 1)
    return np.column_stack([np.zeros(len(positives)), rarity]).argmax(axis=1)


def _imbalance(counts: NDArray[np.float64], held: Rows, share: float) -> tuple[int, int, float]:
    """Classes lost to training, classes missing from the split, and the distance from the share wanted."""
    shares = counts[held].sum(axis=0) / counts.sum(axis=0)
    return int((shares == 1).sum()), int((shares == 0).sum()), float(np.abs(shares - share).mean())


def take_sample(catalog: Catalog, limit: int, seed: int) -> None:
    before, kept = len(catalog.items), []
    for is_test in (False, True):
        rows = np.flatnonzero([(item.split == "test") == is_test for item in catalog.items])
        kept += np.random.default_rng([seed, is_test]).permutation(rows)[:limit].tolist()
    catalog.items = [catalog.items[row] for row in sorted(kept)]
    if len(kept) < before:
        catalog.warnings.append(f"Working on a sample of {len(kept):,} of the {before:,} images.")
