"""The objective of `--method supervised`: one training with the labels, scored by its own predictions."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit, softmax
from torch import Tensor, nn

from augsearch.augment.sampled import sample_views
from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import Encoder, EncoderPlan
from augsearch.encoders.weights import serialise
from augsearch.methods.catalogue import SUPERVISED
from augsearch.policy.pipeline import pace_of
from augsearch.policy.preparation import validation_view
from augsearch.policy.schema import Policy, View
from augsearch.runs.records import LABEL_FREE_MEASURE, Phase
from augsearch.scoring.encoding import at_most, encode
from augsearch.scoring.finetune import Finetuning
from augsearch.scoring.label_free import rankme
from augsearch.scoring.protocols import Scoring
from augsearch.scoring.supervised import Supervised, Trained
from augsearch.training.monitor import Monitor
from augsearch.training.seeds import Stream, seed_torch
from augsearch.trials.objectives import (
    DIAGNOSED_IMAGES,
    Fitted,
    Objective,
    encoding_work,
    kind_of,
    thinned_losses,
)
from augsearch.trials.trial import Outcome, Trial, Work


class _Prepared(nn.Module):
    def __init__(self, view: View) -> None:
        super().__init__()
        self._policy = Policy(views=(view,))

    def forward(self, images: Tensor) -> Tensor:
        return sample_views(self._policy, images, (images.shape[2], images.shape[3]), (0,))[0]


@dataclass(frozen=True)
class TrainWithLabels(Objective):
    kind: ClassVar[str] = "TrainWithLabels"

    encoder: EncoderPlan
    training: Supervised
    samples: Samples
    """All the labelled ones, or the scoring's `fit`."""
    seed: int
    scoring: Scoring | None
    keep_weights: bool = False
    keep_predictions: bool = False

    @property
    def steps(self) -> int:
        return self.training.steps(len(self.samples))

    def identity(self) -> dict[str, Any]:
        return {
            "encoder": self.encoder.identity,
            "published": self.encoder.card.published,
            "training": self.training.identity(),
            "seed": self.seed,
            "scoring": self.scoring and self.scoring.identity(),
            "weights": self.keep_weights,
        }

    def work(self) -> list[Work]:
        judged = (
            min(len(self.samples), DIAGNOSED_IMAGES) if self.scoring is None else len(self.scoring.judged)
        )
        return [
            Work(
                f"{SUPERVISED} step {kind_of(self.encoder)}{pace_of(self.training.policy)}",
                self.steps,
                self._trained,
            ),
            encoding_work(self.encoder, self.samples, judged),
        ]

    def trial(self, data: str, phase: Phase, name: str) -> Trial:
        return Trial(self, data, phase, name, SUPERVISED, self.seed, self.steps, self.training.policy)

    def fit(self, device: torch.device, monitor: Monitor) -> Fitted:
        card, (encoder, (network, losses)) = self.encoder.card, self._trained(device, monitor)
        measures = {}
        if (shown := validation_view(self.training.policy.views[0])).stages:
            network = nn.Sequential(_Prepared(shown), network)
        if self.scoring is None:
            diagnosed = at_most(self.samples, DIAGNOSED_IMAGES)
            features = encode(encoder, diagnosed, card.size, device, monitor, "diagnosed")
            measures[LABEL_FREE_MEASURE] = rankme(features)
        return Fitted(
            Outcome(measures=measures, losses=thinned_losses(losses)),
            lambda: serialise(encoder.backbone, card),
            lambda scoring: self._chances(
                scoring.outputs(network, scoring.judged, card.size, device, monitor)
            ),
        )

    def _trained(self, device: torch.device, monitor: Monitor) -> tuple[Encoder, Trained]:
        seed_torch(self.seed, Stream.WEIGHTS, device=device)
        encoder, size = self.encoder.build(device), self.encoder.card.size
        return encoder, self.training.fit(encoder, self.samples, size, self.seed, device, monitor)

    def _chances(self, outputs: NDArray[np.float32]) -> NDArray[np.float32]:
        """A softmax leaves each image's logits free to shift together, so they cannot rank images as they are."""
        if not isinstance(self.training, Finetuning):
            return outputs
        return np.asarray(expit(outputs) if self.training.multilabel else softmax(outputs, axis=1))
