"""Choose the one grouping that the data shows: by an id-like name, or by its structure. docs/splits.md has the rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import Catalog, Grouping, Item
from augsearch.data.dataset import Rows
from augsearch.data.group_candidates import PEOPLE, Candidate, Naming, candidates
from augsearch.data.groups import extend_groups, leave_out_ungrouped, plural

Appearance = NDArray[np.float32]
"""[images, d], close for images that look alike. NaN where an image was not looked at."""

_FEWEST_BY_NAME = {Naming.PERSON: 3, Naming.SOURCE: 3, Naming.ID: 5}
# A folder of subclasses also holds images that look alike. Only their number tells patients from them, and
# subclasses are seldom numbered.
_FEWEST_NUMBERED, _FEWEST_WORDS = (10, 4), (16, 8)
"""Values in all, and in the typical class."""
_LEAST_SHARE_IN_COMPANY = 0.1
_LEAST_RESEMBLANCE = 0.6
_LEAST_Z = 3.3
_MOST_ANCHORS = 4000
_ANCHORS_IN_A_GROUP = 8


@dataclass(frozen=True)
class _Partition:
    candidate: Candidate
    groups: Rows
    """By image. One without a value is alone in its group."""

    def holds(self, finer: Rows) -> bool:
        """Whether it joins groups of `finer`, and divides none."""
        pieces = len(np.unique(self.groups * (finer.max() + 1) + finer))
        return bool(pieces == finer.max() + 1 > self.groups.max() + 1)


def infer_groups(catalog: Catalog, appearance: Callable[[], Appearance], *, with_folders: bool) -> None:
    """Give the images groups, or wider ones than they have: a patient may have several videos."""
    items, declared = catalog.items, catalog.grouping
    if declared and declared.noun in map(plural, PEOPLE):
        return
    evidence = _Evidence(items, cache(appearance))
    distinct: dict[bytes, _Partition] = {}
    for candidate in candidates(catalog, with_folders=with_folders):
        groups = _numbered(candidate.values)
        known = distinct.get(groups.tobytes())
        if 0 < groups.max() < len(items) - 1 and (known is None or candidate.naming > known.candidate.naming):
            distinct[groups.tobytes()] = _Partition(candidate, groups)
    options = list(distinct.values())

    chosen, groups = None, _numbered([item.group for item in items])
    if groups.max() == len(items) - 1:
        if (chosen := evidence.plainest(options)) is None:
            return
        groups = chosen.groups
    for option in sorted(options, key=lambda each: -each.groups.max()):
        if chosen and chosen.candidate.naming == Naming.PERSON:
            break
        if option.holds(groups) and evidence.widens(option, groups):
            chosen, groups = option, option.groups
    if chosen:
        _take(catalog, chosen.candidate, was_declared=declared is not None)


def _take(catalog: Catalog, candidate: Candidate, *, was_declared: bool) -> None:
    for item, value in zip(catalog.items, candidate.values, strict=True):
        item.group = value or None
    if None in candidate.values:
        extend_groups(catalog)
    for item, value in zip(catalog.items, candidate.values, strict=True):
        item.group = item.group or (item.image_name if value == "" else None)
    is_named = was_declared or candidate.naming > Naming.NONE
    catalog.grouping = Grouping(candidate.origin, plural(candidate.noun), is_named)
    leave_out_ungrouped(catalog)


def _numbered(values: Sequence[object]) -> Rows:
    """In order of appearance, so that equal partitions give equal arrays."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value or row, len(numbers)) for row, value in enumerate(values)])


