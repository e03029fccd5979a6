"""What a strategy makes its trials from. It holds no test image, no clock and no worker count."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.trainable import PRETRAINED_RATE_SHARE
from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED, gradient_method
from augsearch.methods.registry import hyperparameters, users_tuning
from augsearch.policy.schema import Policy
from augsearch.policy.space import SearchSpace
from augsearch.runs.records import LABEL_FREE_MEASURE, Phase
from augsearch.scoring.protocols import Scoring
from augsearch.scoring.supervised import Supervised
from augsearch.settings.model import Settings
from augsearch.settings.plan import Plan
from augsearch.settings.tuning import Hyperparameters, Optimisation
from augsearch.training.pretraining import Pretraining
from augsearch.trials.frozen import FitFrozen, Shown
from augsearch.trials.objectives import Objective, TrainAndScore
from augsearch.trials.supervised import TrainWithLabels
from augsearch.trials.trial import Trial

Stage = Literal["verdict", "finalists", "retraining", "ablation", "rounds"]
"""In the order of their seeds. Each has 100, and the last has the rest."""
_SEEDS_OF_A_RUN, _SEEDS_OF_A_STAGE = 1000, 100
MOST_CLOSED_FORM_STEPS, _VIEWS_IN_A_STEP = 32, 12
_WARM_UP_SHARE = 0.1
_RATE_WITH_LABELS = 5
"""Labels pull published weights towards the task, so at pretraining's gentle rate they only underfit."""


@dataclass(frozen=True)
class SearchContext:
    settings: Settings
    """As the user gave them. Counts are read from `plan`."""
    plan: Plan
    spaces: dict[str, SearchSpace]
    """By method: they differ in their views alone."""
    encoder: EncoderPlan
    development: Samples
    """The images that a full training sees. With the method `supervised`, only those that have labels."""
    train: Samples
    validation: Samples
    fingerprint: str
    scoring: Scoring | None
    """On validation data; None without labels."""
    other_encoders: Mapping[str, EncoderPlan] = field(default_factory=dict)
    """The weights that a strategy's settings name, by the setting's key."""
    baseline: Policy | None = None
    """The policy that the user has today."""
    planner: Callable[[str, int], int] | None = None

    @property
    def space(self) -> SearchSpace:
        return self.spaces[self.settings.method]

    @property
    def fitness(self) -> str:
        """The name of what `fitness_of` gives for a `validation_trial`: the metric, or RankMe without labels."""
        return LABEL_FREE_MEASURE if self.scoring is None else self.scoring.metric

    def with_counts(self, counts: Mapping[str, int]) -> "SearchContext":
        return replace(self, plan=self.plan.filled(counts))

    def steadied(self) -> "SearchContext":
        """With the scoring that tells close encoders apart best: see `Scoring.steadied`."""
        return replace(self, scoring=self.scoring and self.scoring.steadied(self.development.labelled()))

    def check_views(self, policies: Iterable[Policy | None]) -> None:
        """Refuse views that the encoder cannot take. It is known to take the full size."""
        full = self.encoder.card.size
        sizes = {view.size(full) for policy in policies if policy for view in policy.views}
        if sizes - {full}:
            self.encoder.check_sizes(sorted(sizes | {full}))

    def replan(self, key: str, least: int) -> int:
        """The count `key`, decided again now that the run knows its speed. It is at least `least`.

        Ask once, at the last moment when the count can still change. A count that the user gave stays as it is.
        The answer is journalled, so a resumed run gets the same one.
        """
        return self.plan[key] if self.planner is None else self.planner(key, least)

    def fresh_seeds(self, stage: Stage, count: int) -> range:
        """The search trains on the run's own seed. No two later stages, of this run or another, share one."""
        first = _SEEDS_OF_A_RUN * (self.settings.seed + 1) + _SEEDS_OF_A_STAGE * get_args(Stage).index(stage)
        return range(first, first + count)

    def hyperparameters(self, method: str) -> Hyperparameters:
        images, share = len(self.development), self._rate_share(method)
        return hyperparameters(
            method, self.settings, encoder=self.plan.encoder, images=images, rate_share=share
        )

    def _rate_share(self, method: str) -> float:
        """The encoder's learning rate over that of a new head. One that the user gives holds for both."""
        if "learning_rate" in users_tuning(method, self.settings):
            return 1
        share = self.encoder.trainable.rate_share
        if self.settings.init is not None:
            share = min(share, PRETRAINED_RATE_SHARE)
        return min(_RATE_WITH_LABELS * share, 1) if method == SUPERVISED else share

    def objective(
        self, policy: Policy, method: str, steps: int, seed: int, scoring: Scoring | None
    ) -> TrainAndScore | TrainWithLabels:
        """A training by any method that takes gradient steps, and then `scoring`."""
        if method != SUPERVISED:
            return TrainAndScore(self.pretraining(policy, method, steps, seed), scoring)
        assert self.scoring is not None
        assert isinstance(self.scoring.protocol, Supervised)
        hyper, scoring = self.hyperparameters(method), scoring and scoring.fold(_fold_of(seed))
        training = self.scoring.protocol.as_method(
            policy,
            Optimisation(**{name: getattr(hyper, name) for name in Optimisation.model_fields}),
            1 / self._rate_share(method),
            steps,
            self.settings.batch_size,
        )
        samples = self.development if scoring is None else scoring.fit
        return TrainWithLabels(self.encoder.bare(), training, samples, seed, scoring)

    def pretraining(self, policy: Policy, method: str, steps: int, seed: int) -> Pretraining:
        hyper, batch_size = self.hyperparameters(method), min(self.settings.batch_size, len(self.development))
        encoder, method = self.encoder.bare(), gradient_method(method)
        return Pretraining(self.development, encoder, policy, method, hyper, steps, batch_size, seed)

    @property
    def shown(self) -> Shown:
        """The images whose views the closed form encodes."""
        views = _VIEWS_IN_A_STEP * min(self.plan["steps"], MOST_CLOSED_FORM_STEPS)
        return Shown(self.development, views / len(self.development))

    def closed_form(
        self, policy: Policy, seed: int, scoring: Scoring | None, continued_steps: int = 0
    ) -> FitFrozen:
        """With `continued_steps`, the encoder's last blocks are first pretrained under the policy."""
        task = FitFrozen(self.encoder, self.shown, policy, seed, scoring)
        if not continued_steps:
            return task
        training = self.pretraining(policy, CLOSED_FORM, continued_steps, seed)
        encoder = replace(training.encoder, last_blocks="third")
        warm_up = round(_WARM_UP_SHARE * continued_steps)
        return replace(task, continued=replace(training, encoder=encoder, warm_up=warm_up))

    def training_trial(self, task: Objective, phase: Phase, name: str) -> Trial:
        return task.trial(self.fingerprint, phase, name)

    def validation_trial(
        self, policy: Policy, method: str, steps: int, seed: int, phase: Phase, name: str
    ) -> Trial:
        """Trains under `policy`, and scores on validation data.

        `phase` and `name` are for the journal, and no part of the key: a trial that comes again keeps its first ones.
        """
        return self.training_trial(self.objective(policy, method, steps, seed, self.scoring), phase, name)


def _fold_of(seed: int) -> int:
    """Each stage starts one fold further on, so that finalists are judged on images that the race did not use."""
    return seed + seed // _SEEDS_OF_A_STAGE
