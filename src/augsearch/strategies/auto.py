"""Climb from the known policies on short trials, then let longer ones decide."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from augsearch.errors import InputError
from augsearch.policy.schema import Policy, preset
from augsearch.runs.records import Phase, Rung, Standing, TrialRecord
from augsearch.strategies.climbing import Candidate, Climb
from augsearch.strategies.dda import GradientSearch, searched_names
from augsearch.strategies.strategy import Finalist, Findings
from augsearch.trials.bench import Bench
from augsearch.trials.trial import RunTrials, Trial

PRESETS = ("crop", "simclr-half", "simclr", "trivial")
_WIDTH = 8
_CAUTIONS = (0.5, 1.5, 0.0)
_PRESETS_AMONG_FINALISTS, _IN_THE_LAST_RUNG = 2, 3
_CLEAR_POINTS = 1.0
_FEWEST_STEPS_FOR_DDA = 200


@dataclass(frozen=True)
class AutoSearch:
    dda: GradientSearch

    def counts(self, bench: Bench, steps: int) -> dict[str, int]:
        counts = {
            "trial_steps": max(steps // 4, 1),
            "auto.rounds": min(max(steps // 48, 1), 12 + steps // 400, 40),
            "auto.finalist_steps": steps,
        }
        return counts | {key: max(count // 4, 1) for key, count in self.dda.counts(bench, steps).items()}

    def rounds(self, bench: Bench) -> list[list[Trial]]:
        if bench.settings.methods:
            raise InputError(
                "Only evolve and random can search the method. Drop methods, or change --strategy."
            )
        if bench.scoring is None:
            raise InputError("auto needs labels. Give --labels, or use --strategy dda.")
        bench.scoring.check()
        settings, base = bench.settings, bench.space.base
        assert settings.auto.rounds is not None
        short = _trial(bench, base, settings.trial_steps, 0, "search", "")
        starts = [short] * (len(_known(bench)) + _starts_from_dda(bench))
        finalists = (len(_CAUTIONS) + _PRESETS_AMONG_FINALISTS,) * 2 + (_IN_THE_LAST_RUNG,)
        rungs = [
            [_trial(bench, base, steps, 0, "finalist", "")] * (len(seeds) * count)
            for (steps, seeds), count in zip(_rungs(bench), finalists, strict=True)
        ]
        first = self.dda.rounds(bench) if _starts_from_dda(bench) else []
        return [*first, starts, starts, *[[short] * _WIDTH] * settings.auto.rounds, *rungs]

    def cautions(self, bench: Bench) -> list[str]:
        return []

    def search(self, bench: Bench, run_trials: RunTrials) -> Findings:
        settings, starts = bench.settings, _known(bench)
        assert settings.auto.rounds is not None
        if _starts_from_dda(bench):
            starts["dda"] = self.dda.search(bench, run_trials).finalists[0].policy
        climb, seeds = (
            Climb(bench.space, starts, settings.seed),
            bench.fresh_seeds("rounds", 2 + settings.auto.rounds),
        )

        def evaluate(number: int, candidates: list[Candidate]) -> list[float | None]:
            steps, seed = settings.trial_steps, seeds[number]
            trials = [
                _trial(bench, climb.policy(each), steps, seed, "search", each.name) for each in candidates
            ]
            return [_guide(result.record) for result in run_trials(trials)]

        climb.run(evaluate, settings.auto.rounds, _WIDTH)
        known = sorted(map(Candidate, starts), key=climb.expected, reverse=True)[:_PRESETS_AMONG_FINALISTS]
        finalists = {each.name: climb.policy(each) for each in (*known, *map(climb.best, _CAUTIONS))}
        rungs, ranked = _lengthened(bench, finalists, starts, run_trials)
        winner = ranked[0][0]
        notes = [f"No change was found that improves on {winner}, so that is the answer."] * (
            winner in starts
        )
        return Findings(
            finalists=tuple(finalist for _, finalist in ranked),
            fitness=bench.fitness,
            rungs=rungs,
            notes=(*notes, *_reversals(rungs)),
        )


def _known(bench: Bench) -> dict[str, Policy]:
    """Without repeats: on grey images, or under exclusions, two presets can be one policy."""
    named = {name: preset(name) for name in (*PRESETS, bench.settings.method)}
    named |= {} if bench.baseline is None else {"baseline": bench.baseline}
    names: dict[Policy, str] = {}
    for name, policy in named.items():
        names.setdefault(Policy(views=bench.space.bounded(bench.space.fitted(policy)).views), name)
    return {name: policy for policy, name in names.items()}


def _starts_from_dda(bench: Bench) -> bool:
    settings = bench.settings
    is_long_enough = (settings.auto.finalist_steps or 0) >= _FEWEST_STEPS_FOR_DDA
    return (
        is_long_enough
        and len(bench.development) >= settings.dda.neighbours + 2
        and bool(searched_names(bench))
    )


def _trial(bench: Bench, policy: Policy, steps: int | None, seed: int, phase: Phase, name: str) -> Trial:
    assert steps is not None
    return bench.validation_trial(policy, bench.settings.method, steps, seed, phase, name)


def _guide(record: TrialRecord) -> float | None:
    return record.measures.get("agreement", record.score) if record.status == "ok" else None


def _rungs(bench: Bench) -> list[tuple[int, Sequence[int]]]:
    short, long, seeds = (
        bench.settings.trial_steps,
        bench.settings.auto.finalist_steps,
        bench.fresh_seeds("finalists", 6),
    )
    assert short is not None
    assert long is not None
    return [(short, seeds[:1]), (max(long // 2, 1), seeds[1:3]), (long, seeds[3:])]


def _lengthened(
    bench: Bench, finalists: Mapping[str, Policy], starts: Mapping[str, Policy], run_trials: RunTrials
) -> tuple[tuple[Rung, ...], list[tuple[str, Finalist]]]:
    """Short trials flatter weak augmentation, so a trial counts by its length. The best start is never dropped."""
    rungs, names = [], list(finalists)
    records: dict[str, list[TrialRecord]] = {name: [] for name in names}

    def merit(name: str) -> float:
        return statistics.fmean(
            [_guide(record) or 0.0 for record in records[name]], [r.steps for r in records[name]]
        )

    for number, (steps, seeds) in enumerate(_rungs(bench)):
        if number == 2:
            anchor = next(name for name in names if name in starts)
            names = [anchor, *(name for name in names if name != anchor)][:_IN_THE_LAST_RUNG]
        trials = [
            _trial(bench, finalists[name], steps, seed, "finalist", name) for name in names for seed in seeds
        ]
        results, standings = iter(run_trials(trials)), []
        for name in names:
            own = [next(results).record for _ in seeds]
            records[name] += own
            scores = [record.score for record in own if record.status == "ok" and record.score is not None]
            keys = tuple(record.key for record in own)
            standings.append(
                Standing(name=name, score=statistics.mean(scores) if scores else None, trials=keys)
            )
        rungs.append(
            Rung(steps=steps, standings=tuple(sorted(standings, key=lambda each: -(each.score or 0))))
        )
        names.sort(key=merit, reverse=True)
    if all(standing.score is None for standing in rungs[-1].standings):
        raise InputError(
            "Every finalist failed. Lower learning_rate or --workers, or choose another method, with a new --out."
        )
    last = {standing.name: standing.trials for standing in rungs[-1].standings}
    return tuple(rungs), [
        (name, Finalist(finalists[name], bench.settings.method, merit(name), last[name])) for name in names
    ]


def _reversals(rungs: Sequence[Rung]) -> list[str]:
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
