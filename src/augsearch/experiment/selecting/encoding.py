"""The data and the frozen features that images are picked by."""

import math

from augsearch.console import note, progress_bar, warn
from augsearch.data.dataset import Samples
from augsearch.data.source import Source
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.normalisation import IMAGENET
from augsearch.encoders.planning import plan_encoder, weights_path
from augsearch.encoders.weights import WeightsCard
from augsearch.errors import InputError, UnavailableError
from augsearch.experiment.given_encoder import open_with_encoder
from augsearch.experiment.session import Session
from augsearch.runs.records import UNTRAINED
from augsearch.scoring.encoding import images_at_once
from augsearch.scoring.frozen import FrozenEncoder
from augsearch.scoring.ridge import Features
from augsearch.settings.model import Settings
from augsearch.training.devices import working_on
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor

ENCODER = "resnet18.a1_in1k"
SHORT_SIDE = 64
"""Smaller images are enlarged, since a published network makes little of 32 px."""

_CANDIDATES, _CANDIDATES_FOR_A_LABEL = 4000, 3


def opened(source: Source, given: Settings, count: int) -> tuple[Session, EncoderPlan, str]:
    """A sample of the data, the encoder, and its name: `init`, or `untrained` if that cannot be downloaded."""
    name, changes = given.init or ENCODER, dict[str, object](init=None)
    if name == UNTRAINED or weights_path(name) is None:
        name = _available(name)
        changes |= {"encoder": None, "size": given.size or SHORT_SIDE}
    changes["sample"] = given.sample or max(_CANDIDATES, _CANDIDATES_FOR_A_LABEL * count)
    return *open_with_encoder(source, given.updated(changes), name, None), name


def _available(name: str) -> str:
    try:
        if name != UNTRAINED:
            card = WeightsCard(encoder="small", size=(224, 224), mean=IMAGENET[0], std=IMAGENET[1])
            plan_encoder(card, named=False, init=name)
    except UnavailableError as error:
        warn(
            f"{error.args[0]} An untrained network picks the images instead, about as well as a random draw."
        )
        return UNTRAINED
    return name


def features_of(samples: Samples, session: Session, plan: EncoderPlan, name: str) -> Features:
    height, width = session.size
    encoder = "an untrained network" if name == UNTRAINED else f"frozen {name}"
    note(f"Picking among {len(samples):,} images, by the features of {encoder} at {height}x{width} px.")
    batches = math.ceil(len(samples) / images_at_once(session.size, session.hardware.device))
    with working_on(session.hardware.device) as device, progress_bar("Encoding", batches) as show:
        try:
            return FrozenEncoder(plan.at_several_depths(), device, Monitor(report=show)).of_images(samples)
        except DivergedError as error:
            raise InputError(f"{error} Check the weights.") from None
