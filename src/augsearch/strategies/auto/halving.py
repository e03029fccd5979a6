"""Decide among a few policies by trials that grow longer, on seeds that had no say in finding them."""

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from augsearch.analysis.history import fitness_of
from augsearch.errors import InputError
from augsearch.policy.schema import Policy
from augsearch.runs.records import Rung, Standing, TrialRecord
from augsearch.strategies.strategy import Finalist
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import RunTrials, Trial

_CLEAR_POINTS = 1.0


@dataclass(frozen=True)
class RungPlan:
    steps: int
    seeds: Sequence[int]
    places: int | None = None
    """How many policies take part. None for all."""

    def trials(self, context: SearchContext, name: str, policy: Policy) -> list[Trial]:
        method = context.settings.method
        return [
            context.validation_trial(policy, method, self.steps, seed, "finalist", name)
            for seed in self.seeds
        ]


def rung_plans(context: SearchContext) -> list[RungPlan]:
    """RankMe tells policies apart only in long trials, so without labels a short one drops nobody."""
    short, long = context.plan["trial_steps"], context.plan["auto.finalist_steps"]
    seeds = context.fresh_seeds("finalists", 6)
    if context.scoring is None:
        return [RungPlan(short, seeds[:1]), RungPlan(long, seeds[3:])]
    return [
        RungPlan(short, seeds[:1]),
        RungPlan(max(long // 2, 1), seeds[1:2]),
        RungPlan(long, seeds[3:], places=3),
    ]


def guide(record: TrialRecord) -> float | None:
    """What auto compares trials by. With labels it is not the score but `Scoring.agreement`, which is steadier."""
    return record.measures.get("agreement", fitness_of(record)) if record.status == "ok" else None


def successive_halving(
    context: SearchContext, policies: Mapping[str, Policy], known: Collection[str], run_trials: RunTrials
) -> tuple[tuple[Rung, ...], dict[str, Finalist]]:
    """The rungs, and those who reached the last, best first. The best of the `known` policies always does."""
    rungs, names = [], list(policies)
    records: dict[str, list[TrialRecord]] = {name: [] for name in names}

    def merit(name: str) -> float:
        """Short trials flatter weak augmentation, so a trial counts by its length."""
        own = records[name]
        return statistics.fmean([guide(record) or 0.0 for record in own], [record.steps for record in own])

    for plan in rung_plans(context):
        anchor = next(name for name in names if name in known)
        names = [anchor, *(name for name in names if name != anchor)][: plan.places]
        results = iter(
            run_trials([trial for name in names for trial in plan.trials(context, name, policies[name])])
        )
        latest = {name: [next(results).record for _ in plan.seeds] for name in names}
        for name, own in latest.items():
            records[name] = own if context.scoring is None else records[name] + own
        standings = sorted(map(_standing, latest.values(), latest), key=lambda each: -(each.score or 0))
        rungs.append(Rung(steps=plan.steps, standings=tuple(standings)))
        names.sort(key=merit, reverse=True)
    last = {standing.name: standing for standing in rungs[-1].standings if standing.score is not None}
    if not last:
        raise InputError(
            "Every finalist failed. Lower learning_rate or --workers, or choose another method, with a new --out."
        )
    method = context.settings.method
    return tuple(rungs), {
        name: Finalist(policies[name], method, merit(name), last[name].trials)
        for name in names
        if name in last
    }


def _standing(records: Sequence[TrialRecord], name: str) -> Standing:
    scores = [score for score in map(fitness_of, records) if score is not None]
    keys = tuple(record.key for record in records)
    return Standing(name=name, score=statistics.mean(scores) if scores else None, trials=keys)


def reversals(rungs: Sequence[Rung]) -> list[str]:
    first, last = (
        {each.name: each.score or 0.0 for each in rung.standings} for rung in (rungs[0], rungs[-1])
    )
    pairs = (
        (a, b) for a in last for b in last if min(first[b] - first[a], last[a] - last[b]) > _CLEAR_POINTS
    )
    return [
        f"The ranking did not hold as trials grew: ({rising}) was behind ({falling}) at {rungs[0].steps:,} steps and "
        f"ahead at {rungs[-1].steps:,}. It may change again: check with compare at your own length."
        for rising, falling in list(pairs)[:1]
    ]
