"""The frozen encoder under which searches without labels measure LID, and the trials that do so."""

from dataclasses import replace

from augsearch.analysis.history import History
from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import EncoderPlan
from augsearch.errors import InputError
from augsearch.policy.schema import Choice, Policy, Step
from augsearch.runs.folder import WEIGHTS
from augsearch.runs.records import Phase
from augsearch.strategies.gradient.sampled_lid import MeasureLid, Neighbourhoods
from augsearch.strategies.gradient.settings import DdaSettings
from augsearch.trials.context import SearchContext
from augsearch.trials.objectives import TrainAndScore
from augsearch.trials.trial import RunTrials, Trial, cannot_go_on

_TURN = (Choice(p=1, ops=(Step(op="rotate", range=(-30, 30)),)),)


def neighbourhoods(context: SearchContext, preferred: Samples) -> Neighbourhoods:
    """Among `preferred`, or among all development images where those are too few."""
    settings = context.settings.section(DdaSettings)
    fewest = settings.neighbours + 2
    samples = preferred if len(preferred) >= fewest else context.development
    if len(samples) < fewest:
        raise InputError(
            f"LID with {settings.neighbours} neighbours needs at least {fewest} images outside the "
            f"test split, and there are {len(samples)}. Add images, or lower dda.neighbours."
        )
    return Neighbourhoods(samples, context.plan.size, settings)


def given_encoder(context: SearchContext) -> EncoderPlan | None:
    return context.other_encoders.get("dda.encoder")


def needs_first_phase(context: SearchContext) -> bool:
    """Published weights already have features to measure, so they are pretrained only if a setting asks for it."""
    if given_encoder(context) is not None:
        return False
    settings = context.settings.section(DdaSettings)
    is_asked_for = settings.encoder_steps is not None or settings.first_augmentation != "crop"
    return is_asked_for or context.settings.init is None or not context.encoder.card.published


def frozen_encoder(context: SearchContext, run_trials: RunTrials) -> EncoderPlan:
    """The one that the user gave, `init` if the plan has no first phase, or else one that is pretrained now."""
    if (given := given_encoder(context)) is not None:
        return given
    if "dda.encoder_steps" not in context.plan.counts:
        return context.encoder
    settings, policy = context.settings, context.space.base
    if settings.section(DdaSettings).first_augmentation == "rotation":
        turning = (view.model_copy(update={"crop": None, "stages": (_TURN,)}) for view in policy.views)
        policy = context.space.restrict(Policy(views=tuple(turning)))
    training = context.pretraining(policy, settings.method, context.plan["dda.encoder_steps"], settings.seed)
    task = TrainAndScore(training, None, keep_weights=True)
    (first,) = run_trials([replace(context.training_trial(task, "encoder", "first encoder"), essential=True)])
    if first.record.status != "ok":
        what = "The first encoder, under which LID is measured,"
        raise cannot_go_on(what, first.record, "Lower learning_rate or choose another method")
    return context.encoder.starting_from(first.file(WEIGHTS))


def kept_frozen_encoder(context: SearchContext, history: History) -> EncoderPlan:
    """That of a finished run."""
    if (given := given_encoder(context)) is not None:
        return given
    keys = [trial.key for trial in history.trials.values() if trial.phase == "encoder"]
    weights = history.folder.checkpoint(keys[-1], WEIGHTS) if keys else None
    if weights is None:
        raise InputError(
            f"Retraining needs the frozen encoder, which is missing from {history.folder.path / 'checkpoints'}. "
            "Copy the whole run folder, or drop explain.retrain."
        )
    return context.encoder.starting_from(weights)


def lid_trial(
    context: SearchContext,
    frozen: EncoderPlan,
    policy: Policy,
    batches: int,
    seed: int,
    phase: Phase,
    name: str,
) -> Trial:
    task = MeasureLid(frozen, policy, neighbourhoods(context, context.validation), batches, seed)
    return Trial(task, context.fingerprint, phase, name, context.settings.method, seed, 0, policy)
