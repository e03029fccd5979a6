"""What each part of a policy is worth: the validation score that is lost without it."""

import statistics
from collections.abc import Sequence

from augsearch.policy.schema import Policy
from augsearch.policy.space import without
from augsearch.runs.records import Part, TrialRecord
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import RunTrials, Trial

_MOST_PARTS = 10


def parts_of(policy: Policy) -> dict[str, Policy]:
    """By each part's name, the policy without it. Past the limit, the rarest operations are one part."""
    chances: dict[str, float] = {}
    for choice in (choice for view in policy.views for stage in view.stages for choice in stage):
        for step in choice.ops:
            chances[step.op] = chances.get(step.op, 0) + choice.p
    names = sorted(chances, key=lambda name: -chances[name])
    own, rare = (
        (names, []) if len(names) < _MOST_PARTS else (names[: _MOST_PARTS - 2], names[_MOST_PARTS - 2 :])
    )
    parts = {"the crop": ["crop"]} if any(view.crop for view in policy.views) else {}
    parts |= {name: [name] for name in own} | ({", ".join(rare): rare} if rare else {})
    return {name: without(policy, dropped) for name, dropped in parts.items()}


def ablate(context: SearchContext, policy: Policy, method: str, run_trials: RunTrials) -> tuple[Part, ...]:
    whole = _trials(context, "whole", policy, method)
    parts = {
        name: _trials(context, f"without {name}", rest, method) for name, rest in parts_of(policy).items()
    }
    run_trials([*whole, *(trial for trials in parts.values() for trial in trials)])

    def records(trials: Sequence[Trial]) -> list[TrialRecord]:
        return [result.record for result in run_trials(trials)]

    measured = []
    for name, trials in parts.items():
        pairs = (
            (first.score, second.score) for first, second in zip(records(whole), records(trials), strict=True)
        )
        losses = tuple(first - second for first, second in pairs if first is not None and second is not None)
        worth = statistics.mean(losses) if losses else None
        measured.append(Part(name=name, worth=worth, per_seed=losses, steps=whole[0].steps))
    return tuple(sorted(measured, key=lambda part: -(part.worth or 0)))


def _trials(context: SearchContext, name: str, policy: Policy, method: str) -> list[Trial]:
    """On seeds that had no say in choosing the policy, or every part would seem worth its luck."""
    short = context.plan.counts.get("trial_steps")
    steps = 2 * short if short else max(context.plan["steps"] // 2, 1)
    return [
        context.validation_trial(policy, method, steps, seed, "part", name)
        for seed in context.fresh_seeds("ablation", 2)
    ]
