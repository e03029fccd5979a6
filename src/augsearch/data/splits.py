"""Train, validation and test: the splits that the data gives, and those that must be made."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data import cache
from augsearch.data.catalog import SPLIT_WORDS, UNLABELLED_FOLDERS, Catalog, Item, Split, some, split_named
from augsearch.data.dataset import Rows
from augsearch.data.targets import class_order, group_numbers, target_matrix
from augsearch.errors import InputError

SHARE = 0.2
MOST_IMAGES: dict[Split, int] = {"test": 10_000, "validation": 5_000}
_CANDIDATES = 64
_SPLIT_WORD = re.compile("|".join(sorted(SPLIT_WORDS, key=len, reverse=True)))


def subfolders(catalog: Catalog) -> dict[str, set[str]]:
    """The names of the folders in each folder, by its path with a closing slash. The root's path is empty."""
    children: dict[str, set[str]] = {}
    for folder in {item.name.rpartition("/")[0] for item in catalog.items} - {""}:
        parts = folder.split("/")
        for depth, part in enumerate(parts):
            children.setdefault("".join(f"{above}/" for above in parts[:depth]), set()).add(part)
    return children


def split_folders(catalog: Catalog) -> dict[str, Split]:
    found: dict[str, Split] = {}
    for parent, names in sorted(subfolders(catalog).items()):
        splits = _splits_among({name for name in names if name.casefold() not in UNLABELLED_FOLDERS})
        # Unpacking train.zip into a folder of its own name gives train/train.
        if parent[:-1] in found and names == {Path(parent).name}:
            found[parent + Path(parent).name] = found[parent[:-1]]
        elif not any(parent.startswith(f"{folder}/") for folder in found):
            found |= {parent + name: split for name, split in splits.items()}
    return found


def _splits_among(names: set[str]) -> dict[str, Split]:
    """Siblings decide: among other names, `train` is a class of vehicle."""
    named = {name: split for name in names if (split := split_named(name))}
    if len(named) == len(names) and (len(set(named.values())) > 1 or all(map(_is_bare, names))):
        return named
    alike: dict[str, dict[str, Split]] = {}
    for name, split in named.items():
        alike.setdefault(_SPLIT_WORD.sub("", name.casefold()), {})[name] = split
    return {
        name: split for kin in alike.values() if len(set(kin.values())) > 1 for name, split in kin.items()
    }


def _is_bare(name: str) -> bool:
    return name.casefold() in SPLIT_WORDS


def read_split_folders(catalog: Catalog) -> None:
    if found := split_folders(catalog):
        splits: dict[str, Split | None] = {}
        for item in catalog.items:
            folder = item.name.rpartition("/")[0]
            if folder not in splits:
                above = ("/".join(folder.split("/")[:depth]) for depth in range(folder.count("/") + 2))
                splits[folder] = next((found[each] for each in above if each in found), None)
            item.split = item.split or splits[folder]


def hold_out_groups(catalog: Catalog, names: Sequence[str]) -> None:
    """A name may leave out the folders before it: `video01` is `videos/video01`."""
    groups = {item.group for item in catalog.items if item.group}
    meant = {name: {group for group in groups if f"/{group}".endswith(f"/{name}")} for name in names}
    if unknown := [name for name in names if not meant[name]]:
        known = f"Its groups are {some(sorted(groups))}" if groups else "It has none: give --group-by"
        raise InputError(f"test_groups names {some(unknown)}, which the data lacks. {known}.")
    held = set().union(*meant.values())
    for item in catalog.items:
        if item.group in held:
            item.split = "test"
        elif item.split == "test":
            item.split = None


def complete_splits(catalog: Catalog, seed: int, keep_test: bool) -> None:
    """Give every image a split. Nothing about a given test split has a say in the others."""
    _drop_useless_splits(catalog, keep_test)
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
        train = [item for item in catalog.items if item.split == "train"]
        pool = [item for item in train if _is_labelled(item)] or train
        held = _hold_out(pool, catalog, split, seed, parts=len(missing) - missing.index(split) + 1)
        for item in held:
            item.split = split
        whole_groups = {item.group for item in held} - {item.group for item in pool if item.split == "train"}
        for item in train:
            if item.group and item.group in whole_groups:
                item.split = split


def _is_labelled(item: Item) -> bool:
    return item.label is not None or item.mask is not None


def _drop_useless_splits(catalog: Catalog, keep_test: bool) -> None:
    """A split that is all the data, or one that cannot be scored, as competitions publish their test images."""
    present = {item.split for item in catalog.items}
    labelled = {item.split for item in catalog.items if _is_labelled(item)}
    for split in MOST_IMAGES:
        if split not in present or (split == "test" and keep_test):
            continue
        members = [item for item in catalog.items if item.split == split]
        unscorable = labelled and split not in labelled
        if unscorable and split == "test":
            catalog.leave_out(members, "the given test split has no labels, so another is made")
        elif unscorable or present - ({"test"} if keep_test else set()) == {split}:
            for item in members:
                item.split = None


def _hold_out(pool: Sequence[Item], catalog: Catalog, split: Split, seed: int, parts: int) -> list[Item]:
    """About a fifth of `pool`, which has to make `parts` splits in all."""
    if len(pool) < parts:
        return []
    share = min(SHARE, MOST_IMAGES[split] / len(pool))
    groups = None if pool[0].group is None else group_numbers(pool)[0]
    if groups is not None and groups.max() == 0 and pool[0].time is not None:
        return _last_stretch(pool, share)
    if groups is not None and groups.max() + 1 in (1, len(pool)):
        groups = None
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
    strata: Rows = np.column_stack([np.zeros(len(positives)), rarity]).argmax(axis=1)
    return strata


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
