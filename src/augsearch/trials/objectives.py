"""Objectives: tasks that train something and score it. Pretraining and then a probe is one."""

import io
import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import Encoder, EncoderPlan
from augsearch.encoders.recomputing import in_chunks
from augsearch.encoders.weights import serialise
from augsearch.policy.pipeline import pace_of
from augsearch.runs.folder import PREDICTIONS, WEIGHTS
from augsearch.runs.records import Phase
from augsearch.scoring.encoding import at_most, encode, images_at_once
from augsearch.scoring.label_free import is_collapsed, rankme
from augsearch.scoring.mask_probe import MaskProbe
from augsearch.scoring.protocols import Scoring
from augsearch.training.monitor import Monitor
from augsearch.training.pretraining import Pretraining
from augsearch.trials.trial import Outcome, Task, Trial, Work

DIAGNOSED_IMAGES = 512
_VIEWS_COMPARED = 64
_LOSS_POINTS = 50
# Until batch norm's running statistics settle, features are tiny and can pass for jitter.
_STEPS_TO_SETTLE = 30
_TIMED_PROBE_IMAGES, _FEWEST_TIMED_PROBE_IMAGES = 4000, 100
_TIMED_MASK_BATCHES = 4


@dataclass(frozen=True)
class Fitted:
    """What an objective has trained.

    Attributes:
        outcome: The training's status, losses and measures. It has no score yet.
        weights: Gives the complete encoder as the content of a weights file. It is called before `predict`.
        predict: Gives the predictions for a scoring's `judged` images, as `Scoring.score` takes them.
    """

    outcome: Outcome
    weights: Callable[[], bytes]
    predict: Callable[[Scoring], NDArray[np.float32]]


class Objective(Task):
    """A task that trains something and scores it. All objectives share how scores and files come about.

    A subclass is a frozen dataclass with the attributes below. It writes `fit` and `trial`, and a task's `kind`,
    `identity` and `work`.

    Attributes:
        scoring: The labelled images and the metric. Without it the trial has no score.
        keep_weights: Whether the run folder keeps the trained encoder.
        keep_predictions: Whether it keeps the predictions, from which the verdict's intervals come.
    """

    scoring: Scoring | None
    keep_weights: bool
    keep_predictions: bool

    @abstractmethod
    def fit(self, device: torch.device, monitor: Monitor) -> Fitted:
        """Train, by gradient steps or otherwise."""

    @abstractmethod
    def trial(self, data: str, phase: Phase, name: str) -> Trial:
        """This task with what the journal says of it. `data` is the fingerprint of the development data."""

    def run(self, device: torch.device, monitor: Monitor) -> Outcome:
        fitted = self.fit(device, monitor)
        files = fitted.outcome.files | ({WEIGHTS: fitted.weights()} if self.keep_weights else {})
        if self.scoring is None:
            return replace(fitted.outcome, files=files)
        predictions = fitted.predict(self.scoring)
        if self.keep_predictions:
            buffer = io.BytesIO()
            np.save(buffer, predictions)
            files[PREDICTIONS] = buffer.getvalue()
        measures = fitted.outcome.measures | {"agreement": self.scoring.agreement(predictions)}
        folds = tuple(round(each, 3) for each in self.scoring.agreement_by_fold(predictions))
        score = self.scoring.score(predictions)
        return replace(fitted.outcome, score=score, measures=measures, folds=folds, files=files)


