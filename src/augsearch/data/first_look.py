"""What the images' thumbnails show before any split is made: copies, resemblance, and what an encoder has seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from augsearch.data.cache.thumbnails import Thumbnails, appearance, load_thumbnails
from augsearch.data.catalog import Catalog, Item
from augsearch.data.copies.clusters import copy_clusters
from augsearch.data.groups.evidence import Appearance
from augsearch.data.splits.completing import SHARE, sampled
from augsearch.data.trained_on import TrainedOn
from augsearch.settings.data import DataSettings


class FirstLook:
    def __init__(self, catalog: Catalog, settings: DataSettings, *, is_sampled: bool) -> None:
        self._items = catalog.items
        if is_sampled and settings.sample:
            # A sample is there to spare reading everything. This many fill a test split of its size.
            self._items = sampled(catalog.items, round(settings.sample / SHARE), settings.split_seed)
        self._thumbnails = load_thumbnails(replace(catalog, items=self._items), settings)
        self._rows = {id(item): row for row, item in enumerate(self._items)}

    def among(self, items: Sequence[Item]) -> list[Item]:
        """Those that were looked at."""
        return [item for item in items if id(item) in self._rows]

    def thumbnails_of(self, items: Sequence[Item]) -> Thumbnails:
        rows = [self._rows[id(item)] for item in items]
        return self._thumbnails if rows == list(range(len(self._items))) else self._thumbnails[rows]

    def appearance(self, items: Sequence[Item]) -> Appearance:
        known = appearance(self._thumbnails)
        unknown = np.full((1, known.shape[1]), np.nan, np.float32)
        return np.concatenate([known, unknown])[[self._rows.get(id(item), -1) for item in items]]

    def mark_copies(self) -> None:
        # The labels of a given test split must not decide what is trained on.
        classes = [
            item.label if isinstance(item.label, str) and item.split != "test" else None
            for item in self._items
        ]
        names = [item.image_name for item in self._items]
        confirmed, suspected = copy_clusters(self._thumbnails, names, classes)
        for row in np.flatnonzero(np.bincount(suspected)[suspected] > 1).tolist():
            self._items[row].kin = int(suspected[row])
        for row in np.flatnonzero(np.bincount(confirmed)[confirmed] > 1).tolist():
            self._items[row].copy_of = int(confirmed[row])

    def mark_trained_on(self, catalog: Catalog, trained_on: TrainedOn) -> None:
        for row in np.flatnonzero(trained_on.holds_images(self._thumbnails)).tolist():
            self._items[row].was_trained_on = True
        names = {item.group for item in catalog.items if item.group}
        # A lone group lies on both sides of any split.
        if len(names) > 1:
            held = trained_on.holds_groups([*names, *catalog.group_ids.values()])
            for item in catalog.items:
                if item.group in held or catalog.group_ids.get(item.group or "") in held:
                    item.may_be_trained_on = item.has_guessed_group
                    item.was_trained_on |= not item.has_guessed_group
