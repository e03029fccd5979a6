"""The one way in: from what the user points at to a `Dataset`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from augsearch.data import cache, findings
from augsearch.data.cache.masks import Masks, load_masks
from augsearch.data.cache.pixels import JPEG_QUALITY
from augsearch.data.cache.store import Stored, store
from augsearch.data.cache.stored_values import stored_values
from augsearch.data.cache.thumbnails import Thumbnails
from augsearch.data.catalog import Catalog, some
from augsearch.data.dataset import Dataset, Placement, Rows, Samples, Skipped
from augsearch.data.decode.resize import Form, fit_for
from augsearch.data.decode.scan import Scan, scan
from augsearch.data.labels import Labels
from augsearch.data.plan import plan
from augsearch.data.source import Source
from augsearch.data.targets import as_bytes, group_numbers
from augsearch.data.trained_on import TrainedOn, group_digest
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size
from augsearch.wording import counted

_FEW_UNREADABLE = 3
# As shares of the scale that weights know: values further out, or in a narrower band, are of another kind.
_OVERHANG, _FAINTEST = 0.25, 1 / 64


def load_dataset(source: Source, settings: DataSettings, cache_size: Callable[[Size], Size]) -> Dataset:
    """`cache_size` turns the data's typical (height, width) into the size at which it is cached."""
    catalog, thumbnails = plan(source, settings)
    if source.no_labels:
        catalog.task = "none"
    addresses = [item.address for item in catalog.items]
    scanned = [
        address for address, item in zip(addresses, catalog.items, strict=True) if item.split != "test"
    ]
    found = Scan.from_json(
        cache.remembered(cache.digest("scan", catalog.signature, scanned), lambda: scan(scanned))
    )
    height, width = cache_size(found.native_size)
    low, high = settings.intensity_range or _scale(found, source.scale_of_weights)
    origin = "user" if settings.intensity_range else found.scale_from
    form = Form((int(height), int(width)), found.channels, found.dtype, (float(low), float(high)), origin)
    form = replace(form, fit=fit_for(settings, catalog.task))
    stored = store(catalog.signature, addresses, form, settings.cache_limit_gb, catalog=catalog)
    masks = load_masks(catalog, stored, form, settings) if catalog.task == "segmentation" else None
    rows = _readable_rows(catalog, stored, settings)
    dataset = _assemble(catalog, stored, masks, rows, form)
    dataset = replace(dataset, stored_values=stored_values(catalog.signature, addresses, form))
    warnings = [*catalog.warnings, *findings.warnings_about(dataset, stored.records[rows], form)]
    if stored.lossy:
        warnings.append(
            f"The images do not fit the cache raw, so it holds them as JPEG of quality {JPEG_QUALITY}."
        )
    seen = _seen(catalog, dataset, thumbnails)
    return replace(dataset, native_size=found.native_size, warnings=tuple(dict.fromkeys(warnings)), seen=seen)


def _scale(found: Scan, of_weights: tuple[float, float] | None) -> tuple[float, float]:
    """A scale that is fitted to the values differs between two samples of one kind of image. Weights know one."""
    if of_weights is None or found.scale_from != "values":
        return found.scale
    low, high = ((end - of_weights[0]) / (of_weights[1] - of_weights[0]) for end in found.scale)
    return of_weights if low > -_OVERHANG and high < 1 + _OVERHANG and high - low > _FAINTEST else found.scale


def _seen(catalog: Catalog, dataset: Dataset, thumbnails: Thumbnails) -> TrainedOn:
    rows, salt = dataset.development.rows, dataset.development_fingerprint[:8]
    items = [catalog.items[row] for row in rows.tolist()]
    names = ((catalog.group_ids.get(item.group, item.group), item) for item in items if item.group)
    # An image without a group is known by its thumbnail, and its file's name may be any other's.
    shared = dict.fromkeys(name for name, item in names if name != item.lone_group)
    groups = tuple(group_digest(name, salt) for name in shared)
    return TrainedOn(thumbnails[rows], groups)


def _placements(catalog: Catalog, stored: Stored) -> list[Placement]:
    kept = ((item, stored.problems.get(row)) for row, item in enumerate(catalog.items))
    return [
        Placement(item.image_name, item.group, item.split, item.copy_of, reason)
        for item, reason in sorted(
            (*kept, *catalog.removed), key=lambda pair: (pair[0].name, pair[0].frame or 0)
        )
    ]