@dataclass(frozen=True)
class TrainAndScore(Objective):
    """Self-supervised pretraining, and then the scoring's protocol, such as a linear probe, on the encoder."""

    kind: ClassVar[str] = "TrainAndScore"

    pretraining: Pretraining
    scoring: Scoring | None
    keep_weights: bool = False
    keep_predictions: bool = False

    def identity(self) -> dict[str, Any]:
        scoring = None if self.scoring is None else self.scoring.identity()
        return {"pretraining": self.pretraining.identity(), "scoring": scoring, "weights": self.keep_weights}

    def work(self) -> list[Work]:
        training = self.pretraining
        # Policies of about one cost share a pace, since timing each takes a second.
        area = math.ceil(2 * training.policy.cost) / 2
        return [
            Work(
                f"{training.method} step on {area:g} images {kind_of(training.encoder)}{pace_of(training.policy)}",
                training.steps,
                training.run,
                shared_batch=training.batch_size,
            ),
            encoding_work(training.encoder, training.samples, min(len(training.samples), DIAGNOSED_IMAGES)),
            *([] if self.scoring is None else scoring_work(training.encoder, self.scoring)),
        ]

    def trial(self, data: str, phase: Phase, name: str) -> Trial:
        training = self.pretraining
        policy = training.policy if training.steps else None
        return Trial(self, data, phase, name, training.method, training.seed, training.steps, policy)

    def fit(self, device: torch.device, monitor: Monitor) -> Fitted:
        card = self.pretraining.encoder.card
        encoder, losses = self.pretraining.run(device, monitor)
        diagnosed = at_most(self.pretraining.samples, DIAGNOSED_IMAGES)
        features = encode(encoder, diagnosed, card.size, device, monitor, "diagnosed")
        outcome = Outcome(measures={"rankme": rankme(features)}, losses=thinned_losses(losses))
        if self._has_collapsed(encoder, features, device):
            message = "Every image has nearly the same features."
            outcome = replace(outcome, status="collapsed", message=message)
        return Fitted(
            outcome,
            lambda: serialise(encoder.backbone, card),
            lambda scoring: scoring.predictions(encoder, card.size, self.pretraining.seed, device, monitor),
        )

    @torch.no_grad()
    def _has_collapsed(self, encoder: Encoder, features: NDArray[np.float32], device: torch.device) -> bool:
        training = self.pretraining
        if is_collapsed(features, count_jitter=training.steps >= _STEPS_TO_SETTLE):
            return True
        # Views that are all alike teach nothing, yet plain images keep the variety that random weights give.
        fewer = replace(training, batch_size=min(training.batch_size, _VIEWS_COMPARED))
        views = fewer.batches(device).views(0)[0]
        encoder.eval()
        return training.steps > 0 and is_collapsed(
            in_chunks(lambda rows: encoder(views[rows]), views), count_jitter=False
        )


def scoring_work(plan: EncoderPlan, scoring: Scoring) -> list[Work]:
    """The work of scoring an encoder of `plan`, for budgets and progress."""
    size, protocol = plan.card.size, scoring.protocol
    if isinstance(protocol, str):
        images = len(scoring.fit) + len(scoring.held_out or ())
        return [encoding_work(plan, scoring.fit, images), probe_work(plan, scoring)]
    if isinstance(protocol, MaskProbe):
        return [_mask_probe_work(plan, scoring)]
    steps = Work(
        f"supervised step {kind_of(plan)}",
        protocol.steps(len(scoring.fit)),
        lambda device, monitor: protocol.run(plan.build(device), scoring.fit, size, 0, device, monitor),
    )
    return [steps, encoding_work(plan, scoring.fit, len(scoring.judged))]


def _mask_probe_work(plan: EncoderPlan, scoring: Scoring) -> Work:
    size = plan.card.size
    timed = _TIMED_MASK_BATCHES * images_at_once(size)
    smaller = replace(
        scoring,
        fit=at_most(scoring.fit, timed),
        held_out=scoring.held_out and at_most(scoring.held_out, timed),
    )
    return Work(
        f"mask probe on {scoring.split}",
        math.ceil(max(len(scoring.fit), len(scoring.judged)) / timed),
        lambda device, monitor: smaller.predictions(plan.build(device), size, 0, device, Monitor()),
        whole=True,
    )


def probe_work(plan: EncoderPlan, scoring: Scoring, shrink: int = 1) -> Work:
    """Its cost hangs on the labels' pattern and the features' width, so it is timed on random features.

    A unit has `shrink` times fewer images and features. As measured, the cost follows about the square of that.
    """
    images = max(min(len(scoring.fit), _TIMED_PROBE_IMAGES) // shrink, _FEWEST_TIMED_PROBE_IMAGES)

    def sample(device: torch.device, monitor: Monitor) -> None:
        width, rng = math.ceil(plan.build(device).width(plan.card.size) / shrink), np.random.default_rng(0)
        held_out = scoring.held_out and at_most(scoring.held_out, _TIMED_PROBE_IMAGES // shrink)
        smaller = replace(scoring, fit=at_most(scoring.fit, images), held_out=held_out)
        smaller.probed(lambda samples, _: rng.standard_normal((len(samples), width), np.float32))

    units = shrink**2 * math.ceil(len(scoring.fit) / _TIMED_PROBE_IMAGES)
    return Work(f"probe on {scoring.split}", units, sample, whole=True)


def encoding_work(plan: EncoderPlan, example: Samples, images: int) -> Work:
    size = plan.card.size
    return Work(
        f"batch encoded {kind_of(plan)}",
        math.ceil(images / images_at_once(size, plan.running.device)),
        lambda device, monitor: encode(plan.build(device), example, size, device, monitor, "sample"),
    )


def kind_of(plan: EncoderPlan) -> str:
    return f"by {plan.card.encoder} at {plan.card.size}"


def thinned_losses(losses: Tensor) -> tuple[float, ...]:
    stretches = losses.tensor_split(_LOSS_POINTS)
    return tuple(round(float(stretch.mean()), 4) for stretch in stretches if len(stretch))