class _Evidence:
    def __init__(self, items: Sequence[Item], appearance: Callable[[], Appearance]) -> None:
        self._appearance = appearance
        self._classes = _numbered([repr(item.label) for item in items])
        self._has_one_class = np.array([isinstance(item.label, str) for item in items])
        # A given test split has no say in how the rest is divided.
        self._is_development = np.array([item.split != "test" for item in items])

    def plainest(self, options: Sequence[_Partition]) -> _Partition | None:
        """One that names a patient or the like; else the one that would leak most; else any with an id."""
        alone = np.arange(len(self._classes))

        def leak(option: _Partition) -> float:
            in_company = np.count_nonzero(np.bincount(option.groups)[option.groups] > 1)
            return max(self._resemblance(option.groups, alone) - 0.5, 0) * int(in_company)

        ranks = {}
        for place, option in enumerate(options):
            if self._is_named(option):
                ranks[place] = option.candidate.naming, leak(option)
            elif self._has_many(option) and (size := leak(option)):
                ranks[place] = Naming.ID, size
        return options[max(ranks, key=ranks.__getitem__)] if ranks else None

    def widens(self, option: _Partition, finer: Rows) -> bool:
        if option.candidate.naming == Naming.PERSON and self._is_named(option):
            return True
        is_plausible = self._has_many(option) or (
            option.candidate.naming == Naming.SOURCE and self._is_named(option)
        )
        return is_plausible and self._resemblance(option.groups, finer) > 0

    def _is_named(self, option: _Partition) -> bool:
        fewest = _FEWEST_BY_NAME.get(option.candidate.naming)
        values = set(option.candidate.values) - {"", None}
        return fewest is not None and len(values) >= fewest and self._in_typical_class(option.groups) >= 2

    def _has_many(self, option: _Partition) -> bool:
        sizes = np.bincount(option.groups[self._is_development], minlength=len(option.groups))
        in_company = self._is_development & (sizes[option.groups] > 1)
        valued = [value.rpartition("/")[2] for value in option.candidate.values if value]
        are_numbered = 2 * sum(any(map(str.isdigit, value)) for value in set(valued)) > len(set(valued))
        in_all, in_a_class = _FEWEST_NUMBERED if are_numbered else _FEWEST_WORDS
        return bool(
            np.count_nonzero(sizes > 1) >= in_all
            and in_company.sum() >= _LEAST_SHARE_IN_COMPANY * min(len(valued), self._is_development.sum())
            and self._in_typical_class(option.groups) >= in_a_class
        )

    def _in_typical_class(self, groups: Rows) -> float:
        """A label, or anything that a label decides, has one value in each class."""
        if not self._has_one_class.any():
            return float(groups.max() + 1)
        pairs = np.unique((self._classes * len(groups) + groups)[self._has_one_class])
        return float(np.median(np.unique(pairs // len(groups), return_counts=True)[1]))

    def _resemblance(self, groups: Rows, finer: Rows) -> float:
        """How often an image lies nearer to another of its group than to a stranger of that other's class.

        The two come from different groups of `finer`. It is 0 unless that is clearly more often than not.
        """
        appearance, rng = self._appearance(), np.random.default_rng(0)
        rows = rng.permutation(np.flatnonzero(self._is_development & np.isfinite(appearance[:, 0])))
        mates = _next_alike(rows, groups)
        usable = finer[rows] != finer[mates]
        anchors, mates = rows[usable], mates[usable]
        order = np.argsort(groups[anchors], kind="stable")
        place_in_group = np.arange(len(order)) - np.searchsorted(
            groups[anchors][order], groups[anchors][order]
        )
        few = np.sort(order[place_in_group < _ANCHORS_IN_A_GROUP])[:_MOST_ANCHORS]
        anchors, mates = anchors[few], mates[few]
        wins = np.zeros(len(anchors))
        counts = np.zeros(len(anchors))
        for _ in range(_ANCHORS_IN_A_GROUP):
            shuffled, classmate = rng.permutation(rows), np.zeros(len(groups), np.int64)
            classmate[shuffled] = _next_alike(shuffled, self._classes)
            strangers = classmate[mates]
            near, far = (
                np.square(appearance[anchors] - appearance[each]).sum(axis=1) for each in (mates, strangers)
            )
            is_fair = groups[strangers] != groups[anchors]
            wins += is_fair * (1 + np.sign(far - near)) / 2
            counts += is_fair
        shares = wins[counts > 0] / counts[counts > 0]
        if not len(shares):
            return 0
        # Without resemblance a share is about uniform, and each pair may count twice.
        z = (shares.mean() - 0.5) / np.sqrt(2 / 12 / len(shares))
        return float(shares.mean()) if shares.mean() >= _LEAST_RESEMBLANCE and z >= _LEAST_Z else 0


def _next_alike(rows: Rows, kinds: Rows) -> Rows:
    """For each of `rows`, the next of the same kind, going round; itself if it is the only one."""
    order = np.argsort(kinds[rows], kind="stable")
    ordered = kinds[rows][order]
    following = np.arange(1, len(rows) + 1)
    is_last = following == np.searchsorted(ordered, ordered, "right")
    following[is_last] = np.searchsorted(ordered, ordered[is_last])
    partners = np.empty_like(rows)
    partners[order] = rows[order[following]]
    return partners