def _readable_rows(catalog: Catalog, stored: Stored, settings: DataSettings) -> Rows:
    lost: dict[str, Skipped] = {}
    for row, reason in sorted(stored.problems.items()):
        item = catalog.items[row]
        lost.setdefault(
            item.path, Skipped(item.name, f"{reason} (from frame {item.frame})" if item.frame else reason)
        )
    files = len({item.path for item in catalog.items}) + len(catalog.unreadable)
    catalog.unreadable += lost.values()
    if bad := len(catalog.unreadable):
        if bad > max(_FEW_UNREADABLE, settings.max_unreadable * files):
            reasons = some((f"{skipped.path} {skipped.reason}" for skipped in catalog.unreadable), 3)
            raise InputError(
                f"{bad:,} of {files:,} files cannot be read, which is more than {settings.max_unreadable:.0%}: "
                f"{reasons}. Mend or remove them, or go on without them with --set max_unreadable=1."
            )
        catalog.warnings.append(f"Skipped {counted(bad, 'file')} that cannot be read.")
    return np.setdiff1d(np.arange(len(catalog.items)), list(stored.problems)).astype(np.int64)


def _assemble(catalog: Catalog, stored: Stored, masks: Masks | None, rows: Rows, form: Form) -> Dataset:
    items = [catalog.items[row] for row in rows.tolist()]
    splits = np.array([item.split for item in items])
    classes: tuple[str, ...] = ()
    labels = None
    if masks:
        classes, labels = masks.class_names, masks.presence[rows]
    elif catalog.task != "none":
        classes = catalog.class_order([item for item in items if item.split != "test"])
        labels = Labels.named([item.label for item in items], classes) if classes else None
    groups, group_names = group_numbers(items)
    times = np.array([item.time for item in items], float)
    everything = Samples(
        stored.pixels,
        rows,
        labels,
        groups,
        None if np.isnan(times).all() else times,
        masks and masks.stored.pixels,
    )
    development, test = (
        everything.select(np.flatnonzero((splits == "test") == side)) for side in (False, True)
    )
    if not group_names:
        everything, development, test = map(_grouped_only_with_copies, (everything, development, test))
    is_validation = splits[splits != "test"] == "validation"
    counts = dict(zip(classes, findings.class_counts(everything).tolist(), strict=True))
    if classes:
        counts |= Counter(
            item.label for item in items if isinstance(item.label, str) and item.label not in counts
        )

    def fingerprint(samples: Samples, *more: object) -> str:
        digests = [each.records["digest"][samples.rows] for each in (stored, masks and masks.stored) if each]
        times = samples.times if samples.times is not None and np.isfinite(samples.times).any() else None
        return cache.digest(
            form.shape,
            *(array.tobytes() for array in digests),
            None if samples.labels is None else as_bytes(samples.labels),
            *(None if array is None else array.tobytes() for array in (samples.groups, times)),
            *more,
        )

    records = stored.records[development.rows]
    mean = records["mean"].mean(axis=0)
    variance = records["square"].mean(axis=0) - mean**2
    return Dataset(
        name=catalog.name,
        task=catalog.task if classes else "none",
        class_names=classes,
        group_names=group_names,
        development=development,
        is_validation=is_validation,
        test=test,
        grey=form.channels in (1, 3) and bool(records["grey"].all()),
        mean=tuple(mean.tolist()),
        # Never 0, since training divides by it.
        std=tuple(np.sqrt(np.maximum(variance, 1e-6)).tolist()),
        scale=form.scale,
        development_fingerprint=fingerprint(development, is_validation.tobytes()),
        test_fingerprint=fingerprint(test),
        skipped=(*catalog.unreadable, *catalog.left_out),
        overall_mean=tuple(stored.records["mean"][rows].mean(axis=0).tolist()),
        class_counts=tuple(counts.items()),
        image_names=[item.image_name for item in catalog.items],
        duplicates=findings.count_duplicates(catalog),
        leakage=findings.find_leakage(catalog),
        files=list(catalog.files.values()),
        grouping=catalog.grouping,
        placements=partial(_placements, catalog, stored),
        with_made_test=None if catalog.has_given_test else everything,
    )


def _grouped_only_with_copies(samples: Samples) -> Samples:
    has_copies = samples.groups is not None and len(np.unique(samples.groups)) < len(samples)
    return samples if has_copies else replace(samples, groups=None)
