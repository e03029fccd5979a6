"""The images to label: a random share to test on, and the rest picked among those that give none of them away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from augsearch.data.catalog import Item
from augsearch.data.dataset import Dataset, Rows, Samples
from augsearch.data.splits.leaks import Link, linked
from augsearch.errors import InputError
from augsearch.scoring.picking import pick
from augsearch.scoring.ridge import Features
from augsearch.wording import counted

FEWEST = 4
"""Two images to fit a probe to, and two to score it on."""


@dataclass(frozen=True)
class Selection:
    """Rows of the catalog and of the cache."""

    picked: Rows
    tested: Rows
    test_groups: int | None
    """How many groups the test images come from, where the data has groups."""

    @property
    def rows(self) -> Rows:
        """Picked and tested ones in turn, so that whoever stops labelling early has some of each."""
        places = np.concatenate([np.arange(len(part)) / len(part) for part in (self.picked, self.tested)])
        return np.concatenate([self.picked, self.tested])[np.argsort(places, kind="stable")]

    @property
    def splits(self) -> list[str]:
        return ["test" if is_tested else "train" for is_tested in np.isin(self.rows, self.tested)]


def check_count(count: object) -> None:
    if not isinstance(count, Integral) or int(count) < FEWEST:
        raise InputError(
            f"The count must be a whole number of {FEWEST} or more, since half of the images are tested on. "
            f"Got {count!r}."
        )


def choose(
    dataset: Dataset, items: Sequence[Item], count: int, seed: int, encoded: Callable[[Samples], Features]
) -> Selection:
    """Test images come from the data's usual test split, which no earlier pretraining on this data has seen."""
    development, test = dataset.development, dataset.test
    if count > len(development) + len(test):
        raise InputError(
            f"The count is {count:,}, but there are only {counted(len(development) + len(test), 'image')} to "
            "choose from. Lower it, or add images."
        )
    wanted = max(count // 2, count - len(development))
    drawn = np.random.default_rng(seed).permutation(len(test))[:wanted]
    tested = test.rows[drawn]
    candidates = _apart_from(development, tested, items)
    if len(candidates) < count - len(tested) or not len(tested):
        raise InputError(
            f"Cannot choose {count:,} images: {len(tested):,} are drawn for testing, and {len(candidates):,} others "
            "share no group or copy with those. Lower the count, name the groups with --group-by, or replace the "
            "data's own split with --set leaks=resplit."
        )
    picked = candidates.rows[pick(encoded(candidates), count - len(tested), seed)]
    return Selection(picked, tested, len(dataset.groups_in(test.select(drawn))) or None)


def is_one_recording(items: Sequence[Item]) -> bool:
    return items[0].group is not None and len({item.group for item in items}) == 1


def _apart_from(development: Samples, tested: Rows, items: Sequence[Item]) -> Samples:
    """Stricter than a split that the data gives, which may divide guessed groups and suspected copies."""
    links: list[Link] = [lambda item: item.copy_of, lambda item: item.kin]
    if not is_one_recording(items):
        links.append(lambda item: item.group)
    candidates = [items[row] for row in development.rows]
    barred = set(map(id, linked(candidates, [items[row] for row in tested], links)))
    return development.select(np.flatnonzero([id(item) not in barred for item in candidates]))
