"""Read the data at the size that suits an encoder which the user names."""

import os

from augsearch.console import warn
from augsearch.data.source import Source
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.planning import OwnEncoder, weights_path
from augsearch.encoders.weights import read_weights
from augsearch.errors import InputError
from augsearch.runs.records import UNTRAINED
from augsearch.settings.model import Settings
from augsearch.training.devices import best_device
from augsearch.workflows.arguments import PathLike
from augsearch.workflows.machine import with_hardware
from augsearch.workflows.preparation import check_methods, encoder_for, leak_warnings
from augsearch.workflows.session import Session, default_short_side, open_session


def open_with_encoder(
    source: Source, given: Settings, encoder: PathLike | OwnEncoder, own: OwnEncoder | None
) -> tuple[Session, EncoderPlan, str]:
    """The data, the encoder, and the device to run it on."""
    check_methods(given)
    settings = with_hardware(given)
    if own is None and not isinstance(encoder, str | os.PathLike):
        raise InputError(f"encoder must be a path, a name or a torch module, not {type(encoder).__name__}.")
    name = os.fspath(encoder) if isinstance(encoder, str | os.PathLike) else UNTRAINED
    path = None if own is not None else weights_path(name)
    if path is not None or name != UNTRAINED:
        settings = settings.updated({"init": name})
    if path is not None and settings.size is None and (card := read_weights(path)[1]) is not None:
        # Masks gain from more pixels than a small pretraining had.
        least = default_short_side(settings.updated({"init": None, "encoder": card.encoder}))
        is_too_small = settings.protocol == "segment" and min(card.size) < least
        settings = settings.updated({"size": least if is_too_small else card.size})
    session = open_session(source, settings)
    session.announce()
    plan = encoder_for(session, settings.init, own)
    plan.check_sizes([session.size])
    for leak in leak_warnings(session, plan):
        warn(leak)
    return session, plan, settings.device or best_device(lambda each: plan.build(each).width(session.size))
