"""Mutate the known policies on short trials, then let longer ones decide. Without labels, only choose among them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from augsearch.analysis.history import History
from augsearch.policy.schema import Policy, preset
from augsearch.strategies.auto.analysis import agreement, standings
from augsearch.strategies.auto.halving import guide, reversals, successive_halving
from augsearch.strategies.auto.thompson import INITIAL_ROUNDS, Candidate, ThompsonSampler
from augsearch.strategies.gradient.dda import LidObjective
from augsearch.strategies.gradient.search import GradientSearch, searched_names
from augsearch.strategies.gradient.settings import DdaSettings
from augsearch.strategies.strategy import Findings, Strategy
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import RunTrials

PRESETS = ("crop", "simclr-half", "simclr", "trivial")
_WIDTH = 8
_KNOWN_FINALISTS = 2
_FEWEST_TELLING_STEPS, _FEWEST_STEPS_FOR_DDA = 100, 200
_ENOUGH_LABELS = 200
_NO_LABELS = (
    "Without labels, auto only chooses among known policies, by the effective rank of the features (RankMe). "
    f"That is a rough guide. With about {_ENOUGH_LABELS} labelled images it can search further, and give a verdict."
)


@dataclass(frozen=True)
class AutoSearch(Strategy):
    gradient: GradientSearch
    ablates = True

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        counts = {"trial_steps": max(steps // 4, 1), "auto.finalist_steps": steps}
        if context.scoring is not None:
            counts["auto.rounds"] = min(max(steps // 72, 1), 12 + steps // 400, 40)
        if context.plan.counts.get("auto.finalist_steps", steps) < _FEWEST_STEPS_FOR_DDA:
            return counts
        return counts | self.gradient.counts(context, steps, shortened=4)

    def cautions(self, context: SearchContext) -> list[str]:
        steps, labelled = context.plan["auto.finalist_steps"], len(context.development.labelled())
        cautions = [_NO_LABELS] if context.scoring is None else []
        if context.scoring is not None and labelled < _ENOUGH_LABELS / 2:
            cautions.append(
                f"Only {labelled} labelled images guide the search, so it may choose by chance. "
                f"Aim for {_ENOUGH_LABELS}."
            )
        if steps < _FEWEST_TELLING_STEPS:
            cautions.append(
                f"The longest trials have {steps} steps, after which most policies still score alike, so the search "
                "may choose by chance. Raise --budget."
            )
        return cautions

    def search(self, context: SearchContext, run_trials: RunTrials) -> Findings:
        initial = _known(context)
        if context.scoring is not None:
            context.scoring.check()
        if _starts_from_dda(context):
            # Spare time is worth more in rounds, so the gradient search is not planned again.
            initial["dda"] = (
                self.gradient.search(replace(context, planner=None), run_trials).finalists[0].policy
            )
        context = _steadied(context)
        candidates = initial if context.scoring is None else _sampled(context, initial, run_trials)
        rungs, ranked = successive_halving(context, candidates, initial, run_trials)
        winner, finalists = next(iter(ranked)), tuple(ranked.values())
        if context.scoring is None:
            answer = f"{winner} gave the highest RankMe, so that is the answer."
            return Findings(finalists, context.fitness, rungs=rungs, notes=(answer,))
        notes = reversals(rungs)
        if winner in initial:
            notes.insert(0, f"No change was found that improves on {winner}, so that is the answer.")
        return Findings(finalists, context.fitness, rungs=rungs, notes=tuple(notes))

    def tables(self, history: History) -> dict[str, pd.DataFrame]:
        return {"rounds": standings(history.result.rungs), "ranking": agreement(history.result.rungs)}


STRATEGIES = {"auto": AutoSearch(GradientSearch(LidObjective))}


def _sampled(
    context: SearchContext, initial: Mapping[str, Policy], run_trials: RunTrials
) -> dict[str, Policy]:
    """The best initial candidates and the most promising mutations, by name."""
    settings, short = context.settings, context.plan["trial_steps"]
    sampler = ThompsonSampler(context.space, initial, settings.seed)

    def evaluate(number: int, steps: int, candidates: list[Candidate]) -> list[float | None]:
        seed = context.fresh_seeds("rounds", number + 1)[number]
        trials = [
            context.validation_trial(sampler.policy(each), settings.method, steps, seed, "search", each.name)
            for each in candidates
        ]
        return [guide(result.record) for result in run_trials(trials)]

    # Short trials find the mutations that are far better or worse. Finer effects show only in longer ones, and so
    # does the order of the initial candidates, on which all else rests.
    early = context.plan["auto.rounds"] // 4
    sampler.run(evaluate, [2 * short] * INITIAL_ROUNDS + [short] * early, _WIDTH)
    rounds = context.replan("auto.rounds", least=max(2 * early, 1))
    sampler.run(evaluate, [short] * (rounds // 2 - early) + [2 * short] * (rounds - rounds // 2), _WIDTH)
    known = sampler.ranked_initial()[:_KNOWN_FINALISTS]
    return {each.name: sampler.policy(each) for each in (*known, *sampler.finalists())}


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
    return (
        context.plan["auto.finalist_steps"] >= _FEWEST_STEPS_FOR_DDA
        and len(context.development) >= context.settings.section(DdaSettings).neighbours + 2
        and bool(searched_names(context))
    )
