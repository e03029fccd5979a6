"""Decide among the leaders by longer trials, on seeds that had no say in finding them."""

import statistics
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from augsearch.analysis.history import fitness_of
from augsearch.errors import InputError
from augsearch.policy.schema import Policy
from augsearch.runs.records import Rung, Standing, TrialRecord
from augsearch.strategies.strategy import Finalist
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import RunTrials

_CLEAR_POINTS = 1.0
_STEPS_FOR_ANOTHER_SEED = (300, 1000)


def guide(record: TrialRecord) -> float | None:
    """What auto compares trials by. It is not the score but `Scoring.agreement`, which is steadier."""
    return record.measures["agreement"] if record.status == "ok" else None


def finalist_steps(context: SearchContext) -> int:
    """Supervised training plans no count for it, so that it follows `steps` when a run is extended."""
    return context.plan.counts.get("auto.finalist_steps", context.plan["steps"])


def decide(
    context: SearchContext, policies: Mapping[str, Policy], known: Collection[str], run_trials: RunTrials
) -> tuple[Rung, dict[str, Finalist]]:
    """The last rung, and its finalists, best first.

    One that is not among the `known` was picked from many for suiting the validation images. So it must lead the
    best known one by a standard error over those images' folds, which is wide where they are few or in few groups.
    """
    method, steps = context.settings.method, finalist_steps(context)
    seeds = context.fresh_seeds("finalists", 1 + sum(steps >= each for each in _STEPS_FOR_ANOTHER_SEED))
    trials = [
        context.validation_trial(policy, method, steps, seed, "finalist", name)
        for name, policy in policies.items()
        for seed in seeds
    ]
    results = iter(run_trials(trials))
    records = {name: [next(results).record for _ in seeds] for name in policies}
    merits = {
        name: statistics.fmean(guide(record) or 0.0 for record in own)
        for name, own in records.items()
        if any(record.status == "ok" for record in own)
    }
    if not merits:
        raise InputError(
            "Every finalist failed. Lower learning_rate or --workers, or choose another method, with a new --out."
        )
    if anchor := max((name for name in merits if name in known), key=merits.__getitem__, default=None):
        merits |= {
            name: merit - _standard_error(records[name], records[anchor])
            for name, merit in merits.items()
            if name not in known
        }
    return rung(records), {
        name: Finalist(policies[name], method, merits[name], tuple(record.key for record in records[name]))
        for name in sorted(merits, key=lambda name: (-merits[name], name not in known))
    }


def _standard_error(records: Sequence[TrialRecord], others: Sequence[TrialRecord]) -> float:
    """Of the mean difference, from its spread over the folds."""
    pairs = ((one.folds, other.folds) for one, other in zip(records, others, strict=True))
    differences = [np.subtract(one, other) for one, other in pairs if min(len(one), len(other)) > 1]
    if not differences:
        return 0.0
    by_fold = np.mean(differences, axis=0)
    return float(by_fold.std(ddof=1) / np.sqrt(len(by_fold)))


def rung(records: Mapping[str, Sequence[TrialRecord]]) -> Rung:
    """From each candidate's trials, which all have one length."""
    standings = sorted(map(_standing, records.values(), records), key=lambda each: -(each.score or 0))
    return Rung(steps=next(iter(records.values()))[0].steps, standings=tuple(standings))


def _standing(records: Sequence[TrialRecord], name: str) -> Standing:
    scores = [score for score in map(fitness_of, records) if score is not None]
    keys = tuple(record.key for record in records)
    return Standing(name=name, score=statistics.mean(scores) if scores else None, trials=keys)


def reversals(rungs: Sequence[Rung]) -> list[str]:
    if rungs[0].steps >= rungs[-1].steps:
        return []
    first, last = (
        {each.name: each.score or 0.0 for each in rung.standings} for rung in (rungs[0], rungs[-1])
    )
    both = [name for name in last if name in first]
    if not any(min(first[b] - first[a], last[a] - last[b]) > _CLEAR_POINTS for a in both for b in both):
        return []
    return [
        f"Two finalists changed places between {rungs[0].steps:,} and {rungs[-1].steps:,} steps, so a longer training "
        "may change the order again. To check, run augsearch compare with the length of your own training."
    ]
