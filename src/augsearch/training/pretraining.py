"""One self-supervised training, described by value."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import Encoder, EncoderPlan
from augsearch.encoders.weights import serialise
from augsearch.errors import InputError
from augsearch.methods.catalogue import method_views
from augsearch.methods.learner import Learner
from augsearch.methods.registry import method_class
from augsearch.policy.schema import Policy, digest_of
from augsearch.settings.tuning import Hyperparameters
from augsearch.training.batches import Batches
from augsearch.training.loop import train
from augsearch.training.monitor import Monitor
from augsearch.training.optimisers import create_optimiser
from augsearch.training.ranks import ALONE, Ranks
from augsearch.training.seeds import Stream, seed_torch


@dataclass(frozen=True)
class Pretraining:
    """The training of `encoder` by `method`, on the views that `policy` makes of `samples`.

    With no steps it gives the encoder before pretraining.
    """

    samples: Samples
    encoder: EncoderPlan
    policy: Policy
    method: str
    hyper: Hyperparameters
    steps: int
    batch_size: int
    seed: int
    warm_up: int = 0
    """Steps before those, in which only the heads learn. Random heads would send noise into published weights."""

    def identity(self) -> dict[str, Any]:
        start = {"encoder": self.encoder.identity, "seed": self.seed}
        if self.encoder.card.published:
            start["published"] = True
        if self.steps == 0:
            return start
        if self.warm_up:
            start["warm_up"] = self.warm_up
        return start | {
            "policy": digest_of(self.policy),
            "method": self.method,
            "hyper": self.hyper.model_dump(),
            "steps": self.steps,
            "batch_size": self.batch_size,
        }

    def batches(self, device: torch.device, ranks: Ranks = ALONE) -> Batches:
        size = self.encoder.card.size
        return Batches(self.samples, self.policy, size, self.batch_size, self.seed, device, ranks)

    def run(self, device: torch.device, monitor: Monitor) -> tuple[Encoder, Tensor]:
        """The trained encoder, and the loss at each step."""
        views = sum(view.count for view in self.policy.views)
        if self.steps and views not in method_views(self.method).accepted:
            raise InputError(f"{self.method} cannot train on {views} view(s). Change the policy's counts.")
        seed_torch(self.seed, Stream.WEIGHTS, device=device)
        ranks, encoder = monitor.ranks, self.encoder.build(device)
        width = encoder.width(self.encoder.card.size)
        encoder.backbone = ranks.share_statistics(encoder.backbone, device)
        batches = self.batches(device, ranks)
        # An EMA teacher is a copy, and takes the hook along.
        with encoder.register_forward_hook(lambda _, __, own: ranks.gather(own, batches.batch_size)):
            compared = self.policy.heads.values()
            learner = Learner(method_class(self.method), encoder, width, self.hyper, compared).to(device)
            self.encoder.compile_in(learner)
            run = partial(
                train, learner, seed=self.seed, monitor=monitor, after_step=learner.after_step, ranks=ranks
            )
            if self.warm_up:
                rate = self.hyper.learning_rate / self.encoder.trainable.rate_share
                heads = create_optimiser(learner.heads, self.hyper.model_copy(update={"learning_rate": rate}))
                run(batches.views, heads, steps=self.warm_up, schedule="constant", stage="warm-up")
            optimiser = create_optimiser(learner, self.hyper)
            losses = run(
                batches.views, optimiser, steps=self.steps, schedule=self.hyper.schedule, stage="pretraining"
            )
        ranks.take_buffers_of_first(encoder)
        if ranks.count > 1:
            # Each rank goes on by itself, so batch norm must no longer wait for the others.
            encoder = self.encoder.build(device, serialise(encoder.backbone))
        return encoder, losses
