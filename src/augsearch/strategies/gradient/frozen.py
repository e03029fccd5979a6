"""The frozen encoder under which searches without labels measure LID, and the trials that do so."""

from dataclasses import replace

from augsearch.encoders.encoder import EncoderPlan
from augsearch.policy.schema import Choice, Policy, Step
from augsearch.runs.folder import WEIGHTS
from augsearch.runs.records import Phase
from augsearch.trials.context import SearchContext
from augsearch.trials.tasks import MeasureLid, TrainAndScore
from augsearch.trials.trial import RunTrials, Trial, cannot_go_on

_TURN = (Choice(p=1, ops=(Step(op="rotate", range=(-30, 30)),)),)


def first_phase(context: SearchContext) -> list[Trial]:
    """The pretraining of the encoder under which LID is measured, unless the user has given one."""
    settings = context.settings
    if context.given_encoder is not None:
        return []
    assert settings.dda.encoder_steps is not None
    policy = context.space.base
    if settings.dda.first_augmentation == "rotation":
        turning = (view.model_copy(update={"crop": None, "stages": (_TURN,)}) for view in policy.views)
        policy = context.space.restrict(Policy(views=tuple(turning)))
    training = context.pretraining(policy, settings.method, settings.dda.encoder_steps, settings.seed)
    task = TrainAndScore(training, None, keep_weights=True)
    return [replace(context.training_trial(task, "encoder", "first encoder"), essential=True)]


def frozen_encoder(context: SearchContext, run_trials: RunTrials) -> EncoderPlan:
    if context.given_encoder is not None:
        return context.given_encoder
    (first,) = run_trials(first_phase(context))
    if first.record.status != "ok":
        what = "The first encoder, under which LID is measured,"
        raise cannot_go_on(what, first.record, "Lower learning_rate or choose another method")
    return replace(context.encoder, weights=first.file(WEIGHTS))


def lid_trial(
    context: SearchContext,
    frozen: EncoderPlan,
    policy: Policy,
    batches: int,
    seed: int,
    phase: Phase,
    name: str,
) -> Trial:
    task = MeasureLid(frozen, policy, context.neighbourhoods(context.validation), batches, seed)
    return Trial(task, context.fingerprint, phase, name, context.settings.method, seed, 0, policy)
