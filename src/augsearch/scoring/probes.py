"""Probes: what a simple classifier makes of frozen features."""

from typing import Literal, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize

from augsearch.data.dataset import UNKNOWN, Rows
from augsearch.errors import InputError, unknown_name
from augsearch.scoring.metrics import Targets
from augsearch.scoring.ridge import Features, Floats, balancing_weights, fit_ridge, out_of_fold

Probe = Literal["linear", "knn"]

NEIGHBOURS = 20
TEMPERATURE = 0.07
"""Both as in DINO's k-NN evaluation."""

_FOLDS = 5
_STRENGTH_FOLDS = 3
_SIMILARITIES_AT_ONCE = 2**24


def predict(
    protocol: Probe,
    train_features: Features,
    train_targets: Targets,
    features: Features,
    *,
    groups: Rows | None = None,
    balanced: bool = False,
) -> NDArray[np.float32]:
    """Scores [n, classes] for `features`, from a probe fitted to the known training targets.

    `groups` are those of the training rows: the linear probe then picks the strength that carries over to
    other groups. `balanced` is for one class per image: each row then weighs the inverse of its class's size.
    A class with no training example scores 0, and so does everything if a feature is not finite.
    """
    if protocol not in get_args(Probe):
        raise unknown_name("probe", protocol, get_args(Probe))
    known = train_targets != UNKNOWN
    if not known.any():
        raise InputError("The probe has no labelled image to learn from. Label some of the training images.")
    predictions = np.zeros((len(features), known.shape[1]), dtype=np.float32)
    if not (np.isfinite(train_features).all() and np.isfinite(features).all()):
        return predictions

    for classes in _classes_known_together(known):
        usable = known[:, classes[0]]
        rows = slice(None) if usable.all() else usable  # A slice does not copy the features.
        targets = train_targets[rows][:, classes].astype(np.float64)
        if protocol == "knn":
            votes = targets * balancing_weights(targets)[:, None] if balanced else targets
            scores = _vote(train_features[rows], votes, features)
        else:
            folds = None if groups is None else _group_folds(groups[rows], _STRENGTH_FOLDS)
            scores = fit_ridge(train_features[rows], targets, folds, balanced=balanced).predict(features)
        predictions[:, classes] = scores
    return predictions


def cross_validated(
    protocol: Probe,
    features: Features,
    targets: Targets,
    groups: Rows | None,
    folds: int = _FOLDS,
    *,
    balanced: bool = False,
) -> NDArray[np.float32]:
    """Scores for every row from a probe that saw neither it nor its group. Folds ignore the features."""
    labelled = (targets != UNKNOWN).any(axis=1)
    if folds < 2 or labelled.sum() < 2:
        raise InputError(
            f"Cross-validation needs 2 folds and 2 labelled images or more, got {folds} and {labelled.sum()}."
        )
    fold_of = assign_folds(targets, groups, folds)
    predictions = np.empty(targets.shape, dtype=np.float32)
    for fold in np.unique(fold_of):
        held, rest = fold_of == fold, fold_of != fold
        predictions[held] = predict(
            protocol,
            features[rest],
            targets[rest],
            features[held],
            groups=None if groups is None else groups[rest],
            balanced=balanced,
        )
    return predictions


def cross_validated_at_one_strength(
    features: Features, targets: Targets, groups: Rows | None, *, balanced: bool = False
) -> NDArray[np.float32]:
    """As `cross_validated` with a linear probe, by `out_of_fold`. An unknown target scores 0."""
    known, fold_of = targets != UNKNOWN, assign_folds(targets, groups)
    predictions = np.zeros(targets.shape, dtype=np.float32)
    for classes in _classes_known_together(known) if np.isfinite(features).all() else ():
        rows = np.flatnonzero(known[:, classes[0]])
        own = targets[rows][:, classes].astype(np.float64)
        predictions[rows[:, None], classes] = out_of_fold(
            features[rows], own, fold_of[rows], balanced=balanced
        )
    return predictions


def assign_folds(targets: Targets, groups: Rows | None, folds: int = _FOLDS) -> Rows:
    """Folds are balanced over the labelled rows; an unlabelled row follows its group."""
    labelled = (targets != UNKNOWN).any(axis=1)
    if groups is not None and (by_group := _group_folds(groups[labelled], folds)) is not None:
        fold_of_group = np.zeros(groups.max() + 1, dtype=np.int64)
        fold_of_group[groups[labelled]] = by_group
        return fold_of_group[groups]
    # Each class is dealt evenly, in runs of consecutive rows, which keeps most neighbouring frames together.
    fold_of = np.zeros(len(targets), dtype=np.int64)
    classes, dealt = targets.argmax(axis=1), 0
    for label in np.unique(classes[labelled]):
        rows = np.flatnonzero(labelled & (classes == label))
        fold_of[rows] = np.sort((dealt + np.arange(len(rows))) % folds)
        dealt += len(rows)
    return fold_of


def _group_folds(groups: Rows, folds: int) -> Rows | None:
    """The folds of scikit-learn's GroupKFold, whose import would cost each worker 100 MB. None for one group."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return None
    fold_of_group, loads = np.empty(len(sizes), dtype=np.int64), np.zeros(folds)
    for group in np.argsort(sizes, kind="stable")[::-1]:
        fold_of_group[group] = loads.argmin()
        loads[fold_of_group[group]] += sizes[group]
    return fold_of_group[group_of]


def _classes_known_together(known: NDArray[np.bool_]) -> list[list[int]]:
    """Classes that are known on the same rows share one fit. Those known on none get no fit."""
    together: dict[bytes, list[int]] = {}
    for label in np.flatnonzero(known.any(axis=0)).tolist():
        together.setdefault(known[:, label].tobytes(), []).append(label)
    return list(together.values())


def _vote(train_features: Features, train_targets: Floats, features: Features) -> Floats:
    """The targets of the nearest rows by cosine similarity, averaged with weights exp(similarity / T)."""
    references = normalize(torch.tensor(train_features, dtype=torch.float32))
    targets = torch.from_numpy(train_targets)
    votes = []
    for chunk in torch.tensor(features, dtype=torch.float32).split(
        max(1, _SIMILARITIES_AT_ONCE // len(references))
    ):
        similarity, nearest = (normalize(chunk) @ references.T).topk(min(NEIGHBOURS, len(references)))
        weights = (similarity.double() / TEMPERATURE).softmax(dim=1)
        votes.append(torch.einsum("nk,nkc->nc", weights, targets[nearest]))
    return torch.cat(votes).numpy()
