"""What the classes and the pixels say of a candidate grouping.

A candidate counts by its name if that names a source, such as `lesion` or `donor`, or an id, and it has enough
values. The typical class must hold several of them, so a label never counts.

It counts by its structure if many of its values have several images each, and those images resemble one another:
an image lies nearer to one of its group than to a stranger clearly more often than by chance. If nothing else
counts, a few numbered volumes do, provided that the resemblance is strong. The constants below give the numbers.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import Item
from augsearch.data.dataset import Rows
from augsearch.data.groups.candidates import Candidate, Naming, names_a_class

Appearance = NDArray[np.float32]
"""[images, d], close for images that look alike. NaN where an image was not looked at."""

_FEWEST_BY_NAME = {Naming.PERSON: 3, Naming.SOURCE: 3, Naming.ID: 5}
# A folder of subclasses also holds images that look alike. Only their number tells patients from them, and
# subclasses are seldom numbered.
_FEWEST_NUMBERED, _FEWEST_WORDS = (10, 4), (16, 8)
"""Values in all, and in the typical class."""
_FEWEST_VOLUMES = 6, 3
_STRONG_RESEMBLANCE = 0.7
_NEARLY_ALL = 0.9
_LEAST_SHARE_IN_COMPANY = 0.1
_LEAST_RESEMBLANCE = 0.6
_LEAST_Z = 3.3
_MOST_ANCHORS = 4000
_ANCHORS_IN_A_GROUP, _ANCHORS_IN_ONE_OF_FEW = 8, 32
_STRANGERS = 8


@dataclass(frozen=True)
class Partition:
    candidate: Candidate
    groups: Rows
    """By image. One without a value is alone in its group."""

    def holds(self, finer: Rows) -> bool:
        """Whether it joins groups of `finer`, and divides none."""
        pieces = len(np.unique(self.groups * (finer.max() + 1) + finer))
        return bool(pieces == finer.max() + 1 > self.groups.max() + 1)


def numbered(values: Sequence[object]) -> Rows:
    """In order of appearance, so that equal partitions give equal arrays."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value or row, len(numbers)) for row, value in enumerate(values)])


