"""Objectives on a frozen encoder: its features as they are, or after the closed form's map."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch

from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.weights import linear_layer, serialise
from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.methods.closed_form import FeatureSpace, Floats
from augsearch.policy.changes import changes_nothing
from augsearch.policy.pipeline import Pipeline
from augsearch.policy.schema import Policy, View, digest_of
from augsearch.runs.records import LABEL_FREE_MEASURE, Phase
from augsearch.scoring.frozen import FrozenEncoder
from augsearch.scoring.label_free import rankme
from augsearch.scoring.protocols import Scoring
from augsearch.training.monitor import Monitor
from augsearch.training.pretraining import Pretraining
from augsearch.trials.encoding_first import Encoding, NeedsFeatures
from augsearch.trials.objectives import Fitted, Objective, probe_work, thinned_losses
from augsearch.trials.pipeline_features import PipelineEncoding
from augsearch.trials.trial import Outcome, Trial, Work

_MOST_DRAWS = 4
"""Of one image. Where images are few, further views of each add less and less."""
_FEWEST_VIEWS = 32
_WEIGHT_FOR_ALL_IMAGES = 0.25
# Whole views alone need four times as many to do as well, since each shows only a few of the operations.
_WHOLE_VIEWS_WEIGHT, _WHOLE_VIEWS_SHARE = 0.25, 0.5
_PIPELINE_VIEWS_SHARE = 4 * _WHOLE_VIEWS_SHARE
_SOLVES_IN_A_FIT = 4


class Shown(NamedTuple):
    """The unlabelled images that a frozen encoder is fitted on.

    An image's row decides whether it is among them, so the folds of one data set share most of their features.
    """

    samples: Samples
    share: float
    """Above 1, images get several views."""

    def images(self, factor: float = 1, draw: int = 0) -> Samples:
        share = max(self.share * factor, _FEWEST_VIEWS / len(self.samples))
        # Multiples of the golden ratio spread evenly, whatever the order of the classes.
        places = self.samples.rows * (math.sqrt(5) - 1) / 2 % 1
        return self.samples.select(np.flatnonzero(places < share - draw))

    def views(self, plan: EncoderPlan, policy: Policy, seed: int, factor: float = 1) -> list[Encoding]:
        draws = (
            Encoding(plan, self.images(factor, draw), policy, (seed, draw)) for draw in range(_MOST_DRAWS)
        )
        return [each for each in draws if len(each.samples)]

    def plain(self, plan: EncoderPlan) -> Encoding:
        """Twice as many as get views, for the images' own covariance."""
        return Encoding(plan, self.images(2))

    def space(self, encoder: FrozenEncoder) -> FeatureSpace:
        return FeatureSpace.of(self.plain(encoder.plan).of(encoder), encoder.plan.card.layers.values())

    def identity(self) -> list[object]:
        return [len(self.samples), round(self.share, 6), self.samples.pixels.shape[2:]]


def scatter_of(views: list[Encoding], encoder: FrozenEncoder, space: FeatureSpace) -> Floats:
    return space.scatter(
        np.concatenate([each.of(encoder) - encoder.of_images(each.samples) for each in views])
    )


def solve_work(plan: EncoderPlan, count: int) -> Work:
    """A unit is one solve of the features' width."""

    def sample(device: torch.device, monitor: Monitor) -> None:
        width = plan.build(device).width(plan.card.size)
        features = np.random.default_rng(0).standard_normal((256, width), np.float32)
        space = FeatureSpace.of(features, ())
        for done in range(1, 8):
            space.mapped(features, space.scatter(features))
            monitor.beat("solves", done)

    return Work(f"solve for {plan.card.encoder}", count, sample)


