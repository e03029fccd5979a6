"""The one way in: from what the user points at to a `Dataset`."""

from collections.abc import Callable

import numpy as np

from augsearch.data import cache
from augsearch.data.conform import Form
from augsearch.data.dataset import Dataset, Samples, Skipped
from augsearch.data.format import Size
from augsearch.data.plan import plan
from augsearch.data.source import Source
from augsearch.data.store import store
from augsearch.data.survey import Survey, survey
from augsearch.data.targets import class_order, group_numbers, target_matrix
from augsearch.settings.data import DataSettings


def load_dataset(source: Source, settings: DataSettings, cache_size: Callable[[Size], Size]) -> Dataset:
    """`cache_size` turns the data's typical (height, width) into the size at which it is cached."""
    catalog = plan(source, settings)
    addresses = [(item.path, item.frame or 0) for item in catalog.items]
    seen = [address for address, item in zip(addresses, catalog.items, strict=True) if item.split != "test"]
    found = Survey(*cache.remembered(cache.digest("survey", catalog.signature, seen), lambda: survey(seen)))
    native = (found.native_size[0], found.native_size[1])
    low, high = settings.intensity_range or found.scale
    height, width = cache_size(native)
    form = Form(
        (int(height), int(width)),
        found.channels,
        found.dtype,
        (float(low), float(high)),
        bool(settings.intensity_range),
    )
    stored = store(catalog.signature, addresses, form)
    rows = np.array([row for row in range(len(addresses)) if row not in stored.problems], np.int64)
    items = [catalog.items[row] for row in rows]
    is_test = np.array([item.split == "test" for item in items])
    classes = class_order(catalog, [item for item in items if item.split != "test"])
    task = "none" if source.no_labels or not classes else catalog.task
    groups, group_names = group_numbers(items) if items[0].group else (None, ())
    times = np.array([item.time for item in items], float)
    everything = Samples(
        stored.pixels,
        rows,
        None if task == "none" else target_matrix(items, classes),
        groups,
        None if np.isnan(times).all() else times,
    )
    development, test = (
        everything.select(np.flatnonzero(~is_test)),
        everything.select(np.flatnonzero(is_test)),
    )
    is_validation = np.array([item.split == "validation" for item in items])[~is_test]
    records = stored.records[development.rows]
    mean = records["mean"].mean(axis=0)

    def fingerprint(samples: Samples, *more: object) -> str:
        arrays = (stored.records["digest"][samples.rows], samples.targets, samples.groups, samples.times)
        return cache.digest(
            form.shape, *(None if array is None else array.tobytes() for array in arrays), *more
        )

    return Dataset(
        name=catalog.name,
        task=task,
        class_names=() if task == "none" else classes,
        group_names=group_names,
        development=development,
        is_validation=is_validation,
        test=test,
        grey=form.channels in (1, 3) and bool(records["grey"].all()),
        mean=tuple(mean.tolist()),
        std=tuple(np.sqrt(np.maximum(records["square"].mean(axis=0) - mean**2, 1e-6)).tolist()),
        scale=form.scale,
        development_fingerprint=fingerprint(development, is_validation.tobytes()),
        test_fingerprint=fingerprint(test),
        skipped=(
            *catalog.unreadable,
            *(Skipped(catalog.items[row].name, why) for row, why in stored.problems.items()),
            *catalog.left_out,
        ),
        warnings=tuple(catalog.warnings),
        native_size=native,
    )