class Evidence:
    def __init__(self, items: Sequence[Item], appearance: Callable[[], Appearance]) -> None:
        self._appearance = appearance
        self._classes = numbered([repr(item.label) for item in items])
        self._has_one_class = np.array([isinstance(item.label, str) for item in items])
        # A given test split has no say in how the rest is divided.
        self._is_development = np.array([item.split != "test" for item in items])
        held = "validation" if self._is_development.all() else "test"
        self._is_held = np.array([item.split == held for item in items])

    def plainest(self, options: Sequence[Partition]) -> Partition | None:
        """One that names a patient or the like; else the one that would leak most; else any with an id."""
        alone = np.arange(len(self._classes))

        def leak(option: Partition) -> float:
            in_company = np.count_nonzero(np.bincount(option.groups)[option.groups] > 1)
            return max(self._resemblance(option.groups, alone) - 0.5, 0) * int(in_company)

        ranks = {}
        for place, option in enumerate(options):
            if self.is_named(option):
                ranks[place] = option.candidate.naming, leak(option)
            elif self._has_many(option) and (size := leak(option)):
                ranks[place] = Naming.ID, size
        if ranks:
            return options[max(ranks, key=ranks.__getitem__)]
        return max(filter(self._are_a_few_volumes, options), key=leak, default=None)

    def widens(self, option: Partition, finer: Rows) -> bool:
        if option.candidate.naming == Naming.PERSON and self.is_named(option):
            return True
        is_plausible = self._has_many(option) or (
            option.candidate.naming == Naming.SOURCE and self.is_named(option)
        )
        return is_plausible and self._resemblance(option.groups, finer) > 0

    def ignores_the_split(self, groups: Rows) -> bool:
        """Whether its values lie all over a given split and join no images that are alike, as annotators do."""
        is_shared = np.isin(groups[~self._is_held], groups[self._is_held])
        return (
            bool(2 * is_shared.sum() > len(is_shared)) and self._across_the_split(groups) < _LEAST_RESEMBLANCE
        )

    def starts_again(self, groups: Rows) -> bool:
        """Whether each side of a given split counts afresh: equal numbers look alike within a side, and not across."""
        groups = numbered(list(zip(groups, self._classes, strict=True)))
        fewer, more = sorted((set(groups[self._is_held == side]) for side in (True, False)), key=len)
        if not fewer or len(fewer & more) < _NEARLY_ALL * len(fewer):
            return False
        within = _clear_mean(self._on_both_sides(2 * groups + self._is_held, np.arange(len(groups))))
        return within >= _STRONG_RESEMBLANCE and self._across_the_split(groups) < (0.5 + within) / 2

    def _across_the_split(self, groups: Rows) -> float:
        """The resemblance of a group's two sides. It is 1 where nothing was looked at."""
        shares = self._on_both_sides(groups, self._is_held.astype(np.int64))
        return float(shares.mean()) if len(shares) else 1

    def _on_both_sides(self, groups: Rows, finer: Rows) -> NDArray[np.float64]:
        """Strangers come from the mate's side, since the two sides may differ as a whole."""
        kinds = 2 * self._classes + self._is_held
        return self._shares(groups, finer, np.ones(len(groups), bool), kinds, _ANCHORS_IN_ONE_OF_FEW)

    def _are_a_few_volumes(self, option: Partition) -> bool:
        """Few values must all be numbers in paths and look much alike. A folder's single digit may be a subclass."""
        kind, alone = option.candidate.kind, np.arange(len(option.groups))
        number = re.compile("[0-9]{2}" if kind == "folder" else "[0-9]")
        names = {value.rpartition("/")[2] for value in option.candidate.values if value}
        return (
            kind != "column"
            and all(number.search(name) and not names_a_class(name) for name in names)
            and self._has_many(option, _FEWEST_VOLUMES)
            and self._resemblance(option.groups, alone, _ANCHORS_IN_ONE_OF_FEW) >= _STRONG_RESEMBLANCE
        )

    def is_named(self, option: Partition) -> bool:
        fewest = _FEWEST_BY_NAME.get(option.candidate.naming)
        values = set(option.candidate.values) - {"", None}
        return fewest is not None and len(values) >= fewest and self._in_typical_class(option.groups) >= 2

    def _has_many(self, option: Partition, fewest: tuple[int, int] | None = None) -> bool:
        sizes = np.bincount(option.groups[self._is_development], minlength=len(option.groups))
        in_company = self._is_development & (sizes[option.groups] > 1)
        valued = [value.rpartition("/")[2] for value in option.candidate.values if value]
        are_numbered = 2 * sum(any(map(str.isdigit, value)) for value in set(valued)) > len(set(valued))
        in_all, in_a_class = fewest or (_FEWEST_NUMBERED if are_numbered else _FEWEST_WORDS)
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

    def _resemblance(self, groups: Rows, finer: Rows, most: int = _ANCHORS_IN_A_GROUP) -> float:
        """How often an image lies nearer to another of its group than to a stranger of that other's class.

        The two come from different groups of `finer`. It is 0 unless that is clearly more often than not.
        """
        return _clear_mean(self._shares(groups, finer, self._is_development, self._classes, most))

    def _shares(
        self, groups: Rows, finer: Rows, among: NDArray[np.bool_], kinds: Rows, most: int
    ) -> NDArray[np.float64]:
        """For `most` images of a group, the share of strangers of a mate's kind that lie further than the mate."""
        appearance, rng = self._appearance(), np.random.default_rng(0)
        rows = rng.permutation(np.flatnonzero(among & np.isfinite(appearance[:, 0])))
        mates = _next_alike(rows, groups)
        usable = finer[rows] != finer[mates]
        anchors, mates = rows[usable], mates[usable]
        order = np.argsort(groups[anchors], kind="stable")
        place_in_group = np.arange(len(order)) - np.searchsorted(
            groups[anchors][order], groups[anchors][order]
        )
        few = np.sort(order[place_in_group < most])[:_MOST_ANCHORS]
        anchors, mates = anchors[few], mates[few]
        wins = np.zeros(len(anchors))
        counts = np.zeros(len(anchors))
        for _ in range(_STRANGERS):
            shuffled, classmate = rng.permutation(rows), np.zeros(len(groups), np.int64)
            classmate[shuffled] = _next_alike(shuffled, kinds)
            strangers = classmate[mates]
            near, far = (
                np.square(appearance[anchors] - appearance[each]).sum(axis=1) for each in (mates, strangers)
            )
            is_fair = groups[strangers] != groups[anchors]
            wins += is_fair * (1 + np.sign(far - near)) / 2
            counts += is_fair
        return wins[counts > 0] / counts[counts > 0]


def _clear_mean(shares: NDArray[np.float64]) -> float:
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
