"""Edit the known policies on short trials, then let longer ones decide. Without labels, only choose among them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from augsearch.errors import InputError
from augsearch.policy.schema import Policy, preset
from augsearch.strategies.climbing import START_ROUNDS, Candidate, Climb
from augsearch.strategies.dda import GradientSearch, searched_names
from augsearch.strategies.lengthening import LABEL_FREE_FITNESS, guide, heats, lengthen, reversals
from augsearch.strategies.strategy import Findings
from augsearch.trials.bench import Bench
from augsearch.trials.trial import RunTrials, Trial

PRESETS = ("crop", "simclr-half", "simclr", "trivial")
_WIDTH = 8
_KNOWN_FINALISTS, _EDITED_FINALISTS = 2, 2
_FEWEST_TELLING_STEPS, _FEWEST_STEPS_FOR_DDA = 100, 200
_ENOUGH_LABELS = 200
_NO_LABELS = (
    "Without labels, auto only chooses among known policies, by the effective rank of the features (RankMe). "
    f"That is a rough guide. With about {_ENOUGH_LABELS} labelled images it can search further, and give a verdict."
)


@dataclass(frozen=True)
class AutoSearch:
    dda: GradientSearch
    explains_parts: ClassVar[bool] = True

    def counts(self, bench: Bench, steps: int) -> dict[str, int]:
        counts = {"trial_steps": max(steps // 4, 1), "auto.finalist_steps": steps}
        if bench.scoring is not None:
            counts["auto.rounds"] = min(max(steps // 72, 1), 12 + steps // 400, 40)
        if (bench.settings.auto.finalist_steps or steps) < _FEWEST_STEPS_FOR_DDA:
            return counts
        return counts | {key: max(count // 4, 1) for key, count in self.dda.counts(bench, steps).items()}

    def rounds(self, bench: Bench) -> list[list[Trial]]:
        if bench.settings.methods:
            raise InputError(
                "Only evolve and random can search the method. Drop methods, or change --strategy."
            )
        rounds, finalists = [], len(_known(bench))
        if _starts_from_dda(bench):
            rounds, finalists = self.dda.rounds(bench), finalists + 1
        if bench.scoring is not None:
            bench.scoring.check()
            bench = _steadied(bench)
            for number, steps in enumerate(_lengths(bench)):
                trial = _short_trial(bench, bench.space.base, steps, 0, "")
                rounds.append([trial] * (finalists if number < START_ROUNDS else _WIDTH))
            finalists = _KNOWN_FINALISTS + _EDITED_FINALISTS
        return rounds + [
            heat.trials(bench, "", bench.space.base) * (heat.places or finalists) for heat in heats(bench)
        ]

    def cautions(self, bench: Bench) -> list[str]:
        steps, labelled = bench.settings.auto.finalist_steps, len(bench.development.labelled())
        cautions = [_NO_LABELS] if bench.scoring is None else []
        if bench.scoring is not None and labelled < _ENOUGH_LABELS / 2:
            cautions.append(
                f"Only {labelled} labelled images guide the search, so it may choose by chance. "
                f"Aim for {_ENOUGH_LABELS}."
            )
        if steps is not None and steps < _FEWEST_TELLING_STEPS:
            cautions.append(
                f"The longest trials have {steps} steps, after which most policies still score alike, so the search "
                "may choose by chance. Raise --budget."
            )
        return cautions

    def search(self, bench: Bench, run_trials: RunTrials) -> Findings:
        starts = _known(bench)
        if _starts_from_dda(bench):
            starts["dda"] = self.dda.search(bench, run_trials).finalists[0].policy
        bench = _steadied(bench)
        candidates = starts if bench.scoring is None else _climbed(bench, starts, run_trials)
        rungs, ranked = lengthen(bench, candidates, starts, run_trials)
        winner, finalists = next(iter(ranked)), tuple(ranked.values())
        if bench.scoring is None:
            answer = f"{winner} gave the highest RankMe, so that is the answer."
            return Findings(finalists, LABEL_FREE_FITNESS, rungs=rungs, notes=(answer,))
        notes = reversals(rungs)
        if winner in starts:
            notes.insert(0, f"No change was found that improves on {winner}, so that is the answer.")
        return Findings(finalists, bench.scoring.metric, rungs=rungs, notes=tuple(notes))


def _climbed(bench: Bench, starts: Mapping[str, Policy], run_trials: RunTrials) -> dict[str, Policy]:
    """The best starts and the most promising edits, by name."""
    lengths = _lengths(bench)
    climb, seeds = Climb(bench.space, starts, bench.settings.seed), bench.fresh_seeds("rounds", len(lengths))

    def evaluate(number: int, candidates: list[Candidate]) -> list[float | None]:
        steps, seed = lengths[number], seeds[number]
        trials = [_short_trial(bench, climb.policy(each), steps, seed, each.name) for each in candidates]
        return [guide(result.record) for result in run_trials(trials)]

    climb.run(evaluate, lengths, _WIDTH)
    known = climb.ranked_starts()[:_KNOWN_FINALISTS]
    return {each.name: climb.policy(each) for each in (*known, *climb.finalists())}


def _lengths(bench: Bench) -> list[int]:
    """Of each round. Short trials find the edits that are far better or worse. Finer effects show only in longer
    ones, and so does the order of the starts, on which all else rests."""
    steps, rounds = bench.settings.trial_steps, bench.settings.auto.rounds
    assert steps is not None
    assert rounds is not None
    return [2 * steps] * START_ROUNDS + [steps] * (rounds // 2) + [2 * steps] * (rounds - rounds // 2)


def _steadied(bench: Bench) -> Bench:
    return replace(bench, scoring=bench.scoring and bench.scoring.steadied(bench.development.labelled()))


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


def _short_trial(bench: Bench, policy: Policy, steps: int, seed: int, name: str) -> Trial:
    return bench.validation_trial(policy, bench.settings.method, steps, seed, "search", name)
