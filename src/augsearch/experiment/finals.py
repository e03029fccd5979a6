"""Full-length trainings of a few policies on shared seeds, scored on the test split and compared in pairs."""

import io
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from augsearch.experiment.references import Reference
from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED
from augsearch.policy.changes import UNCHANGED, changes_nothing
from augsearch.policy.schema import Policy, as_json
from augsearch.runs.folder import PREDICTIONS, WEIGHTS
from augsearch.runs.records import LABEL_FREE_MEASURE, ClassScore, ReferenceRecord, Row, Status
from augsearch.scoring.by_class import class_scores
from augsearch.scoring.intervals import Estimate, estimate_gain, estimate_score
from augsearch.scoring.protocols import Scoring
from augsearch.settings.tuning import Optimisation
from augsearch.trials.context import SearchContext
from augsearch.trials.encoding_first import EncodingFirst
from augsearch.trials.trial import RunTrials, Trial, TrialResult, lost_its_workers

_Compared = TypeVar("_Compared")


class Entrant(NamedTuple):
    name: str
    policy: Policy | None
    """None stands for the encoder before pretraining."""
    continued_steps: int = 0
    """In the closed form, of a pretraining that comes first."""


@dataclass(frozen=True)
class Finals:
    entrants: Sequence[Entrant]
    method: str
    steps: int
    seeds: Sequence[int]
    scoring: Scoring | None
    look: int = 1
    """How often the test split will have judged this run."""
    references: Sequence[Reference] = ()
    keeps_weights: bool = True

    @property
    def names(self) -> list[str]:
        """Of the rows."""
        return [*(each.name for each in self.entrants), *(each.name for each in self.references)]

    def trials(self, context: SearchContext) -> list[Trial]:
        """By row, then by seed. No seed changes a frozen encoder, so its one trial stands for all."""
        trials = [self._trial(context, entrant, seed) for entrant in self.entrants for seed in self.seeds]
        for reference in self.references:
            assert self.scoring is not None
            trial = context.training_trial(
                reference.objective(context, self.scoring), "final", reference.name
            )
            trials += [trial] * len(self.seeds)
        return [replace(trial, essential=True) for trial in trials]

    def run(self, context: SearchContext, run_trials: RunTrials) -> "Standings":
        return run_folds([self], [context], self.scoring, EncodingFirst(run_trials))

    def _trial(self, context: SearchContext, entrant: Entrant, seed: int) -> Trial:
        """Each entrant's first seed keeps its weights."""
        policy, keeps = entrant.policy, self.keeps_weights and seed == self.seeds[0]
        if self.method == CLOSED_FORM:
            # The inner layers alone gain several points, so the encoder as it is must get them too.
            policy = policy or UNCHANGED
            keeps = self.keeps_weights if changes_nothing(policy) else keeps
            fit = context.closed_form(policy, seed, self.scoring, entrant.continued_steps)
            return context.training_trial(
                replace(fit, keep_weights=keeps, keep_predictions=True), "final", entrant.name
            )
        steps = 0 if policy is None else self.steps
        task = context.objective(policy or context.space.base, self.method, steps, seed, self.scoring)
        task = replace(task, keep_weights=keeps, keep_predictions=True)
        hyper = context.hyperparameters(self.method).model_dump(
            include=set(Optimisation.model_fields) if self.method == SUPERVISED else None
        )
        return replace(context.training_trial(task, "final", entrant.name), hyperparameters=hyper)


def run_folds(
    folds: Sequence[Finals], contexts: Sequence[SearchContext], pooled: Scoring | None, run_trials: RunTrials
) -> "Standings":
    """`pooled` judges the images of all folds, one fold after the other."""
    trials = [trial for each, context in zip(folds, contexts, strict=True) for trial in each.trials(context)]
    results = run_trials(trials)
    # A lost worker says nothing of a policy, and counting it as a guess would flatter the others.
    for record in (result.record for result in results):
        if record.status == "failed":
            raise lost_its_workers(f"The training of {record.name} on seed {record.seed}", record)
    remaining = iter(results)
    by_fold = [[[next(remaining) for _ in each.seeds] for _ in each.names] for each in folds]
    return Standings(replace(folds[0], scoring=pooled), [each.scoring for each in folds], by_fold)


@dataclass(frozen=True)
class Standings:
    finals: Finals
    """Of the run's own split, with the scoring of all folds."""
    scorings: Sequence[Scoring | None]
    results: Sequence[Sequence[Sequence[TrialResult]]]
    """By fold, then by row, then by seed."""

    @property
    def metric(self) -> str:
        return LABEL_FREE_MEASURE if self.finals.scoring is None else self.finals.scoring.metric

    def policies(self) -> dict[str, dict[str, Any]]:
        return {e.name: as_json(e.policy) for e in self.finals.entrants if e.policy}

    def references(self) -> dict[str, ReferenceRecord]:
        scoring = self.finals.scoring
        return {each.name: each.record(scoring) for each in self.finals.references} if scoring else {}

    def rows(self) -> tuple[Row, ...]:
        return tuple(map(self._row, range(len(self.finals.names))))

    def gain(self, candidate: int, baseline: int) -> Estimate:
        estimate = self._paired(estimate_gain, candidate, baseline)
        # The very same trainings agree on any images, also on the rare ones that an interval otherwise allows for.
        is_same = self._keys(candidate) == self._keys(baseline)
        return replace(estimate, interval=(0.0, 0.0)) if is_same and estimate.interval else estimate

    def classes(self, candidate: int, baseline: int) -> tuple[ClassScore, ...]:
        return self._paired(class_scores, candidate, baseline)

    def _paired(self, compare: Callable[..., _Compared], candidate: int, baseline: int) -> _Compared:
        scoring = self.finals.scoring
        assert scoring is not None
        pair = self._predictions(candidate), self._predictions(baseline)
        return compare(
            scoring.metric,
            scoring.targets,
            scoring.judged.groups,
            *pair,
            look=self.finals.look,
            folded=len(self.results) > 1,
        )

    def weights(self, name: str) -> bytes | None:
        """Of that entrant's first seed, unless it diverged."""
        return self.results[0][self.finals.names.index(name)][0].file(WEIGHTS)

    def _keys(self, index: int) -> list[str]:
        return [result.record.key for fold in self.results for result in fold[index]]

    def _row(self, index: int) -> Row:
        records = [result.record for result in self.results[0][index]]
        statuses = (result.record.status for fold in self.results for result in fold[index])
        status = max(statuses, key=get_args(Status).index)
        name, keys = self.finals.names[index], tuple(record.key for record in records)
        scoring = self.finals.scoring
        if scoring is None:
            ranks = tuple(record.measures.get(LABEL_FREE_MEASURE, 0.0) for record in records)
            return Row(policy=name, status=status, trials=keys, scores=ranks, mean=statistics.mean(ranks))
        own = estimate_score(
            scoring.metric,
            scoring.targets,
            scoring.judged.groups,
            self._predictions(index),
            self.finals.look,
            folded=len(self.results) > 1,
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
            classes=self.classes(index, 0),
        )

    def _predictions(self, index: int) -> NDArray[np.float32]:
        """[seeds, n, classes]. A seed that diverged counts, as a constant guess: dropping it would flatter."""
        parts = []
        for scoring, results in zip(self.scorings, self.results, strict=True):
            assert scoring is not None
            stored = (result.file(PREDICTIONS) for result in results[index])
            parts.append([scoring.guess() if each is None else np.load(io.BytesIO(each)) for each in stored])
        return np.concatenate(parts, axis=1)
