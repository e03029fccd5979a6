"""DDA's phases (Zhou et al., 2024): pretrain with crops, then search a policy under that frozen encoder."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from augsearch.analysis.history import History
from augsearch.analysis.setups import Setup
from augsearch.encoders.encoder import EncoderPlan
from augsearch.policy.operations import operation
from augsearch.policy.rewrites import argmax
from augsearch.policy.schema import Policy
from augsearch.policy.space import SearchSpace
from augsearch.strategies.gradient.analysis import pooled_shares, read_ascent
from augsearch.strategies.gradient.ascent import Ascent, Objective
from augsearch.strategies.gradient.dda import LidObjective
from augsearch.strategies.gradient.frozen import frozen_encoder, lid_trial, needs_first_phase, neighbourhoods
from augsearch.strategies.gradient.selfaugment import SelfAugmentObjective
from augsearch.strategies.gradient.settings import DdaSettings
from augsearch.strategies.strategy import Finalist, Findings, Strategy
from augsearch.training.batches import steps_in_epoch
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import RunTrials, Trial, cannot_go_on

DDA_OPERATIONS = (
    *("brightness", "contrast", "hue", "saturation", "solarize"),
    *("blur", "posterize", "grey", "sharpness"),
)


@dataclass(frozen=True)
class GradientSearch(Strategy):
    objective: type[Objective]

    def counts(self, context: SearchContext, steps: int, shortened: int = 1) -> dict[str, int]:
        """Where it is one part of another search, its lengths are divided by `shortened`."""
        settings, length = context.settings.section(DdaSettings), 2 * steps // shortened
        if settings.epochs is not None:
            length = round(settings.epochs * steps_in_epoch(len(context.train), settings.batch_size))
        first = {"dda.encoder_steps": max(steps // shortened, 1)} if needs_first_phase(context) else {}
        return first | {"dda.steps": max(length, 1)}

    def search(self, context: SearchContext, run_trials: RunTrials) -> Findings:
        frozen = frozen_encoder(context, run_trials)
        steps = context.replan("dda.steps", least=max(context.plan["dda.steps"] // 2, 1))
        ascent = run_trials([_ascent_trial(context, self.objective, frozen, steps)])[0].record
        if ascent.policy is None:
            remedy = "Lower dda.learning_rate or exclude the operation that causes it"
            raise cannot_go_on("The gradient search", ascent, remedy)
        policy = Policy.model_validate(ascent.policy)
        policy = argmax(policy) if context.settings.sampling == "argmax" else policy
        found, base = (
            result.record.score or 0.0 for result in run_trials(_checks(context, frozen, policy, steps))
        )
        relation = "above" if found > base else "no higher than"
        is_held_out = neighbourhoods(context, context.validation).samples is context.validation
        images = "validation images" if is_held_out else "the images that it was searched on"
        note = (
            f"On {images}, the views of the found policy have a local intrinsic dimension (LID) of {found:.2f}, "
            f"which is {relation} the {base:.2f} of crops alone."
        )
        finalist = Finalist(policy, context.settings.method, found, (ascent.key,))
        return Findings((finalist,), fitness="lid", notes=(note,))

    def tables(self, history: History) -> dict[str, pd.DataFrame]:
        if (log := read_ascent(history)) is None:
            return {}
        return {
            "lid": log.by_step(),
            "choices": log.by_choice(),
            "stages": log.by_stage(),
            "shares": log.shares(),
        }

    def tables_across(self, setups: Sequence[Setup]) -> dict[str, pd.DataFrame]:
        return {"shares": pooled_shares(setups)}


STRATEGIES = {"dda": GradientSearch(LidObjective), "selfaugment": GradientSearch(SelfAugmentObjective)}


def searched_space(context: SearchContext) -> SearchSpace:
    return context.space.only(searched_names(context) or DDA_OPERATIONS)


def searched_names(context: SearchContext) -> list[str]:
    """Black borders and orientations that never occur are the cheapest ways to raise LID, and teach nothing."""
    names = {
        "photometric": [name for name in context.space.names if not operation(name).geometric],
        "all": context.space.names,
        "paper": DDA_OPERATIONS,
    }
    wanted = names[context.settings.section(DdaSettings).operations]
    return [name for name in context.space.names if name in wanted or operation(name).is_own]


def _ascent_trial(
    context: SearchContext, objective: type[Objective], frozen: EncoderPlan, steps: int
) -> Trial:
    method, seed = context.settings.method, context.settings.seed
    task = Ascent(
        objective, frozen, searched_space(context), neighbourhoods(context, context.train), steps, seed
    )
    return Trial(task, context.fingerprint, "search", "gradient search", method, seed, steps, essential=True)


def _checks(context: SearchContext, frozen: EncoderPlan, found: Policy, steps: int) -> list[Trial]:
    """Whether the rise in LID holds on images that gave it no gradient."""
    batches = min(max(steps // 8, 4), 200)
    return [
        lid_trial(context, frozen, policy, batches, context.settings.seed, "check", name)
        for name, policy in (("found", found), ("crop", context.space.base))
    ]
