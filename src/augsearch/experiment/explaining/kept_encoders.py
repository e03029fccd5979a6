"""The encoders that a finished run left behind, and what a pass through one costs."""

from dataclasses import dataclass

import torch

from augsearch.analysis.history import History
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.planning import OwnEncoder
from augsearch.errors import InputError
from augsearch.experiment.request import encoder_digest
from augsearch.experiment.resolving import encoder_for, make_context, strategies_weights
from augsearch.experiment.session import Session
from augsearch.runs.folder import WEIGHTS

LONGEST_UNASKED = 180.0
"""Seconds. Work that cannot shrink to this is left out, unless the user asks for it."""

_MOST_POLICIES = 3
# Nominal speeds, of two CPU cores and of a GPU: unlike timings, they give the same counts each time.
_FLOPS_A_SECOND = {"cpu": 8e10, "cuda": 3e12}


class Unavailable(Exception):
    """Something cannot be measured. The message says why, for the report."""


def kept_checkpoints(history: History) -> dict[str, str]:
    """The keys of the trials that kept their weights, by policy."""
    keys = {row.policy: row.trials[0] for row in history.result.rows}
    return {name: keys[name] for name in history.featured[:_MOST_POLICIES]}


def kept_encoder(history: History, session: Session, key: str, own: OwnEncoder | None) -> EncoderPlan | str:
    """The plan, or why there is none."""
    trial, path = history.trials[key], history.folder.checkpoint_path(key, WEIGHTS)
    if WEIGHTS not in trial.files:
        return f"the {history.training} is marked {trial.status}, and left no weights."
    if not path.exists():
        return f"the weights are missing from checkpoints/ ({path.name})."
    if trial.phase == "final" and history.has_own_verdict_encoder:
        own = None
    try:
        return encoder_for(session, str(path), own)
    except InputError:
        return (
            f"checkpoints/{path.name} is damaged, or its encoder is your own. In that case, call "
            "augsearch.explain(run, encoder=...) from Python."
        )


@dataclass(frozen=True)
class Frozen:
    """The one encoder under which all policies' LID is measured."""

    described: str
    """Empty for a run that never had one."""
    plan: EncoderPlan | str
    """Or why there is none."""
    session: Session
    """At the size that it knows."""


def frozen_encoder(history: History, searched: Session, judged: Session, own: OwnEncoder | None) -> Frozen:
    if history.record.command == "search" and (
        key := next(iter(strategies_weights(searched.settings)), None)
    ):
        return Frozen(
            "the encoder that was given to the search", _given_encoder(history, searched, key, own), searched
        )
    if firsts := [trial.key for trial in history.trials.values() if trial.phase == "encoder"]:
        return Frozen(
            "the search's frozen encoder", kept_encoder(history, searched, firsts[-1], own), searched
        )
    if searched.settings.init is not None:
        try:
            return Frozen(
                "the weights that the run started from",
                encoder_for(searched, searched.settings.init, own).bare(),
                searched,
            )
        except InputError:
            return Frozen("", "the weights of init cannot be read.", searched)
    trained = "trained" if history.is_supervised else "pretrained"
    for row in history.result.rows:
        if row.policy == "crop":
            plan = kept_encoder(history, judged, row.trials[0], own)
            return Frozen(f"the encoder {trained} with the crop preset", plan, judged)
    return Frozen(
        "", f"it is measured under an encoder {trained} with the crop preset, and this run has none.", judged
    )


def seconds_for_an_image(plan: EncoderPlan, device: torch.device) -> float:
    return plan.flops() / _FLOPS_A_SECOND.get(device.type, _FLOPS_A_SECOND["cpu"])


def _given_encoder(history: History, session: Session, key: str, own: OwnEncoder | None) -> EncoderPlan | str:
    fix = f"Tell augsearch explain where it is now, with --set {key}=PATH."
    try:
        plan = make_context(session, own).other_encoders[key]
    except InputError:
        # The error would put the user's folders into the report.
        return f"the encoder that was given to the search cannot be read. {fix}"
    if encoder_digest(plan) != history.record.inputs.of_setting(key):
        return f"{key} no longer holds the weights that were given to the search. {fix}"
    return plan
