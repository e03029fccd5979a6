"""A gradient search over a relaxed policy: one trial, through the one loop, whose result is a policy."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.augment.relaxed import RelaxedDraws, RelaxedPolicy
from augsearch.encoders.encoder import Encoder, EncoderPlan
from augsearch.encoders.recomputing import in_chunks
from augsearch.policy.operations import own_operations
from augsearch.policy.schema import digest_of
from augsearch.policy.space import SearchSpace
from augsearch.runs.folder import CURVES
from augsearch.scoring.lid import local_dimension
from augsearch.strategies.gradient.sampled_lid import Neighbourhoods
from augsearch.training.batches import Batches
from augsearch.training.loop import train
from augsearch.training.monitor import Monitor
from augsearch.training.ranks import Ranks
from augsearch.trials.trial import Outcome, Work

Render = Callable[[Tensor, RelaxedDraws], Tensor]
# The paper's. It is no setting because, under Adam, dividing it has the effect of multiplying the learning rate.
_TEMPERATURE = 0.1


@dataclass(frozen=True)
class Batch:
    step: int
    views: list[Tensor]
    """This rank's share, cropped and flipped."""
    excluded: Tensor | None


class Objective(nn.Module, ABC):
    """A batch's loss under a frozen encoder. It logs each step into its own state."""

    kind: ClassVar[str]
    views: ClassVar[int] = 1
    prepares: ClassVar[bool] = False
    lid: Tensor
    spread: Tensor
    probabilities: Tensor
    ranges: Tensor

    def __init__(self, ascent: "Ascent", policy: RelaxedPolicy, encoder: Encoder, ranks: Ranks) -> None:
        super().__init__()
        self.policy, self.settings, self.seed = policy, ascent.neighbourhoods.settings, ascent.seed
        self.ranks = ranks
        # Not a submodule: it must stay in eval mode, and out of the checkpoints.
        self._encode = encoder.freeze().__call__
        self.register_buffer("lid", torch.zeros(ascent.steps))
        self.register_buffer("spread", torch.zeros(ascent.steps))
        self.register_buffer("probabilities", torch.zeros(ascent.steps, *policy.logits.shape))
        self.register_buffer("ranges", torch.zeros(ascent.steps, *policy.ranges().shape))

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor: ...

    def prepare(self, batches: Batches, steps: int, monitor: Monitor) -> None:
        """Learn what must be known before the policy is searched, if `prepares`."""

    def features(self, images: Tensor, render: Render, draws: RelaxedDraws) -> Tensor:
        """Of the whole batch, from this rank's `images` and the whole batch's `draws`."""
        own = draws.of(self.ranks.share(len(images) * self.ranks.count))
        return self.joined(images, lambda rows: render(images[rows], own.of(rows)))

    def joined(self, images: Tensor, views_of: Callable[[slice], Tensor]) -> Tensor:
        own = in_chunks(lambda rows: self._encode(views_of(rows)), images)
        return self.ranks.gather(own, len(images) * self.ranks.count)

    def log_lid(self, batch: Batch, features: Tensor) -> Tensor:
        """Each image's log LID, with its neighbours held fixed. Asking for it logs the step."""
        settings = self.settings
        log_lid = local_dimension(
            features,
            settings.neighbours,
            detach_neighbours=True,
            excluded=batch.excluded,
            estimator=settings.estimator,
        ).log()
        with torch.no_grad():
            self.lid[batch.step] = log_lid.mean().exp()
            self.spread[batch.step] = features.std(dim=0).mean()
            self.probabilities[batch.step] = self.policy.probabilities()
            self.ranges[batch.step] = self.policy.ranges()
        return log_lid


@dataclass(frozen=True)
class Ascent:
    kind: ClassVar[str] = "Ascent"

    objective: type[Objective]
    encoder: EncoderPlan
    space: SearchSpace
    neighbourhoods: Neighbourhoods
    steps: int
    seed: int

    def identity(self) -> dict[str, Any]:
        of_other_phases = {"encoder", "encoder_steps", "first_augmentation", "steps", "epochs"}
        own = own_operations(self.space.names)
        return ({"own operations": own} if own else {}) | {
            "objective": self.objective.kind,
            "encoder": self.encoder.identity,
            "operations": [operation.model_dump() for operation in self.space.operations],
            "base": digest_of(self.space.base),
            "settings": self.neighbourhoods.settings.model_dump(exclude=of_other_phases),
            "steps": self.steps,
            "seed": self.seed,
        }

    def work(self) -> list[Work]:
        batch = min(self.neighbourhoods.settings.batch_size, len(self.neighbourhoods.samples))
        search = Work(
            "gradient search step", self.steps, partial(self.run, prepare=False), shared_batch=batch
        )
        return (
            [Work("step of its heads", self.steps, self.run), search] if self.objective.prepares else [search]
        )

    def run(self, device: torch.device, monitor: Monitor, *, prepare: bool = True) -> Outcome:
        settings, ranks = self.neighbourhoods.settings, monitor.ranks
        policy = RelaxedPolicy(
            self.space,
            settings.stages,
            temperature=_TEMPERATURE,
            magnitudes=settings.magnitudes,
            seed=self.seed,
        )
        objective = self.objective(self, policy, self.encoder.build(device), ranks).to(device)
        groups = self.neighbourhoods.by_group() if settings.within_groups else []
        mixed, *alone = (
            each.batches(self.space.base, self.seed, device, ranks, objective.views)
            for each in (self.neighbourhoods, *groups)
        )

        def batch_at(step: int) -> Batch:
            batches = alone[step // 2 % len(alone)] if alone and step % 2 else mixed
            return Batch(step, batches.views(step), self.neighbourhoods.excluded(batches, step))

        if prepare:
            objective.prepare(mixed, self.steps, monitor)
        optimiser = torch.optim.Adam(
            [
                {"params": [policy.logits], "lr": settings.learning_rate},
                {"params": [policy.raw_ends], "lr": settings.magnitude_learning_rate},
            ]
        )
        train(
            objective,
            batch_at,
            optimiser,
            steps=self.steps,
            schedule="cosine",
            seed=self.seed,
            monitor=monitor,
            stage="gradient search",
            ranks=ranks,
        )
        curves: dict[str, Any] = {
            name: log.cpu().numpy() for name, log in objective.named_buffers(recurse=False)
        }
        buffer = io.BytesIO()
        np.savez_compressed(buffer, operations=np.array(self.space.names), **curves)
        return Outcome(found=policy.to_policy(), files={CURVES: buffer.getvalue()})
