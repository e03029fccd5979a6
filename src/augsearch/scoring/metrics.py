"""Accuracy, balanced accuracy, mAP, macro AUROC and mIoU, in points from 0 to 100.

Each is computed from counts that add up over images, so that an interval can leave out every block of the
test set in turn for the price of one pass. The values are scikit-learn's.
"""

from collections.abc import Callable
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from augsearch.data.dataset import UNKNOWN, Rows, Task
from augsearch.errors import InputError, unknown_name

Metric = Literal["accuracy", "balanced_accuracy", "map", "auroc", "miou"]
Targets = NDArray[np.int8]
"""[n, classes] of 1, 0 or UNKNOWN."""
Predictions = NDArray[np.floating[Any]]
"""[n, classes]; higher means more likely. NaN ranks below every number.

For `miou` it is [n, classes, 2]: the pixels that the predicted and the true mask share, and those in either.
"""
Floats = NDArray[np.float64]

_Pool = Callable[[Rows], Rows]
"""Turns the counts of each block, [blocks, ...], into those of each subset to score, [subsets, ...]."""

_PICK_ONE_CLASS = ("accuracy", "balanced_accuracy")


def default_metric(task: Task, *, balanced: bool = True) -> Metric:
    if task in ("segmentation", "multilabel"):
        return "miou" if task == "segmentation" else "map"
    return "balanced_accuracy" if balanced else "accuracy"


def check_metric(metric: str, task: Task) -> None:
    if metric not in get_args(Metric):
        raise unknown_name("metric", metric, get_args(Metric))
    if task == "segmentation" and metric != "miou":
        raise InputError(
            f"The metric {metric!r} scores a label for each image, but these are masks. Use miou."
        )
    if task != "segmentation" and metric == "miou":
        raise InputError("The metric 'miou' scores masks, and this data has none. Give --masks.")
    if task == "multilabel" and metric in _PICK_ONE_CLASS:
        raise InputError(
            f"The metric {metric!r} needs one class for each image, but these images can have several. "
            "Use --set metric=map or --set metric=auroc."
        )


def score(metric: Metric, targets: Targets, predictions: Predictions) -> float:
    """The metric over the known targets. A class that they do not hold is left out of the mean."""
    overall, _ = _score_whole(metric, targets, predictions)
    return overall


def per_class(metric: Metric, targets: Targets, predictions: Predictions) -> list[float | None]:
    """Each class's recall (for both accuracies), average precision, AUROC or IoU; None where it has none."""
    _, classes = _score_whole(metric, targets, predictions)
    return [None if np.isnan(value) else float(value) for value in classes]


def score_within_blocks(metric: Metric, targets: Targets, predictions: Predictions, blocks: Rows) -> Floats:
    """The score of each block alone, NaN where it has none. `blocks` is [n], numbered from 0."""
    return _score_subsets(metric, targets, predictions, blocks, lambda counts: counts)[0]


def score_without_blocks(metric: Metric, targets: Targets, predictions: Predictions, blocks: Rows) -> Floats:
    """The score with each block left out in turn, NaN where the rest has none."""
    return _score_subsets(metric, targets, predictions, blocks, lambda counts: counts.sum(axis=0) - counts)[0]


def classes_without_blocks(
    metric: Metric, targets: Targets, predictions: Predictions, blocks: Rows
) -> Floats:
    """[1 + blocks, classes]: each class's value on all images, and then with each block left out in turn."""

    def pool(counts: Rows) -> Rows:
        whole = counts.sum(axis=0, keepdims=True)
        return np.concatenate([whole, whole - counts])

    return _score_subsets(metric, targets, predictions, blocks, pool)[1]


def _score_whole(metric: Metric, targets: Targets, predictions: Predictions) -> tuple[float, Floats]:
    one_block = np.zeros(len(targets), dtype=np.int64)
    overall, classes = _score_subsets(metric, targets, predictions, one_block, lambda counts: counts)
    if np.isnan(overall[0]):
        needed = "both an image that has it and one that lacks it" if metric == "auroc" else "an image"
        raise InputError(
            f"Cannot compute {metric}: among the {len(targets)} images to score, no class has {needed}. "
            "Label more images, or split them differently with --set split_seed=N."
        )
    return float(overall[0]), classes[0]


def _score_subsets(
    metric: Metric, targets: Targets, predictions: Predictions, blocks: Rows, pool: _Pool
) -> tuple[Floats, Floats]:
    """The metric, [subsets], and its value for each class, [subsets, classes]."""
    if metric == "miou":
        counts = np.zeros((blocks.max(initial=0) + 1, targets.shape[1], 3), np.int64)
        np.add.at(counts, blocks, np.dstack([predictions, targets == 1]).astype(np.int64))
        shared, either, images = np.moveaxis(pool(counts), 2, 0)
        return _with_mean(100 * _ratio(shared, either * (images > 0)))
    check_metric(metric, "multiclass")
    if targets.ndim != 2 or targets.shape != predictions.shape:
        raise InputError(
            "targets and predictions must both have the shape [images, classes], "
            f"got {list(targets.shape)} and {list(predictions.shape)}."
        )
    predictions = np.where(np.isnan(predictions), -np.inf, predictions)

    def count(chosen: NDArray[np.bool_], bins: Rows, width: int) -> Rows:
        size = (blocks.max(initial=0) + 1) * width
        return pool(np.bincount((blocks * width + bins)[chosen], minlength=size).reshape(-1, width))

    if metric in _PICK_ONE_CLASS:
        labelled, truth = (targets == 1).any(axis=1), targets.argmax(axis=1)
        images = count(labelled, truth, targets.shape[1])
        hits = count(labelled & (predictions.argmax(axis=1) == truth), truth, targets.shape[1])
        classes = 100 * _ratio(hits, images)
        if metric == "accuracy":
            return 100 * _ratio(hits.sum(axis=1), images.sum(axis=1)), classes
    else:
        measure = _average_precision if metric == "map" else _area_under_roc
        columns = []
        for truth, scores in zip(targets.T, predictions.T, strict=True):
            # Odd bins hold the scores that positives have, highest first; even bins hold what lies between.
            levels = np.unique(-scores[truth == 1])
            bins = np.searchsorted(levels, -scores, "left") + np.searchsorted(levels, -scores, "right")
            positives = count(truth == 1, bins // 2, len(levels) + 1)[:, :-1]
            known = count(truth != UNKNOWN, bins, 2 * len(levels) + 1)
            columns.append(measure(positives, known))
        classes = 100 * np.stack(columns, axis=1)
    return _with_mean(classes)


def _with_mean(classes: Floats) -> tuple[Floats, Floats]:
    return _ratio(np.nansum(classes, axis=1), np.isfinite(classes).sum(axis=1)), classes


def _average_precision(positives: Rows, known: Rows) -> Floats:
    precision = positives.cumsum(axis=1) / np.maximum(known.cumsum(axis=1)[:, 1::2], 1)
    return _ratio((positives * precision).sum(axis=1), positives.sum(axis=1))


def _area_under_roc(positives: Rows, known: Rows) -> Floats:
    negatives = known.copy()
    negatives[:, 1::2] -= positives
    total = negatives.sum(axis=1)
    beaten = total[:, None] - negatives.cumsum(axis=1)[:, 1::2] + negatives[:, 1::2] / 2
    return _ratio((positives * beaten).sum(axis=1), positives.sum(axis=1) * total)


def _ratio(part: Floats | Rows, whole: Rows) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, np.nan), dtype=np.float64)
