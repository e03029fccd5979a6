"""What a run's encoders make of its images: LID under each policy, and maps of the features by t-SNE."""

from collections.abc import Sequence
from statistics import geometric_mean

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from augsearch.data.dataset import UNKNOWN

UNLABELLED, NO_CLASS = "unlabelled", "none"
PERPLEXITY = 30


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Dimensions(_Stored):
    """The LID of each view under one frozen encoder. Every policy had the same images and seed."""

    encoder: str
    """Which one, in words."""
    batch_size: int
    by_policy: dict[str, tuple[float, ...]]

    def mean(self, policy: str) -> float:
        return geometric_mean(self.by_policy[policy])

    def table(self) -> pd.DataFrame:
        rows = [(name, view, lid) for name, each in self.by_policy.items() for view, lid in enumerate(each)]
        return pd.DataFrame(rows, columns=["policy", "view", "lid"])


class FeatureMap(_Stored):
    """The plain images under the encoder that one policy trained."""

    policy: str
    places: tuple[tuple[float, float], ...] = ()
    """Empty if `problem` says why."""
    lid: tuple[float, ...] = ()
    query: int = 0
    """The image of median LID."""
    neighbours: tuple[int, ...] = ()
    """The query's nearest, among the features and not on the map."""
    problem: str = ""


class Features(_Stored):
    neighbours: int
    split: str
    """Where the images come from, in words."""
    dimensions: Dimensions | str
    """Or why there are none."""
    maps: tuple[FeatureMap, ...]
    labels: tuple[str, ...]
    """Of each mapped image. Empty without class labels."""

    def tables(self) -> dict[str, pd.DataFrame]:
        rows = [
            (each.policy, image, *place, self.labels[image] if self.labels else None, lid, _role(each, image))
            for each in self.maps
            for image, (place, lid) in enumerate(zip(each.places, each.lid, strict=True))
        ]
        columns = ["policy", "image", "x", "y", "label", "lid", "role"]
        tables = {"tsne": pd.DataFrame(rows, columns=columns)} if rows else {}
        if isinstance(self.dimensions, Dimensions):
            tables["lid_by_policy"] = self.dimensions.table()
        return tables


def feature_map(
    policy: str,
    features: NDArray[np.float32],
    lid: NDArray[np.float32],
    neighbours: int,
    excluded: NDArray[np.bool_] | None,
    seed: int,
) -> FeatureMap:
    """`excluded` is [n, n]: the pairs that are not each other's neighbours."""
    from sklearn.manifold import TSNE

    if not np.ptp(features, axis=0).any():
        return FeatureMap(policy=policy, problem="every image has the same features.")
    tsne = TSNE(
        perplexity=min(PERPLEXITY, (len(features) - 1) / 3),
        init="pca" if features.shape[1] > 1 else "random",
        random_state=seed,
    )
    query = int(np.argsort(lid, kind="stable")[len(lid) // 2])
    distances = np.linalg.norm(features - features[query], axis=1)
    is_barred = np.zeros(len(lid), bool) if excluded is None else excluded[query]
    order = np.lexsort((distances, is_barred))
    return FeatureMap(
        policy=policy,
        places=tuple(map(tuple, tsne.fit_transform(features).tolist())),
        lid=tuple(lid.tolist()),
        query=query,
        neighbours=tuple(order[order != query][:neighbours].tolist()),
    )


def labels_in_words(targets: NDArray[np.int8], class_names: Sequence[str]) -> tuple[str, ...]:
    """An image of several classes is named by all of them."""
    return tuple(
        " + ".join(class_names[index] for index in np.flatnonzero(row == 1).tolist())
        or (UNLABELLED if (row == UNKNOWN).any() else NO_CLASS)
        for row in targets
    )


def _role(each: FeatureMap, image: int) -> str:
    return "query" if image == each.query else "neighbour" if image in each.neighbours else "other"
