"""Classifiers trained by gradient: with the encoder (fine-tuning), or on top of it (the probe of Zhou et al., 2024)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from augsearch.augment.transfer import upload
from augsearch.data.dataset import UNKNOWN, Samples
from augsearch.data.letterbox import fitted_size
from augsearch.encoders.encoder import Encoder
from augsearch.policy.schema import Choice, Crop, Policy, Step, View
from augsearch.scoring.ridge import balancing_weights
from augsearch.scoring.supervised import Loss, Supervised
from augsearch.settings.downstream import FinetuneSettings, ProbeSettings
from augsearch.sizes import Size
from augsearch.training.batches import Batches

FLIP = (Choice(p=0.5, ops=(Step(op="flip_x"),)),)
SHIFT_AND_FLIP = Policy(
    views=(
        View(
            stages=(
                (Choice(p=1, ops=(Step(op="translate_x", range=(-1 / 8, 1 / 8)),)),),
                (Choice(p=1, ops=(Step(op="translate_y", range=(-1 / 8, 1 / 8)),)),),
                FLIP,
            )
        ),
    )
)
"""The usual supervised augmentation: at 32 px, padding by 4 and cropping back, and a flip."""
CROP_AND_FLIP = Policy(views=(View(crop=Crop(), stages=(FLIP,)),))


def class_weights(targets: NDArray[np.int8]) -> NDArray[np.float32]:
    """Median frequency balancing. A class with no example keeps the weight 1."""
    counts = (targets == 1).sum(axis=0)
    median = np.median(counts[counts > 0]) if counts.any() else 1
    return np.where(counts > 0, median / np.maximum(counts, 1), 1).astype(np.float32)


def supervised_loss(
    logits: Tensor, targets: Tensor, *, multilabel: bool, weights: Tensor | None = None
) -> Tensor:
    """A class's weight multiplies its whole term, for images that lack it too."""
    if not multilabel:
        return cross_entropy(logits.float(), targets.argmax(dim=1), weights)
    known = targets != UNKNOWN
    losses = binary_cross_entropy_with_logits(
        logits.float(), targets.clamp(min=0).float(), weights, reduction="none"
    )
    return (losses * known).sum() / known.sum()


def balanced_loss(logits: Tensor, targets: Tensor, row_weights: Tensor) -> Tensor:
    """Not divided by the batch's own weights: most batches lack a rare class, which would then count for less."""
    return (cross_entropy(logits.float(), targets.argmax(dim=1), reduction="none") * row_weights).mean()


def _balanced_loss(samples: Samples, device: torch.device) -> Loss:
    targets = samples.targets
    assert targets is not None
    weights = balancing_weights(targets).astype(np.float32)

    def loss(logits: Tensor, batches: Batches, step: int) -> Tensor:
        rows = batches.positions(step)
        return balanced_loss(
            logits, *(upload(torch.from_numpy(each[rows]), device) for each in (targets, weights))
        )

    return loss


def _classification_loss(samples: Samples, device: torch.device, *, multilabel: bool, weighted: bool) -> Loss:
    targets = samples.targets
    assert targets is not None
    weights = torch.from_numpy(class_weights(targets)).to(device) if weighted else None

    def loss(logits: Tensor, batches: Batches, step: int) -> Tensor:
        own = upload(torch.from_numpy(targets[batches.positions(step)]), device)
        return supervised_loss(logits, own, multilabel=multilabel, weights=weights)

    return loss


@dataclass(frozen=True)
class Finetuning(Supervised):
    settings: FinetuneSettings
    multilabel: bool
    balanced: bool = False
    """Whether the metric weighs classes equally. The loss then does too, unless the settings choose."""

    kind = "Finetuning"
    optimiser = "adam"
    schedule = "constant"

    @property
    def weight_decay(self) -> float:
        return self.settings.weight_decay

    def network(self, encoder: Encoder, size: Size, classes: int) -> nn.Module:
        layers: list[nn.Module] = []
        for before, after in pairwise((encoder.width(size), *self.settings.hidden_widths, classes)):
            layers += [nn.Linear(before, after), nn.ReLU()]
        return nn.Sequential(encoder, *layers[:-1])

    def loss(self, samples: Samples, device: torch.device) -> Loss:
        if self.balanced and self.settings.class_weights is None:
            return _balanced_loss(samples, device)
        return _classification_loss(
            samples, device, multilabel=self.multilabel, weighted=bool(self.settings.class_weights)
        )


@dataclass(frozen=True)
class TrainedProbe(Supervised):
    settings: ProbeSettings
    multilabel: bool
    stretch: bool = False
    """Whether a `probe.size` of another aspect than the images' is taken as it is, and not as a bound."""

    kind = "TrainedProbe"
    optimiser = "nesterov"
    weight_decay = 1e-4

    def identity(self) -> dict[str, Any]:
        return super().identity() | ({} if self.stretch else {"stretch": False})

    def size(self, pretrained_at: Size) -> Size:
        wanted = self.settings.size or pretrained_at
        if isinstance(wanted, tuple):
            return wanted if self.stretch else fitted_size(pretrained_at, wanted)
        height, width = (round(side * wanted / min(pretrained_at)) for side in pretrained_at)
        return height, width

    def network(self, encoder: Encoder, size: Size, classes: int) -> nn.Module:
        return nn.Sequential(encoder.freeze(), nn.Linear(encoder.width(size), classes))

    def loss(self, samples: Samples, device: torch.device) -> Loss:
        return _classification_loss(samples, device, multilabel=self.multilabel, weighted=True)
