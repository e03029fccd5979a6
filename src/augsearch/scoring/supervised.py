"""What the protocols that train with labels share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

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


class Trained(NamedTuple):
    network: nn.Module
    losses: Tensor
    """At each step."""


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
    optimisation: Optimisation | None = field(default=None, kw_only=True)
    """Replaces the protocol's own. Its rate is the encoder's, and new layers get `head_rate` times that."""
    head_rate: float = field(default=1.0, kw_only=True)

    kind: ClassVar[str]
    optimiser: ClassVar[OptimiserName]
    schedule: ClassVar[Schedule] = "cosine"

    @property
    @abstractmethod
    def weight_decay(self) -> float: ...

    @abstractmethod
    def network(self, encoder: Encoder, size: Size, classes: int) -> nn.Module:
        """From images to logits."""

    @abstractmethod
    def loss(self, samples: Samples, device: torch.device) -> Loss: ...

    def size(self, pretrained_at: Size) -> Size:
        return pretrained_at

    def identity(self) -> dict[str, Any]:
        own = self.optimisation and self.optimisation.model_dump() | {"head_rate": self.head_rate}
        return (
            self.settings.model_dump() | {"policy": digest_of(self.policy), "kind": self.kind} | (own or {})
        )

    def as_method(
        self, policy: Policy, optimisation: Optimisation, head_rate: float, steps: int, batch_size: int
    ) -> Self:
        """The same network and loss, trained as `--method supervised` asks."""
        settings = self.settings.model_copy(update={"steps": steps, "batch_size": batch_size})
        return replace(self, settings=settings, policy=policy, optimisation=optimisation, head_rate=head_rate)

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
        return self.fit(encoder, samples, size, seed, device, monitor).network

    def fit(
        self,
        encoder: Encoder,
        samples: Samples,
        size: Size,
        seed: int,
        device: torch.device,
        monitor: Monitor,
    ) -> Trained:
        """Unless the protocol freezes `encoder`, it changes in place."""
        assert samples.targets is not None
        seed_torch(seed, Stream.WEIGHTS, step=1)
        network = self.network(encoder, self.size(size), samples.targets.shape[1]).to(device)
        batches = Batches(samples, self.policy, self.size(size), self.settings.batch_size, seed, device)
        optimisation, share = self._optimisation(encoder)
        losses = train(
            _WithLoss(network, batches, self.loss(samples, device)),
            lambda step: step,
            create_optimiser(network, optimisation, spared=encoder, share=share),
            steps=self.steps(len(samples)),
            schedule=optimisation.schedule,
            seed=seed,
            monitor=monitor,
            stage="supervised training",
        )
        return Trained(network, losses)

    def _optimisation(self, encoder: Encoder) -> tuple[Optimisation, float]:
        """That of the new layers, and the share of their rate that the encoder gets."""
        if (given := self.optimisation) is not None:
            rate = given.learning_rate * self.head_rate
            return given.model_copy(update={"learning_rate": rate}), 1 / self.head_rate
        own = Optimisation(
            optimiser=self.optimiser,
            learning_rate=self.settings.learning_rate,
            weight_decay=self.weight_decay,
            schedule=self.schedule,
        )
        return own, encoder.trainable.rate_share
