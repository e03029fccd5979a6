"""DDA's phases (Zhou et al., 2024): pretrain with crops, then search a policy under that frozen encoder."""

from dataclasses import dataclass
from typing import ClassVar

from augsearch.encoders.encoder import EncoderPlan
from augsearch.errors import InputError
from augsearch.policy.operations import operation
from augsearch.policy.rewrites import argmax
from augsearch.policy.schema import Policy
from augsearch.policy.space import DDA_OPERATIONS, SearchSpace
from augsearch.strategies.ascent import Ascent, Objective
from augsearch.strategies.frozen import first_phase, frozen_encoder, lid_trial
from augsearch.strategies.strategy import Finalist, Findings
from augsearch.trials.bench import Bench
from augsearch.trials.trial import RunTrials, Trial, cannot_go_on


@dataclass(frozen=True)
class GradientSearch:
    objective: type[Objective]
    explains_parts: ClassVar[bool] = False

    def counts(self, bench: Bench, steps: int) -> dict[str, int]:
        return ({} if bench.given_encoder else {"dda.encoder_steps": steps}) | {"dda.steps": 2 * steps}

    def rounds(self, bench: Bench) -> list[list[Trial]]:
        if bench.settings.methods:
            raise InputError(
                "Only evolve and random can search the method. Drop methods, or change --strategy."
            )
        return [
            first_phase(bench),
            [_ascent_trial(bench, self.objective, bench.given_encoder or bench.encoder)],
            _checks(bench, bench.given_encoder or bench.encoder, bench.space.base),
        ]

    def cautions(self, bench: Bench) -> list[str]:
        return []

    def search(self, bench: Bench, run_trials: RunTrials) -> Findings:
        frozen = frozen_encoder(bench, run_trials)
        ascent = run_trials([_ascent_trial(bench, self.objective, frozen)])[0].record
        if ascent.policy is None:
            remedy = "Lower dda.learning_rate or exclude the operation that causes it"
            raise cannot_go_on("The gradient search", ascent, remedy)
        policy = Policy.model_validate(ascent.policy)
        policy = argmax(policy) if bench.settings.sampling == "argmax" else policy
        found, base = (result.record.score or 0.0 for result in run_trials(_checks(bench, frozen, policy)))
        relation = "above" if found > base else "no higher than"
        is_held_out = bench.neighbourhoods(bench.validation).samples is bench.validation
        images = "validation images" if is_held_out else "the images that it was searched on"
        note = f"On {images} the policy's sampled LID is {found:.2f}, {relation} the crop's {base:.2f}."
        finalist = Finalist(policy, bench.settings.method, found, (ascent.key,))
        return Findings((finalist,), fitness="lid", notes=(note,))


def searched_space(bench: Bench) -> SearchSpace:
    return bench.space.only(searched_names(bench) or DDA_OPERATIONS)


def searched_names(bench: Bench) -> list[str]:
    """Black borders and orientations that never occur are the cheapest ways to raise LID, and teach nothing."""
    names = {
        "photometric": [name for name in bench.space.names if not operation(name).geometric],
        "all": bench.space.names,
        "paper": DDA_OPERATIONS,
    }
    wanted = names[bench.settings.dda.operations]
    return [name for name in bench.space.names if name in wanted or operation(name).is_own]


def _ascent_trial(bench: Bench, objective: type[Objective], frozen: EncoderPlan) -> Trial:
    settings = bench.settings
    assert settings.dda.steps is not None
    task = Ascent(
        objective,
        frozen,
        searched_space(bench),
        bench.neighbourhoods(bench.train),
        settings.dda.steps,
        settings.seed,
    )
    return Trial(
        task,
        bench.fingerprint,
        "search",
        "gradient search",
        settings.method,
        settings.seed,
        task.steps,
        essential=True,
    )


def _checks(bench: Bench, frozen: EncoderPlan, found: Policy) -> list[Trial]:
    """Whether the climb holds on images that gave it no gradient."""
    assert bench.settings.dda.steps is not None
    batches = min(max(bench.settings.dda.steps // 8, 4), 200)
    return [
        lid_trial(bench, frozen, policy, batches, bench.settings.seed, "check", name)
        for name, policy in (("found", found), ("crop", bench.space.base))
    ]
