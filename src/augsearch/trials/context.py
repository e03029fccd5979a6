"""What a strategy makes its trials from. It holds no test image, no clock and no worker count."""

from dataclasses import dataclass, replace
from typing import Literal

from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import EncoderPlan
from augsearch.errors import InputError
from augsearch.methods.registry import hyperparameters
from augsearch.policy.schema import Policy
from augsearch.policy.space import SearchSpace
from augsearch.runs.records import Phase
from augsearch.scoring.protocols import Scoring
from augsearch.settings.model import Settings
from augsearch.settings.tuning import Hyperparameters
from augsearch.strategies.gradient.sampled_lid import Neighbourhoods
from augsearch.training.pretraining import Pretraining
from augsearch.trials.tasks import TrainAndScore
from augsearch.trials.trial import Trial

_SEEDS_OF_A_RUN = 1000
_FIRST_SEED_OF = {"verdict": 0, "finalists": 100, "retraining": 200, "parts": 300, "rounds": 400}


@dataclass(frozen=True)
class SearchContext:
    settings: Settings
    spaces: dict[str, SearchSpace]
    """By method: they differ in their views alone."""
    encoder: EncoderPlan
    development: Samples
    train: Samples
    validation: Samples
    fingerprint: str
    scoring: Scoring | None
    """On validation data; None without labels."""
    given_encoder: EncoderPlan | None = None
    """From `dda.encoder`."""
    baseline: Policy | None = None
    """The policy that the user has today."""

    @property
    def space(self) -> SearchSpace:
        return self.spaces[self.settings.method]

    def with_settings(self, settings: Settings) -> "SearchContext":
        return replace(self, settings=settings)

    def fresh_seeds(
        self, stage: Literal["verdict", "finalists", "retraining", "parts", "rounds"], count: int
    ) -> range:
        """The search trains on the run's own seed. No two later stages, of this run or another, share one."""
        first = _SEEDS_OF_A_RUN * (self.settings.seed + 1) + _FIRST_SEED_OF[stage]
        return range(first, first + count)

    def hyperparameters(self, method: str) -> Hyperparameters:
        pretrained = self.settings.init is not None or self.encoder.card.published
        return hyperparameters(
            method,
            self.settings,
            images=len(self.development),
            pretrained=pretrained,
            delicate=self.encoder.delicate,
        )

    def pretraining(self, policy: Policy, method: str, steps: int, seed: int) -> Pretraining:
        hyper, batch_size = self.hyperparameters(method), min(self.settings.batch_size, len(self.development))
        return Pretraining(self.development, self.encoder, policy, method, hyper, steps, batch_size, seed)

    def training_trial(self, task: TrainAndScore, phase: Phase, name: str) -> Trial:
        training = task.pretraining
        policy = training.policy if training.steps else None
        return Trial(
            task, self.fingerprint, phase, name, training.method, training.seed, training.steps, policy
        )

    def validation_trial(
        self, policy: Policy, method: str, steps: int, seed: int, phase: Phase, name: str
    ) -> Trial:
        task = TrainAndScore(self.pretraining(policy, method, steps, seed), self.scoring)
        return self.training_trial(task, phase, name)

    def neighbourhoods(self, preferred: Samples) -> Neighbourhoods:
        """Among `preferred`, or among all development images where those are too few."""
        dda = self.settings.dda
        samples = preferred if len(preferred) >= dda.neighbours + 2 else self.development
        if len(samples) < dda.neighbours + 2:
            raise InputError(
                f"LID with {dda.neighbours} neighbours needs at least {dda.neighbours + 2} images outside the "
                f"test split, and there are {len(samples)}. Add images, or lower dda.neighbours."
            )
        return Neighbourhoods(samples, self.encoder.card.size, dda)
