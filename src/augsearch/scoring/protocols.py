"""How an encoder is scored with labels: which images fit the classifier, and which judge it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from augsearch.data.dataset import UNKNOWN, Samples
from augsearch.encoders.encoder import Encoder
from augsearch.errors import InputError
from augsearch.scoring.encoding import at_most_by_class, encode
from augsearch.scoring.mask_probe import MaskProbe
from augsearch.scoring.metrics import Metric, score, score_within_blocks
from augsearch.scoring.overlaps import overlaps, overlaps_of_first_class
from augsearch.scoring.probes import (
    Probe,
    assign_folds,
    cross_validated,
    cross_validated_at_one_strength,
    predict,
)
from augsearch.scoring.ridge import balancing_weights
from augsearch.scoring.supervised import Supervised
from augsearch.sizes import Size
from augsearch.training.monitor import Monitor

_STEADY = "shared folds"
_ROUNDING = 1e-12
_FOLDS_OF_A_TRAINING = 4


@dataclass(frozen=True)
class Scoring:
    protocol: Probe | MaskProbe | Supervised
    metric: Metric
    fit: Samples
    held_out: Samples | None
    """None cross-validates a frozen probe over `fit`."""
    split: str
    """Names `fit` and `held_out` among the scorings of one data set."""

    @property
    def judged(self) -> Samples:
        return self.fit if self.held_out is None else self.held_out

    @property
    def targets(self) -> NDArray[np.int8]:
        assert self.judged.targets is not None
        return self.judged.targets

    @property
    def balanced(self) -> bool:
        """Whether every class is to weigh the same, however many images it has."""
        return self.metric == "balanced_accuracy"

    def identity(self) -> dict[str, Any]:
        protocol = self.protocol if isinstance(self.protocol, str) else self.protocol.identity()
        return {"protocol": protocol, "metric": self.metric, "split": self.split, "fit": len(self.fit)}

    def steadied(self, labelled: Samples) -> "Scoring":
        """To tell close encoders apart: a frozen probe, cross-validated over `labelled` and not only its own part."""
        if not isinstance(self.protocol, str):
            return self
        fit = self.fit
        if self.held_out is not None:
            fit = at_most_by_class(labelled, 2 * len(fit), balanced=self.balanced)
        return replace(self, fit=fit, held_out=None, split=_STEADY)

    def fold(self, number: int) -> "Scoring":
        """A network is trained once, and so cannot be cross-validated. It holds out one fold, counted round."""
        if self.held_out is not None:
            return self
        folds = assign_folds(self.targets, self.fit.groups, _FOLDS_OF_A_TRAINING)
        names = np.unique(folds)
        is_held = folds == names[number % len(names)]
        fit, held_out = (self.fit.select(np.flatnonzero(side)) for side in (~is_held, is_held))
        return replace(self, fit=fit, held_out=held_out, split=f"fold {number % len(names)}")

    def check(self) -> None:
        """Refuse labels that the metric cannot score now, and not after a training."""
        guess = self.guess()
        self.score(guess)
        if self.metric != "miou":
            return
        # The guess is all of the first class, so it shares that class's pixels and misses every other's.
        has_pixels = np.append(guess[:, 0, 0].any(), guess[:, 1:, 1].any(axis=0))
        if has_pixels.sum() < 2:
            raise InputError(
                f"The {len(guess):,} masks to score on hold a single class, so any encoder would get an mIoU of "
                "100. Check the masks, mask_values and mask_ignore. If the other classes are rare, split with "
                "another --set split_seed=N; if they are a few pixels wide, raise --set size=N."
            )

    def guess(self) -> NDArray[np.float32]:
        """The predictions of a classifier that knows nothing."""
        if self.metric == "miou":
            return overlaps_of_first_class(self.judged)
        return np.zeros(self.targets.shape, np.float32)

    def score(self, predictions: NDArray[np.float32]) -> float:
        """Each fold has its own probe, whose scores cannot be ranked against another's: so fold by fold."""
        if self.held_out is None and self.metric in ("map", "auroc"):
            folds = assign_folds(self.targets, self.fit.groups)
            by_fold = score_within_blocks(self.metric, self.targets, predictions, folds)
            if not np.isnan(by_fold).all():
                return float(np.nanmean(by_fold))
        return score(self.metric, self.targets, predictions)

    def agreement(self, predictions: NDArray[np.float32]) -> float:
        """The mean correlation of a class's scores with its labels, in points; fold by fold if cross-validated.

        It moves with every image's margin, and accuracy only with those that change class. For masks it is mIoU.
        Where classes are balanced, each image weighs the inverse of its class's size.
        """
        if self.metric == "miou":
            return self.score(predictions)
        whole = np.zeros(len(predictions), np.int64)
        folds = assign_folds(self.targets, self.fit.groups) if self.held_out is None else whole
        weights, centred = (self.targets != UNKNOWN).astype(np.float64), np.zeros((2, *predictions.shape))
        if self.balanced:
            labelled = weights.any(axis=1)
            weights[labelled] *= balancing_weights(self.targets[labelled])[:, None]
        for fold in np.unique(folds):
            rows = folds == fold
            pair = np.stack([predictions[rows], self.targets[rows]])
            totals = np.maximum(weights[rows].sum(axis=0), _ROUNDING)
            means = (pair * weights[rows]).sum(axis=1, keepdims=True) / totals
            centred[:, rows] = (pair - means) * np.sqrt(weights[rows])
        scores, labels = np.square(centred).sum(axis=1)
        correlations = centred.prod(axis=0).sum(axis=0) / np.sqrt(np.maximum(scores * labels, 1e-30))
        varies = labels > _ROUNDING
        return 100 * float(correlations[varies].sum() / max(varies.sum(), 1))

    def agreement_by_fold(self, predictions: NDArray[np.float32]) -> list[float]:
        """On up to five parts of the judged images that share no group. Their spread shows how far it carries."""
        folds = assign_folds(self.targets, self.judged.groups)
        if self.metric == "miou":
            return [
                float(each)
                for each in np.nan_to_num(score_within_blocks("miou", self.targets, predictions, folds))
            ]
        parts = (np.flatnonzero(folds == fold) for fold in np.unique(folds))
        return [
            replace(self, held_out=self.judged.select(rows)).agreement(predictions[rows]) for rows in parts
        ]

    def predictions(
        self, encoder: Encoder, size: Size, seed: int, device: torch.device, monitor: Monitor
    ) -> NDArray[np.float32]:
        """For the `judged` images. A protocol that trains the encoder changes it."""
        if isinstance(self.protocol, str):
            return self.probed(lambda samples, stage: encode(encoder, samples, size, device, monitor, stage))
        if self.held_out is not None:
            network = self.protocol.run(encoder, self.fit, size, seed, device, monitor)
            return self.outputs(network, self.held_out, size, device, monitor)
        assert isinstance(self.protocol, MaskProbe)
        halves = assign_folds(self.targets, self.fit.groups, 2)
        predictions = np.empty((*self.targets.shape, 2), np.float32)
        for held in (halves == 0, halves == 1):
            rest, judged = (self.fit.select(np.flatnonzero(side)) for side in (~held, held))
            predictions[held] = replace(self, fit=rest, held_out=judged).predictions(
                encoder, size, seed, device, monitor
            )
        return predictions

    def outputs(
        self,
        network: nn.Module,
        samples: Samples,
        size: Size,
        device: torch.device,
        monitor: Monitor,
    ) -> NDArray[np.float32]:
        """The predictions of the network that the protocol's `run` gave."""
        size = self.protocol.size(size) if isinstance(self.protocol, Supervised) else size
        if self.metric == "miou":
            return overlaps(network, samples, size, device, monitor)
        return encode(network, samples, size, device, monitor, "judged")

    def probed(self, features_of: Callable[[Samples, str], NDArray[np.float32]]) -> NDArray[np.float32]:
        """A frozen probe's predictions."""
        assert isinstance(self.protocol, str)
        assert self.fit.targets is not None
        features = features_of(self.fit, "fit")
        known, groups, balanced = self.fit.targets, self.fit.groups, self.balanced
        if self.split == _STEADY and self.protocol == "linear":
            return cross_validated_at_one_strength(features, known, groups, balanced=balanced)
        if self.held_out is None:
            return cross_validated(self.protocol, features, known, groups, balanced=balanced)
        held_out = features_of(self.held_out, "judged")
        return predict(self.protocol, features, known, held_out, groups=groups, balanced=balanced)
