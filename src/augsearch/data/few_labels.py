"""A data set with a fraction of its labels, as if the rest had never been given."""

from dataclasses import replace

import numpy as np

from augsearch.data import cache
from augsearch.data.dataset import Dataset
from augsearch.data.labels import by_stratum, rarest_classes
from augsearch.data.targets import as_bytes


def with_fewer_labels(dataset: Dataset, fraction: float, seed: int) -> Dataset:
    """The test split keeps all. Every class keeps an image, and a smaller fraction's images are among a larger's."""
    labels = dataset.development.labels
    if fraction == 1 or labels is None:
        return dataset
    labelled = np.random.default_rng(seed).permutation(np.flatnonzero(labels.is_labelled))
    # An image with several classes stands for its rarest.
    strata = rarest_classes(labels[labelled].positives)
    is_kept = np.zeros(len(labels), bool)
    for rows in by_stratum(labelled, strata):
        is_kept[rows[: max(1, round(fraction * len(rows)))]] = True
    fewer = labels.only(is_kept)
    return replace(
        dataset,
        development=replace(dataset.development, labels=fewer),
        development_fingerprint=cache.digest(dataset.development_fingerprint, as_bytes(fewer)),
    )
