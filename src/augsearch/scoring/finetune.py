"""Fine-tuning: the encoder and a new classifier learn the labels together."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from augsearch.data.dataset import UNKNOWN, Samples
from augsearch.encoders.encoder import Encoder
from augsearch.policy.schema import Choice, Policy, Step, View
from augsearch.settings.sections import FinetuneSettings
from augsearch.settings.tuning import Optimisation
from augsearch.training.batches import Batches, steps_in_epoch
from augsearch.training.loop import train
from augsearch.training.monitor import Monitor
from augsearch.training.optimisers import create_optimiser
from augsearch.training.seeds import Stream, seed_torch

SHIFT_AND_FLIP = Policy(
    views=(
        View(
            stages=(
                (Choice(p=1, ops=(Step(op="translate_x", range=(-1 / 8, 1 / 8)),)),),
                (Choice(p=1, ops=(Step(op="translate_y", range=(-1 / 8, 1 / 8)),)),),
                (Choice(p=0.5, ops=(Step(op="flip_x"),)),),
            )
        ),
    )
)
"""The usual supervised augmentation: at 32 px, padding by 4 and cropping back, and a flip."""


def supervised_loss(logits: Tensor, targets: Tensor, *, multilabel: bool) -> Tensor:
    if not multilabel:
        return cross_entropy(logits.float(), targets.argmax(dim=1))
    known = targets != UNKNOWN
    losses = binary_cross_entropy_with_logits(logits.float(), targets.clamp(min=0).float(), reduction="none")
    return (losses * known).sum() / known.sum()


class _Supervised(nn.Module):
    def __init__(self, network: nn.Module, *, multilabel: bool) -> None:
        super().__init__()
        self.network, self.multilabel = network, multilabel

    def forward(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        images, targets = batch
        return supervised_loss(self.network(images), targets, multilabel=self.multilabel)


@dataclass(frozen=True)
class Finetuning:
    settings: FinetuneSettings
    policy: Policy
    multilabel: bool

    def identity(self) -> dict[str, Any]:
        return self.settings.model_dump() | {"policy": self.policy.digest()}

    def steps(self, images: int) -> int:
        return self.settings.steps or self.settings.epochs * steps_in_epoch(images, self.settings.batch_size)

    def run(
        self,
        encoder: Encoder,
        samples: Samples,
        size: tuple[int, int],
        seed: int,
        device: torch.device,
        monitor: Monitor,
    ) -> nn.Module:
        """Changes `encoder` in place. Returns the whole network, from images to logits."""
        assert samples.targets is not None
        targets = torch.from_numpy(samples.targets).to(device)
        seed_torch(seed, Stream.WEIGHTS, step=1)
        layers: list[nn.Module] = []
        for before, after in pairwise((encoder.width(size), *self.settings.hidden_widths, targets.shape[1])):
            layers += [nn.Linear(before, after), nn.ReLU()]
        network = nn.Sequential(encoder, *layers[:-1]).to(device)
        batches = Batches(samples, self.policy, size, self.settings.batch_size, seed, device)
        optimisation = Optimisation(
            optimiser="adam",
            learning_rate=self.settings.learning_rate,
            weight_decay=self.settings.weight_decay,
            schedule="constant",
        )
        train(
            _Supervised(network, multilabel=self.multilabel),
            lambda step: (batches.views(step)[0], targets[batches.positions(step)]),
            create_optimiser(network, optimisation),
            steps=self.steps(len(samples)),
            schedule=optimisation.schedule,
            seed=seed,
            monitor=monitor,
            stage="fine-tuning",
        )
        return network
