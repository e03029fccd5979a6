"""Train, validation and test: the splits that the data gives, and those that must be made."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import Catalog, Item, Split, some
from augsearch.data.copies.clusters import units_of
from augsearch.data.labels import Labels
from augsearch.data.source import Source
from augsearch.data.splits.format1 import hold_out_as_format_1
from augsearch.data.splits.holdout import hash_order, hold_out, plain_names
from augsearch.data.splits.leaks import (
    are_enough,
    check_enough_unseen,
    clean_validation,
    remove_leaks,
    remove_trained_on,
    remove_validation_copies,
)
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

SHARE = 0.2
MOST_IMAGES: dict[Split, int] = {"test": 10_000, "validation": 5_000}
UNLABELLED_TEST = "the given test split has no labels, so another is made"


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


def complete_splits(catalog: Catalog, source: Source, settings: DataSettings, keep_test: bool) -> None:
    """Give every image a split, and take out what leaks. Apart from that, a given test split has no say in the rest."""
    _drop_useless_splits(catalog, keep_test, keep_validation=not source.as_format_1)
    _follow_groups(catalog, source)
    cleans, is_given = settings.leaks != "keep", bool(catalog.inside("test"))
    catalog.has_given_test = is_given
    if not is_given:
        if cleans:
            clean_validation(catalog)
        _make_split(catalog, "test", source, settings)
    elif cleans:
        remove_trained_on(catalog, is_scored=source.is_scored)
    if cleans:
        remove_leaks(catalog, is_given=is_given, is_scored=source.is_scored)
        clean_validation(catalog)
    if not catalog.inside("validation"):
        _make_split(catalog, "validation", source, settings)
    if cleans:
        remove_validation_copies(catalog)


def _follow_groups(catalog: Catalog, source: Source) -> None:
    """An image that was given no split goes where its group is, but never adds to --test or to what is scored."""
    given: dict[Split, set[str | None]] = {"test": set(), "validation": set(), "train": set()}
    for item in catalog.items:
        if item.split:
            given[item.split].add(item.group)
    for item in catalog.items:
        if item.split is None:
            known = (split for split, groups in given.items() if item.group and item.group in groups)
            may_join_test = source.as_format_1 or (source.test is None and not item.is_labelled)
            item.split = next((split for split in known if may_join_test or split != "test"), "train")


def _drop_useless_splits(catalog: Catalog, keep_test: bool, keep_validation: bool) -> None:
    """A split that is all the data, or a test split that cannot be scored, as competitions publish theirs."""
    present = {item.split for item in catalog.items}
    labelled = {item.split for item in catalog.items if item.is_labelled}
    for split in MOST_IMAGES:
        if split not in present or (split == "test" and keep_test):
            continue
        members = [item for item in catalog.items if item.split == split]
        unscorable = labelled and split not in labelled
        if unscorable and split == "test":
            catalog.leave_out(members, UNLABELLED_TEST)
        elif (unscorable and not keep_validation) or present - ({"test"} if keep_test else set()) == {split}:
            for item in members:
                item.split = None


def _make_split(catalog: Catalog, split: Split, source: Source, settings: DataSettings) -> None:
    """From about a fifth of the labelled training images, which their groups and copies follow."""
    train = catalog.inside("train")
    rows = np.flatnonzero([item.is_labelled for item in train]).tolist() or list(range(len(train)))
    pool = [train[row] for row in rows]
    if len(pool) < (3 if split == "test" and not catalog.inside("validation") else 2):
        return
    share, units = min(SHARE, MOST_IMAGES[split] / len(pool)), units_of(train)
    if np.ptp(units[rows]) == 0:
        units = units_of([replace(item, group=None) for item in train])
    if np.ptp(units[rows]) == 0:
        units = np.arange(len(train))
    avoids_seen = split == "test" and settings.leaks != "keep"
    barred = np.isin(units[rows], units[[avoids_seen and item.was_trained_on for item in train]])
    suspected = np.isin(units[rows], units[[avoids_seen and item.may_be_trained_on for item in train]])
    # Other data may well number its groups alike, so a guessed name is no reason to refuse.
    if suspected.any() and are_enough(int((~(barred | suspected)).sum()), share * len(pool)):
        barred |= suspected
    if len({item.group for item in pool}) == 1 and pool[0].group and pool[0].time is not None:
        held = _last_stretch(pool, share) & ~barred
        # A copy from earlier on would take the stretch back to where it began, so leaks go the usual way.
        units = np.arange(len(train))
    else:
        positives = Labels.named([item.label for item in pool], catalog.class_order(pool)).positives
        if source.as_format_1:
            held = hold_out_as_format_1(positives, units[rows], share, settings.split_seed, split)
        else:
            held = hold_out(pool, positives, units[rows], barred, share, f"{settings.split_seed}/{split}")
    if source.is_scored and barred.any():
        check_enough_unseen(int(held.sum()), share * len(pool))
    for row in np.flatnonzero(np.isin(units, units[rows][held])).tolist():
        train[row].split = split


def _last_stretch(pool: Sequence[Item], share: float) -> NDArray[np.bool_]:
    """One stretch of time touches the rest at a single point; a random draw would do so everywhere."""
    order = np.argsort([item.time or 0 for item in pool], kind="stable")
    return np.isin(np.arange(len(pool)), order[-max(1, round(share * len(pool))) :])


def sampled(items: Sequence[Item], limit: int, seed: int) -> list[Item]:
    """At most `limit` outside the test split, and as many in it. A smaller sample is part of a larger one."""
    order = hash_order(plain_names(items), f"{seed}/sample")
    is_test = np.array([item.split == "test" for item in items])[order]
    return [items[row] for row in np.sort(np.concatenate([order[~is_test][:limit], order[is_test][:limit]]))]
