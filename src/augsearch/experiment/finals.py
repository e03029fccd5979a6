"""Full-length trainings of a few policies on shared seeds, scored on the test split and compared in pairs."""

import io
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from augsearch.policy.schema import Policy, as_json
from augsearch.runs.folder import PREDICTIONS, WEIGHTS
from augsearch.runs.records import LABEL_FREE_MEASURE, Row, Status
from augsearch.scoring.intervals import Estimate, estimate_gain, estimate_score
from augsearch.scoring.protocols import Scoring
from augsearch.trials.context import SearchContext
from augsearch.trials.objectives import TrainAndScore
from augsearch.trials.trial import RunTrials, Trial, TrialResult, lost_its_workers


class Entrant(NamedTuple):
    name: str
    policy: Policy | None
    """None stands for the encoder before pretraining."""


@dataclass(frozen=True)
class Finals:
    entrants: Sequence[Entrant]
    method: str
    steps: int
    seeds: Sequence[int]
    scoring: Scoring | None
    look: int = 1
    """How often the test split will have judged this run."""

    def trials(self, context: SearchContext) -> list[Trial]:
        """By entrant, then by seed. Each entrant's first seed keeps its weights."""
        trials = []
        for entrant in self.entrants:
            steps = 0 if entrant.policy is None else self.steps
            for seed in self.seeds:
                training = context.pretraining(entrant.policy or context.space.base, self.method, steps, seed)
                task = TrainAndScore(training, self.scoring, seed == self.seeds[0], keep_predictions=True)
                trial = context.training_trial(task, "final", entrant.name)
                trials.append(replace(trial, essential=True, hyperparameters=training.hyper.model_dump()))
        return trials

    def run(self, context: SearchContext, run_trials: RunTrials) -> "Standings":
        results, count = run_trials(self.trials(context)), len(self.seeds)
        # A lost worker says nothing of a policy, and counting it as a guess would flatter the others.
        for record in (result.record for result in results):
            if record.status == "failed":
                raise lost_its_workers(f"The training of {record.name} on seed {record.seed}", record)
        return Standings(self, [results[start : start + count] for start in range(0, len(results), count)])


@dataclass(frozen=True)
class Standings:
    finals: Finals
    results: Sequence[Sequence[TrialResult]]
    """By entrant, then by seed."""

    @property
    def metric(self) -> str:
        return LABEL_FREE_MEASURE if self.finals.scoring is None else self.finals.scoring.metric

    def policies(self) -> dict[str, dict[str, Any]]:
        return {e.name: as_json(e.policy) for e in self.finals.entrants if e.policy}

    def rows(self) -> tuple[Row, ...]:
        return tuple(self._row(index) for index in range(len(self.results)))

    def gain(self, candidate: int, baseline: int) -> Estimate:
        scoring = self.finals.scoring
        assert scoring is not None
        pair = self._predictions(candidate), self._predictions(baseline)
        return estimate_gain(
            scoring.metric, scoring.targets, scoring.judged.groups, *pair, look=self.finals.look
        )

    def weights(self, name: str) -> bytes | None:
        """Of that entrant's first seed, unless it diverged."""
        names = [entrant.name for entrant in self.finals.entrants]
        return self.results[names.index(name)][0].file(WEIGHTS)

    def _row(self, index: int) -> Row:
        records = [result.record for result in self.results[index]]
        status = max((record.status for record in records), key=get_args(Status).index)
        name, keys = self.finals.entrants[index].name, tuple(record.key for record in records)
        scoring = self.finals.scoring
        if scoring is None:
            ranks = tuple(record.measures.get(LABEL_FREE_MEASURE, 0.0) for record in records)
            return Row(policy=name, status=status, trials=keys, scores=ranks, mean=statistics.mean(ranks))
        own = estimate_score(
            scoring.metric, scoring.targets, scoring.judged.groups, self._predictions(index), self.finals.look
        )
        gain = self.gain(index, 0)
        return Row(
            policy=name,
            status=status,
            trials=keys,
            scores=own.per_seed,
            mean=own.value,
            interval=own.interval,
            gain=gain.value,
            gain_interval=gain.interval,
        )

    def _predictions(self, index: int) -> NDArray[np.float32]:
        """[seeds, n, classes]. A seed that diverged counts, as a constant guess: dropping it would flatter."""
        assert self.finals.scoring is not None
        guess = self.finals.scoring.guess()
        stored = (result.file(PREDICTIONS) for result in self.results[index])
        return np.stack([guess if content is None else np.load(io.BytesIO(content)) for content in stored])
