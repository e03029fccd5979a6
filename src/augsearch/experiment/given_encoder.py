"""Read the data at the size that suits an encoder which the user names."""

import os
from dataclasses import replace

from augsearch.data.source import Source
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.planning import OwnEncoder, weights_path
from augsearch.encoders.weights import read_weights
from augsearch.errors import InputError
from augsearch.experiment.device_choice import on_working_device, steps_of_scoring, try_steps
from augsearch.experiment.judging import held_back_scoring
from augsearch.experiment.resolving import check_methods, encoder_for, sized_for
from augsearch.experiment.session import Session, default_short_side, open_session
from augsearch.experiment.training_records import honouring
from augsearch.paths import PathLike
from augsearch.runs.records import UNTRAINED
from augsearch.settings.model import Settings
from augsearch.settings.plan import Hardware


def open_with_encoder(
    source: Source,
    given: Settings,
    encoder: PathLike | OwnEncoder,
    own: OwnEncoder | None,
    *,
    scores: bool = False,
    only_encodes: bool = False,
) -> tuple[Session, EncoderPlan]:
    """The data and the encoder. One that `scores` must also run the protocol.

    For a caller that `only_encodes`, published weights get images that were resized once, straight to their size.
    On the CPU that caller checks the size itself, with the encoder that it builds anyway.
    """
    check_methods(given)
    source = replace(source, is_scored=scores)

    def failure_on(opened: tuple[Session, EncoderPlan]) -> str | None:
        session, plan = opened
        scoring = held_back_scoring(session) if scores else None
        return try_steps(steps_of_scoring(plan, session, scoring), session.hardware)

    return on_working_device(
        given, lambda hardware: _open(source, given, hardware, encoder, own, only_encodes), failure_on
    )


def names_published_weights(settings: Settings) -> bool:
    """Whether `init` is a timm tag, a hub id or a model's folder, and not a run or a weights file."""
    return settings.init is not None and weights_path(settings.init) is None


def _open(
    source: Source,
    settings: Settings,
    hardware: Hardware,
    encoder: PathLike | OwnEncoder,
    own: OwnEncoder | None,
    only_encodes: bool,
) -> tuple[Session, EncoderPlan]:
    if own is None and not isinstance(encoder, str | os.PathLike):
        raise InputError(f"encoder must be a path, a name or a torch module, not {type(encoder).__name__}.")
    name = os.fspath(encoder) if isinstance(encoder, str | os.PathLike) else UNTRAINED
    path = None if own is not None else weights_path(name)
    if path is not None or name != UNTRAINED:
        settings = settings.updated({"init": name})
    if path is not None and settings.size is None and (card := read_weights(path)[1]) is not None:
        # Masks gain from more pixels than a small pretraining had.
        least = default_short_side(settings.updated({"init": None, "encoder": card.encoder}), hardware)
        is_too_small = settings.protocol == "segment" and min(card.size) < least
        settings = settings.updated({"size": least if is_too_small else card.size})
    is_cropped = not (only_encodes and names_published_weights(settings))
    session = open_session(
        honouring(source, settings, own), *sized_for(settings, own, hardware), hardware, is_cropped=is_cropped
    )
    session.announce()
    plan = encoder_for(session, settings.init, own)
    if settings.protocol in ("finetune", "segment") or session.dataset.task == "segmentation":
        plan = plan.bare()
    if not only_encodes or hardware.device != "cpu":
        plan.check_sizes([session.size])
    return session, plan
