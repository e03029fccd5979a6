"""DDA's objective as training meets it: LID of images that each drew their own operations."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.recomputing import in_chunks
from augsearch.policy.schema import ALL, Policy, digest_of
from augsearch.scoring.lid import local_dimension, near_in_time
from augsearch.sizes import Size
from augsearch.strategies.gradient.settings import DdaSettings
from augsearch.training.batches import Batches
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor
from augsearch.training.ranks import ALONE, Ranks
from augsearch.trials.trial import Outcome, Work


@dataclass(frozen=True)
class Neighbourhoods:
    """Where LID looks for neighbours: in batches of one view of each image."""

    samples: Samples
    size: Size
    settings: DdaSettings

    def identity(self) -> dict[str, Any]:
        return self.settings.model_dump(include={"batch_size", "neighbours", "time_window", "estimator"})

    def batches(
        self, policy: Policy, seed: int, device: torch.device, ranks: Ranks = ALONE, views: int = 1
    ) -> Batches:
        large = Policy(views=(policy.views[0].model_copy(update={"count": views, "heads": (ALL,)}),))
        return Batches(self.samples, large, self.size, self.settings.batch_size, seed, device, ranks)

    def by_group(self) -> list["Neighbourhoods"]:
        """One for each group that fills a batch."""
        if self.samples.groups is None:
            return []
        groups, sizes = np.unique(self.samples.groups, return_counts=True)
        members = (
            np.flatnonzero(self.samples.groups == g) for g in groups[sizes >= self.settings.batch_size]
        )
        return [replace(self, samples=self.samples.select(positions)) for positions in members]

    def excluded(self, batches: Batches, step: int) -> Tensor | None:
        """Near-identical frames would pull LID towards 1 whatever the policy does."""
        batch = batches.samples.select(batches.positions(step))
        return near_in_time(batch.groups, batch.times, self.settings.time_window)

    @torch.no_grad()
    def dimensions(
        self,
        encoder: nn.Module,
        policy: Policy,
        count: int,
        seed: int,
        device: torch.device,
        monitor: Monitor,
    ) -> Tensor:
        """Each image's LID in `count` batches. One seed gives every policy the same images and crops."""
        encoder.eval()
        batches, settings = self.batches(policy, seed, device), self.settings
        found = []
        for step in range(count):
            features, excluded = _encoded(encoder, batches.views(step)[0]), self.excluded(batches, step)
            found.append(
                local_dimension(
                    features, settings.neighbours, excluded=excluded, estimator=settings.estimator
                )
            )
            monitor.beat("lid", step + 1)
        return torch.cat(found).cpu()


@dataclass(frozen=True)
class MeasureLid:
    """A policy's sampled LID under a frozen encoder."""

    kind: ClassVar[str] = "MeasureLid"

    encoder: EncoderPlan
    policy: Policy
    neighbourhoods: Neighbourhoods
    batches: int
    seed: int

    def identity(self) -> dict[str, Any]:
        return {
            "encoder": self.encoder.identity,
            "policy": digest_of(self.policy),
            "neighbourhoods": self.neighbourhoods.identity(),
            "batches": self.batches,
            "seed": self.seed,
        }

    def work(self) -> list[Work]:
        return [Work("batch of sampled LID", self.batches, self.run)]

    def run(self, device: torch.device, monitor: Monitor) -> Outcome:
        encoder = self.encoder.build(device)
        each = self.neighbourhoods.dimensions(encoder, self.policy, self.batches, self.seed, device, monitor)
        value = float(each.log().mean().exp())
        if not math.isfinite(value):
            raise DivergedError("The features are not finite.")
        return Outcome(score=value)


def _encoded(encoder: nn.Module, images: Tensor) -> Tensor:
    return in_chunks(lambda rows: encoder(images[rows]), images)
