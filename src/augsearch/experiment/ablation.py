"""What each part of a policy is worth: the validation score that is lost without it."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from augsearch.policy.rewrites import as_pair, is_pair
from augsearch.policy.schema import ALL, Policy
from augsearch.policy.space import without
from augsearch.runs.records import Part, TrialRecord
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import RunTrials, Trial

_MOST_PARTS = 6
_STEPS_FOR_TWO_SEEDS = 250


def parts_of(policy: Policy, takes_pairs: bool = True) -> dict[str, Policy]:
    """By each part's name, the policy without it. Operations that only come together are one, as are the rarest."""
    parts = {}
    if takes_pairs and not is_pair(policy):
        parts["the many views"] = as_pair(policy)
    elif any(view.crop for view in policy.views):
        parts["the crop"] = without(policy, ["crop"])
    if len(policy.heads) > 1:
        views = (view.model_copy(update={"heads": (ALL,)}) for view in policy.views)
        parts["the separate heads"] = Policy(views=tuple(views))

    choices = [choice for view in policy.views for stage in view.stages for choice in stage]
    together = defaultdict(list)
    for name in dict.fromkeys(step.op for choice in choices for step in choice.ops):
        together[tuple(each for each in choices if any(step.op == name for step in each.ops))].append(name)
    groups = [together[key] for key in sorted(together, key=lambda key: -sum(choice.p for choice in key))]
    own = _MOST_PARTS - len(parts) - 1
    groups[own:] = filter(None, [list(chain(*groups[own:]))])
    return parts | {", ".join(names): without(policy, names) for names in groups}


def rests_of(context: SearchContext, policy: Policy, method: str) -> dict[str, Policy]:
    return parts_of(policy, takes_pairs=2 in context.spaces[method].kept_views)


def ablate(
    context: SearchContext, policy: Policy, method: str, run_trials: RunTrials, prefix: str = ""
) -> tuple[Part, ...]:
    """`prefix` begins the trials' names."""
    whole, rests = _trials(context, f"{prefix}whole", policy, method), rests_of(context, policy, method)
    parts = {name: _trials(context, f"{prefix}without {name}", rest, method) for name, rest in rests.items()}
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
    steps = max(context.plan.counts.get("trial_steps", 1), context.plan["steps"] // 2)
    return [
        context.validation_trial(policy, method, steps, seed, "part", name)
        for seed in context.fresh_seeds("ablation", 1 + (steps >= _STEPS_FOR_TWO_SEEDS))
    ]
