"""A data set with a fraction of its labels, as if the rest had never been given."""

from dataclasses import replace

import numpy as np

from augsearch.data import cache
from augsearch.data.dataset import UNKNOWN, Dataset


def with_fewer_labels(dataset: Dataset, fraction: float, seed: int) -> Dataset:
    """The test split keeps all. Every class keeps an image, and a smaller fraction's images are among a larger's."""
    targets = dataset.development.targets
    if fraction == 1 or targets is None:
        return dataset
    labelled = np.random.default_rng(seed).permutation(np.flatnonzero((targets != UNKNOWN).any(axis=1)))
    shown = targets[labelled] == 1
    # An image with several classes stands for its rarest.
    rarest = np.where(shown, shown.sum(axis=0), np.inf).argmin(axis=1)
    strata = np.where(shown.any(axis=1), rarest, -1)
    fewer = np.full_like(targets, UNKNOWN)
    for stratum in np.unique(strata):
        rows = labelled[strata == stratum]
        kept = rows[: max(1, round(fraction * len(rows)))]
        fewer[kept] = targets[kept]
    return replace(
        dataset,
        development=replace(dataset.development, targets=fewer),
        development_fingerprint=cache.digest(dataset.development_fingerprint, fewer.tobytes()),
    )
