"""DDA's phases (Zhou et al., 2024): pretrain with crops, then search a policy under that frozen encoder."""

from dataclasses import dataclass
from typing import ClassVar

from augsearch.encoders.encoder import EncoderPlan
from augsearch.errors import InputError
from augsearch.policy.operations import operation
from augsearch.policy.rewrites import argmax
from augsearch.policy.schema import Policy
from augsearch.policy.space import DDA_OPERATIONS, SearchSpace
from augsearch.strategies.gradient.ascent import Ascent, Objective
from augsearch.strategies.gradient.frozen import first_phase, frozen_encoder, lid_trial
from augsearch.strategies.strategy import Finalist, Findings
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import RunTrials, Trial, cannot_go_on


@dataclass(frozen=True)
class GradientSearch:
    objective: type[Objective]
    ablates: ClassVar[bool] = False

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        return ({} if context.given_encoder else {"dda.encoder_steps": steps}) | {"dda.steps": 2 * steps}

    def rounds(self, context: SearchContext) -> list[list[Trial]]:
        if context.settings.methods:
            raise InputError(
                "Only evolve and random can search the method. Drop methods, or change --strategy."
            )
        return [
            first_phase(context),
            [_ascent_trial(context, self.objective, context.given_encoder or context.encoder)],
            _checks(context, context.given_encoder or context.encoder, context.space.base),
        ]

    def cautions(self, context: SearchContext) -> list[str]:
        return []

    def search(self, context: SearchContext, run_trials: RunTrials) -> Findings:
        frozen = frozen_encoder(context, run_trials)
        ascent = run_trials([_ascent_trial(context, self.objective, frozen)])[0].record
        if ascent.policy is None:
            remedy = "Lower dda.learning_rate or exclude the operation that causes it"
            raise cannot_go_on("The gradient search", ascent, remedy)
        policy = Policy.model_validate(ascent.policy)
        policy = argmax(policy) if context.settings.sampling == "argmax" else policy
        found, base = (result.record.score or 0.0 for result in run_trials(_checks(context, frozen, policy)))
        relation = "above" if found > base else "no higher than"
        is_held_out = context.neighbourhoods(context.validation).samples is context.validation
        images = "validation images" if is_held_out else "the images that it was searched on"
        note = f"On {images} the policy's sampled LID is {found:.2f}, {relation} the crop's {base:.2f}."
        finalist = Finalist(policy, context.settings.method, found, (ascent.key,))
        return Findings((finalist,), fitness="lid", notes=(note,))


def searched_space(context: SearchContext) -> SearchSpace:
    return context.space.only(searched_names(context) or DDA_OPERATIONS)


def searched_names(context: SearchContext) -> list[str]:
    """Black borders and orientations that never occur are the cheapest ways to raise LID, and teach nothing."""
    names = {
        "photometric": [name for name in context.space.names if not operation(name).geometric],
        "all": context.space.names,
        "paper": DDA_OPERATIONS,
    }
    wanted = names[context.settings.dda.operations]
    return [name for name in context.space.names if name in wanted or operation(name).is_own]


def _ascent_trial(context: SearchContext, objective: type[Objective], frozen: EncoderPlan) -> Trial:
    settings = context.settings
    assert settings.dda.steps is not None
    task = Ascent(
        objective,
        frozen,
        searched_space(context),
        context.neighbourhoods(context.train),
        settings.dda.steps,
        settings.seed,
    )
    return Trial(
        task,
        context.fingerprint,
        "search",
        "gradient search",
        settings.method,
        settings.seed,
        task.steps,
        essential=True,
    )


def _checks(context: SearchContext, frozen: EncoderPlan, found: Policy) -> list[Trial]:
    """Whether the climb holds on images that gave it no gradient."""
    assert context.settings.dda.steps is not None
    batches = min(max(context.settings.dda.steps // 8, 4), 200)
    return [
        lid_trial(context, frozen, policy, batches, context.settings.seed, "check", name)
        for name, policy in (("found", found), ("crop", context.space.base))
    ]
