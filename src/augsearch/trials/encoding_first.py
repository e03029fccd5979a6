"""Trials on a frozen encoder need the same features again and again. Workers share out their encoding first."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch

from augsearch.data import cache
from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import EncoderPlan
from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.policy.schema import Policy, digest_of
from augsearch.scoring.encoding import images_at_once
from augsearch.scoring.frozen import FrozenEncoder
from augsearch.scoring.ridge import Features
from augsearch.training.monitor import Monitor
from augsearch.trials.trial import Outcome, RunTrials, Trial, TrialResult, Work

_BATCHES_IN_A_TRIAL, _MOST_TRIALS_OF_A_KIND = 32, 16
_TIMED_BATCHES = 64


class Encoding(NamedTuple):
    """The features of some plain images or, with a policy, of one view of each."""

    plan: EncoderPlan
    samples: Samples
    policy: Policy | None = None
    seed: tuple[int, ...] = ()

    def of(self, encoder: FrozenEncoder) -> Features:
        if self.policy is None:
            return encoder.of_images(self.samples)
        return encoder.of_views(self.samples, self.policy, self.seed)

    @property
    def kind(self) -> str:
        """Names everything but the images."""
        policy = self.policy and digest_of(self.policy)
        return cache.digest(self.plan.identity, policy, self.seed, self.samples.pixels.shape)

    @property
    def batch_size(self) -> int:
        return images_at_once(self.plan.card.size, self.plan.running.device)

    def work(self) -> Work:
        plan = self.plan
        batch = self._replace(samples=self.samples.select(np.arange(self.batch_size) % len(self.samples)))

        def sample(device: torch.device, monitor: Monitor) -> None:
            uncached = FrozenEncoder(plan, device, monitor, trained=plan.build(device))
            for _ in range(_TIMED_BATCHES):
                batch.of(uncached)

        pace = f"batch of {'images' if self.policy is None else 'views'} encoded by {plan.card.encoder}"
        return Work(f"{pace} at {plan.card.size}", math.ceil(len(self.samples) / self.batch_size), sample)


class NeedsFeatures(ABC):
    @abstractmethod
    def needs(self) -> list[Encoding]:
        """What it expects in the cache, and leaves out of its own work. It encodes what it does not find there."""


@dataclass(frozen=True)
class Encode:
    """Fills the cache, and has no other outcome."""

    kind: ClassVar[str] = "Encode"

    encoding: Encoding

    def identity(self) -> dict[str, Any]:
        return {"kind": self.encoding.kind, "rows": cache.digest(self.encoding.samples.rows.tobytes())}

    def work(self) -> list[Work]:
        return [self.encoding.work()]

    def run(self, device: torch.device, monitor: Monitor) -> Outcome:
        self.encoding.of(FrozenEncoder(self.encoding.plan, device, monitor))
        return Outcome()


@dataclass(frozen=True)
class EncodingFirst:
    """Runs trials, after a round that encodes what they need and no earlier trials did."""

    run_trials: RunTrials
    _encoded: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))

    def __call__(self, trials: Sequence[Trial]) -> list[TrialResult]:
        if first := list(_encodings(trials, self._encoded)):
            self.run_trials(first)
        return self.run_trials(trials)


def ready_to_run(trials: Sequence[Trial]) -> list[Trial]:
    """Those that need no features, and the encodings that the others wait for."""
    independent = (trial for trial in trials if not isinstance(trial.task, NeedsFeatures))
    return [*independent, *_encodings(trials, defaultdict(set))]


def _encodings(trials: Sequence[Trial], encoded: dict[str, set[int]]) -> Iterator[Trial]:
    """Of the rows that are not yet in `encoded`, to which they are added."""
    needs: dict[str, list[Encoding]] = defaultdict(list)
    for trial in trials:
        for need in trial.task.needs() if isinstance(trial.task, NeedsFeatures) else ():
            needs[need.kind].append(need)
    for kind, (first, *others) in needs.items():
        wanted = {row for each in (first, *others) for row in each.samples.rows.tolist()}
        rows = np.array(sorted(wanted - encoded[kind]), np.int64)
        encoded[kind] |= wanted
        count = math.ceil(len(rows) / first.batch_size / _BATCHES_IN_A_TRIAL)
        for part in np.array_split(rows, min(count, _MOST_TRIALS_OF_A_KIND)) if count else ():
            task = Encode(first._replace(samples=Samples(first.samples.pixels, part)))
            name = "plain images" if first.policy is None else "views"
            yield Trial(task, trials[0].data, "features", name, CLOSED_FORM, 0, 0, first.policy)
