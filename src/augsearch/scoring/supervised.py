"""What the protocols that train with labels share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import Encoder
from augsearch.policy.schema import Policy, digest_of
from augsearch.settings.downstream import Supervision
from augsearch.settings.tuning import Optimisation, OptimiserName, Schedule
from augsearch.sizes import Size
from augsearch.training.batches import Batches, steps_in_epoch
from augsearch.training.loop import train
from augsearch.training.monitor import Monitor
from augsearch.training.optimisers import create_optimiser
from augsearch.training.seeds import Stream, seed_torch

Loss = Callable[[Tensor, Batches, int], Tensor]
"""Of a network's logits for the batch of a step."""


class _WithLoss(nn.Module):
    def __init__(self, network: nn.Module, batches: Batches, loss: Loss) -> None:
        super().__init__()
        self.network, self._batches, self._loss = network, batches, loss

    def forward(self, step: int) -> Tensor:
        return self._loss(self.network(self._batches.views(step)[0]), self._batches, step)


@dataclass(frozen=True)
class Supervised(ABC):
    settings: Supervision
    policy: Policy

    kind: ClassVar[str]
    optimiser: ClassVar[OptimiserName]
    schedule: ClassVar[Schedule] = "cosine"

    @abstractmethod
    def network(self, encoder: Encoder, size: Size, classes: int) -> nn.Module:
        """From images to logits."""

    @abstractmethod
    def loss(self, samples: Samples, device: torch.device) -> Loss: ...

    def size(self, pretrained_at: Size) -> Size:
        return pretrained_at

    def identity(self) -> dict[str, Any]:
        return self.settings.model_dump() | {"policy": digest_of(self.policy), "kind": self.kind}

    def steps(self, images: int) -> int:
        return self.settings.steps or self.settings.epochs * steps_in_epoch(images, self.settings.batch_size)

    def run(
        self,
        encoder: Encoder,
        samples: Samples,
        size: Size,
        seed: int,
        device: torch.device,
        monitor: Monitor,
    ) -> nn.Module:
        """The trained network. Unless the protocol freezes `encoder`, it changes in place."""
        assert samples.targets is not None
        seed_torch(seed, Stream.WEIGHTS, step=1)
        network = self.network(encoder, self.size(size), samples.targets.shape[1]).to(device)
        batches = Batches(samples, self.policy, self.size(size), self.settings.batch_size, seed, device)
        optimisation = Optimisation(
            optimiser=self.optimiser,
            learning_rate=self.settings.learning_rate,
            weight_decay=self.settings.weight_decay,
            schedule=self.schedule,
        )
        train(
            _WithLoss(network, batches, self.loss(samples, device)),
            lambda step: step,
            create_optimiser(network, optimisation, spared=encoder),
            steps=self.steps(len(samples)),
            schedule=self.schedule,
            seed=seed,
            monitor=monitor,
            stage="supervised training",
        )
        return network
