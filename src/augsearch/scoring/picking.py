"""Which images are worth a label, by their features alone.

In `benchmarks/selecting.py --rules`, k-means, TypiClust and facility location did equally well, and picking the
farthest image first did no better than chance. k-means is the simplest of the three.
"""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize, scale

from augsearch.data.dataset import Rows
from augsearch.scoring.ridge import Features

_COMPONENTS = 64


def embedded(features: Features, seed: int) -> Features:
    """The leading components of unit vectors. Equal spreads give each layer's features their say."""
    # Centred first, a kind of image that makes up most of the data would spread over the whole sphere.
    directions = normalize(scale(features.astype(np.float64), with_mean=False))
    reduction = PCA(min(_COMPONENTS, *features.shape), random_state=seed)
    # Blank images have no variance to share out among the components.
    with np.errstate(invalid="ignore", divide="ignore"):
        points: Features = reduction.fit_transform(directions).astype(np.float32)
    return points


def clustered(points: Features, count: int, seed: int) -> KMeans:
    with warnings.catch_warnings():
        # Copies may leave fewer distinct points than clusters.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return KMeans(count, n_init=1, random_state=seed).fit(points)


def pick(features: Features, count: int, seed: int) -> Rows:
    """`count` different rows: of each k-means cluster, the one nearest to its centre. Large clusters come first."""
    points = embedded(features, seed)
    clusters = clustered(points, count, seed)
    distances = np.linalg.norm(points - clusters.cluster_centers_[clusters.labels_], axis=1)
    order = np.argsort(distances, kind="stable")
    _, firsts, sizes = np.unique(clusters.labels_[order], return_index=True, return_counts=True)
    central = order[firsts[np.argsort(-sizes, kind="stable")]]
    others = np.random.default_rng(seed).permutation(np.setdiff1d(order, central))
    return np.concatenate([central, others])[:count]
