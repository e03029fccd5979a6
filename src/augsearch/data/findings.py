"""What will hurt a search or its verdict: duplicates, leaks, absent classes, lost values."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import Catalog, some
from augsearch.data.dataset import Dataset, Leakage, Rows, Samples
from augsearch.data.decode.resize import Form
from augsearch.data.splits.leaks import Link, linked
from augsearch.wording import counted

_MANY_CLIPPED = 0.01
_PAIRS_TRIED = 100
_NEARLY_SAME = 0.01
"""The mean difference of two frames, on the scale from 0 to 1."""


def count_duplicates(catalog: Catalog) -> int:
    items = (*catalog.items, *(item for item, _ in catalog.removed))
    copies = [item.copy_of for item in items if item.copy_of is not None]
    return len(copies) - len(set(copies))


def find_leakage(catalog: Catalog) -> Leakage:
    def shared(link: Link) -> list[Any]:
        pairs = dict.fromkeys((link(item), item.split) for item in catalog.items if link(item) is not None)
        return [value for value, splits in Counter(value for value, _ in pairs).items() if splits > 1]

    links: list[Link] = [lambda item: item.group, lambda item: item.copy_of]
    groups, pictures = map(shared, links)
    test = catalog.inside("test")
    kept = linked(catalog.outside("test"), test, links) if groups or pictures else []
    trained_on = sum(item.was_trained_on for item in test)
    suspected = sum(item.may_be_trained_on for item in test)
    return Leakage(tuple(groups), len(pictures), len(kept), catalog.leaks_removed, trained_on, suspected)


def warnings_about(dataset: Dataset, records: NDArray[np.void], form: Form) -> Iterator[str]:
    """`records` are those of the data set's images."""
    yield from _about_pixels(records, form)
    yield from _about_repeats(dataset, form)
    yield from _about_splits(dataset)
    if dataset.task != "none":
        yield from about_classes(dataset)


def _about_pixels(records: NDArray[np.void], form: Form) -> Iterator[str]:
    if missing := int(records["missing"].sum()):
        images = counted(int(np.count_nonzero(records["missing"])), "image")
        yield f"{counted(missing, 'value')} in {images} are NaN, infinite or marked as no data. Training sees 0."
    if (clipped := float(records["clipped"].mean())) > _MANY_CLIPPED:
        yield (
            f"{clipped:.0%} of the values lie outside the scale, {form.scale[0]:g} to {form.scale[1]:g}, and are "
            "clipped to it. Give another with --set intensity_range=LOW,HIGH."
        )


def _about_repeats(dataset: Dataset, form: Form) -> Iterator[str]:
    if (share := _share_of_still_frames(dataset.development, form)) > 0.2:
        yield (
            f"About {share:.0%} of the frames are near duplicates of the frame before, so there is less to learn "
            "from than their number suggests. For video, lower fps."
        )


def _share_of_still_frames(samples: Samples, form: Form) -> float:
    if samples.groups is None or samples.times is None:
        return 0
    order = np.lexsort((samples.times, samples.groups))
    follows = (np.diff(samples.groups[order]) == 0) & np.isfinite(np.diff(samples.times[order]))
    places = np.random.default_rng(0).permutation(np.flatnonzero(follows))[:_PAIRS_TRIED]
    pairs = (samples.images(order[place : place + 2]).astype(np.float32) for place in places)
    still = [np.abs(first - second).mean() < _NEARLY_SAME * form.white for first, second in pairs]
    return sum(still) / max(1, len(still))


def _about_splits(dataset: Dataset) -> Iterator[str]:
    if leaked := dataset.leakage.groups:
        fix = (
            "Splitting by group needs 3 groups or more."
            if len(dataset.group_names) < 3
            else "For a split by group, use --set leaks=resplit."
        )
        groups = counted(len(leaked), "group")
        yield f"The split leaks: {groups} on two sides of it, so scores may be too high. {fix}"
    if dataset.leakage.images:
        yield f"The split leaks: {counted(dataset.leakage.images, 'image')} with a copy in another split."
    if suspected := dataset.leakage.maybe_trained_on:
        yield (
            f"The groups of {counted(suspected, 'test image')} are named like groups that the encoder was trained "
            "on. If they are the same, name them with --group-by, and they are not tested on."
        )
    if empty := [name for name, split in named_splits(dataset).items() if not len(split)]:
        yield f"The {' and the '.join(empty)} split has no image. Train, validation and test need 3 images or more."


def about_classes(dataset: Dataset) -> Iterator[str]:
    for name, split in named_splits(dataset).items():
        if not len(split):
            continue
        if not len(split.labelled()):
            yield f"No image of the {name} split has a label, so nothing can be scored there."
        elif absent := [dataset.class_names[n] for n in np.flatnonzero(class_counts(split) == 0)]:
            yield f"These classes are absent from the {name} split, so its scores leave them out: {some(absent, 10)}."
    trained = set(dataset.class_names)
    if only_tested := [name for name, _ in dataset.class_counts if name not in trained]:
        yield f"Only the test split has {some(only_tested, 10)}: absent from training, and left out of the scores."
    counts = [count for _, count in dataset.class_counts if count]
    if dataset.task == "multiclass" and len(counts) == 1:
        yield "Every labelled image has the same class. Scoring needs two classes or more."
    elif dataset.task != "segmentation" and counts and max(counts) > 20 * min(counts):
        yield f"The classes are unbalanced: from {min(counts):,} to {max(counts):,} images each."


def named_splits(dataset: Dataset) -> dict[str, Samples]:
    return {"train": dataset.train, "validation": dataset.validation, "test": dataset.test}


def class_counts(samples: Samples) -> Rows:
    return np.zeros(0, np.int64) if samples.labels is None else samples.labels.counts
