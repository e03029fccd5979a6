"""Mutation the known policies on short trials, then let longer ones decide. Without labels, only choose among them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from augsearch.errors import InputError
from augsearch.policy.schema import Policy, preset
from augsearch.strategies.auto.halving import LABEL_FREE_FITNESS, guide, heats, reversals, successive_halving
from augsearch.strategies.auto.thompson import START_ROUNDS, Candidate, ThompsonSampler
from augsearch.strategies.gradient.search import GradientSearch, searched_names
from augsearch.strategies.strategy import Findings
from augsearch.trials.context import SearchContext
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
    ablates: ClassVar[bool] = True

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        counts = {"trial_steps": max(steps // 4, 1), "auto.finalist_steps": steps}
        if context.scoring is not None:
            counts["auto.rounds"] = min(max(steps // 72, 1), 12 + steps // 400, 40)
        if (context.settings.auto.finalist_steps or steps) < _FEWEST_STEPS_FOR_DDA:
            return counts
        return counts | {key: max(count // 4, 1) for key, count in self.dda.counts(context, steps).items()}

    def rounds(self, context: SearchContext) -> list[list[Trial]]:
        if context.settings.methods:
            raise InputError(
                "Only evolve and random can search the method. Drop methods, or change --strategy."
            )
        rounds, finalists = [], len(_known(context))
        if _starts_from_dda(context):
            rounds, finalists = self.dda.rounds(context), finalists + 1
        if context.scoring is not None:
            context.scoring.check()
            context = _steadied(context)
            for number, steps in enumerate(_lengths(context)):
                trial = _short_trial(context, context.space.base, steps, 0, "")
                rounds.append([trial] * (finalists if number < START_ROUNDS else _WIDTH))
            finalists = _KNOWN_FINALISTS + _EDITED_FINALISTS
        return rounds + [
            heat.trials(context, "", context.space.base) * (heat.places or finalists)
            for heat in heats(context)
        ]

    def cautions(self, context: SearchContext) -> list[str]:
        steps, labelled = context.settings.auto.finalist_steps, len(context.development.labelled())
        cautions = [_NO_LABELS] if context.scoring is None else []
        if context.scoring is not None and labelled < _ENOUGH_LABELS / 2:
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

    def search(self, context: SearchContext, run_trials: RunTrials) -> Findings:
        starts = _known(context)
        if _starts_from_dda(context):
            starts["dda"] = self.dda.search(context, run_trials).finalists[0].policy
        context = _steadied(context)
        candidates = starts if context.scoring is None else _climbed(context, starts, run_trials)
        rungs, ranked = successive_halving(context, candidates, starts, run_trials)
        winner, finalists = next(iter(ranked)), tuple(ranked.values())
        if context.scoring is None:
            answer = f"{winner} gave the highest RankMe, so that is the answer."
            return Findings(finalists, LABEL_FREE_FITNESS, rungs=rungs, notes=(answer,))
        notes = reversals(rungs)
        if winner in starts:
            notes.insert(0, f"No change was found that improves on {winner}, so that is the answer.")
        return Findings(finalists, context.scoring.metric, rungs=rungs, notes=tuple(notes))


def _climbed(
    context: SearchContext, starts: Mapping[str, Policy], run_trials: RunTrials
) -> dict[str, Policy]:
    """The best starts and the most promising edits, by name."""
    lengths = _lengths(context)
    climb, seeds = (
        ThompsonSampler(context.space, starts, context.settings.seed),
        context.fresh_seeds("rounds", len(lengths)),
    )

    def evaluate(number: int, candidates: list[Candidate]) -> list[float | None]:
        steps, seed = lengths[number], seeds[number]
        trials = [_short_trial(context, climb.policy(each), steps, seed, each.name) for each in candidates]
        return [guide(result.record) for result in run_trials(trials)]

    climb.run(evaluate, lengths, _WIDTH)
    known = climb.ranked_starts()[:_KNOWN_FINALISTS]
    return {each.name: climb.policy(each) for each in (*known, *climb.finalists())}


def _lengths(context: SearchContext) -> list[int]:
    """Of each round. Short trials find the edits that are far better or worse. Finer effects show only in longer
    ones, and so does the order of the starts, on which all else rests."""
    steps, rounds = context.settings.trial_steps, context.settings.auto.rounds
    assert steps is not None
    assert rounds is not None
    return [2 * steps] * START_ROUNDS + [steps] * (rounds // 2) + [2 * steps] * (rounds - rounds // 2)


def _steadied(context: SearchContext) -> SearchContext:
    return replace(
        context, scoring=context.scoring and context.scoring.steadied(context.development.labelled())
    )


def _known(context: SearchContext) -> dict[str, Policy]:
    """Without repeats: on grey images, or under exclusions, two presets can be one policy."""
    named = {name: preset(name) for name in (*PRESETS, context.settings.method)}
    named |= {} if context.baseline is None else {"baseline": context.baseline}
    names: dict[Policy, str] = {}
    for name, policy in named.items():
        names.setdefault(Policy(views=context.space.bounded(context.space.fitted(policy)).views), name)
    return {name: policy for policy, name in names.items()}


def _starts_from_dda(context: SearchContext) -> bool:
    settings = context.settings
    is_long_enough = (settings.auto.finalist_steps or 0) >= _FEWEST_STEPS_FOR_DDA
    return (
        is_long_enough
        and len(context.development) >= settings.dda.neighbours + 2
        and bool(searched_names(context))
    )


def _short_trial(context: SearchContext, policy: Policy, steps: int, seed: int, name: str) -> Trial:
    return context.validation_trial(policy, context.settings.method, steps, seed, "search", name)