@dataclass(frozen=True)
class FitFrozen(Objective, NeedsFeatures):
    """Standardises an encoder's features, and damps those that the policy's views move.

    Attributes:
        plan: The encoder, with the layers to pool.
        shown: The images whose views are encoded.
        policy: None, like one that changes nothing, leaves the features as they are.
        seed: Draws the whole views.
        scoring: With a frozen probe.
        keep_weights: Whether the run folder keeps the encoder with its map.
        keep_predictions: Whether it keeps the probe's predictions.
        continued: A pretraining of the encoder's last blocks, which then comes first.
    """

    kind: ClassVar[str] = "FitFrozen"

    plan: EncoderPlan
    shown: Shown
    policy: Policy | None
    seed: int
    scoring: Scoring | None
    keep_weights: bool = False
    keep_predictions: bool = False
    continued: Pretraining | None = None

    @property
    def _changing(self) -> Policy | None:
        """The policy, if its own operations make the views and change something."""
        policy = self.policy
        return None if policy is None or isinstance(policy, Pipeline) or changes_nothing(policy) else policy

    def identity(self) -> dict[str, Any]:
        shown = self.policy if isinstance(self.policy, Pipeline) else self._changing
        return {
            "encoder": self.plan.identity,
            "shown": self.shown.identity(),
            "views": shown and [digest_of(shown), self.seed],
            "scoring": self.scoring and self.scoring.identity(),
            "kept": [self.keep_weights, self.keep_predictions],
            "continued": self.continued and self.continued.identity(),
        }

    def trial(self, data: str, phase: Phase, name: str) -> Trial:
        steps = self.continued.steps if self.continued else 0
        return Trial(self, data, phase, name, CLOSED_FORM, self.seed, steps, self.policy)

    def needs(self) -> list[Encoding]:
        return [] if self.continued else self._shared()

    def work(self) -> list[Work]:
        own = self._whole_views() + (self._shared() if self.continued else [])
        work = [solve_work(self.plan, _SOLVES_IN_A_FIT), *(each.work() for each in own)]
        work += [each.work() for each in self._pipeline_views()]
        if self.scoring is not None:
            # An encoder as it is gets probed once, so timing that in full would double its cost.
            shrink, kind = (2, "small probe") if self.policy is None else (1, "probe")
            probe = probe_work(self.plan, self.scoring, shrink)
            work.append(replace(probe, pace=f"{kind} of {self.plan.card.encoder}"))
        if training := self.continued:
            pace = f"continued step by {self.plan.card.encoder}"
            work.append(
                Work(pace, training.steps + training.warm_up, training.run, False, training.batch_size)
            )
        return work

    def fit(self, device: torch.device, monitor: Monitor) -> Fitted:
        trained, losses = self.continued.run(device, monitor) if self.continued else (None, torch.zeros(0))
        if trained is not None:
            trained.layers = tuple(self.plan.card.layers)
        encoder = FrozenEncoder(self.plan, device, monitor, trained)
        space, scatter = self.shown.space(encoder), None
        if self._changing:
            scatter = _WHOLE_VIEWS_WEIGHT * scatter_of(self._whole_views(), encoder, space)
            for weight, views in self._parts():
                scatter += (1 - _WHOLE_VIEWS_WEIGHT) * weight * scatter_of(views, encoder, space)
        elif piped := self._pipeline_views():
            moves = [each.of(encoder, monitor) - encoder.of_images(each.samples) for each in piped]
            scatter = space.scatter(np.concatenate(moves))
        matrix, bias = space.adapter(scatter)

        def weights() -> bytes:
            adapter = linear_layer(torch.tensor(matrix), torch.tensor(bias))
            return serialise(encoder.network.backbone, self.plan.card, adapter)

        measures = {LABEL_FREE_MEASURE: rankme(space.plain @ matrix.T + bias)}
        return Fitted(
            Outcome(measures=measures, losses=thinned_losses(losses)),
            weights,
            lambda scoring: scoring.probed(lambda samples, _: encoder.of_images(samples) @ matrix.T + bias),
        )

    def _shared(self) -> list[Encoding]:
        """What other seeds, policies and folds need as well."""
        labelled = (self.scoring.fit, self.scoring.judged) if self.scoring else ()
        views = (each for _, part in self._parts() for each in part)
        return [self.shown.plain(self.plan), *(Encoding(self.plan, each) for each in labelled), *views]

    def _whole_views(self) -> list[Encoding]:
        policy = self._changing
        return self.shown.views(self.plan, policy, self.seed + 1, _WHOLE_VIEWS_SHARE) if policy else []

    def _pipeline_views(self) -> list[PipelineEncoding]:
        """A pipeline cannot be taken apart, so all of its views are whole ones."""
        if not isinstance(self.policy, Pipeline):
            return []
        draws = self.shown.views(self.plan, self.policy, self.seed + 1, _PIPELINE_VIEWS_SHARE)
        return [PipelineEncoding(self.plan, each.samples, self.policy, each.seed) for each in draws]

    def _parts(self) -> Iterator[tuple[float, list[Encoding]]]:
        for part, weight in parts_of(self._changing).items() if self._changing else ():
            yield weight, self.shown.views(self.plan, part, 0, min(weight / _WEIGHT_FOR_ALL_IMAGES, 1))


def parts_of(policy: Policy) -> dict[Policy, float]:
    """Each crop and each choice as a policy of its own, with the share of all views that it applies to."""
    parts: dict[Policy, float] = defaultdict(float)
    for view in policy.views:
        share = view.count / sum(each.count for each in policy.views)
        if view.crop or view.relative_size != 1:
            parts[Policy(views=(View(crop=view.crop, relative_size=view.relative_size),))] += share
        for choice in (choice for stage in view.stages for choice in stage if choice.p and choice.ops):
            parts[Policy(views=(View(stages=((choice.model_copy(update={"p": 1.0}),),)),))] += (
                share * choice.p
            )
    return parts
