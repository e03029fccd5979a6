"""Measure LID under each policy of a finished run, and map the features of its kept encoders."""

import hashlib
import json
import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from pydantic import ValidationError

from augsearch.analysis.embeddings import Dimensions, FeatureMap, Features, feature_map, labels_in_words
from augsearch.analysis.history import History
from augsearch.console import duration, note
from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.planning import OwnEncoder
from augsearch.experiment.explaining.kept_encoders import (
    LONGEST_UNASKED,
    Frozen,
    Unavailable,
    frozen_encoder,
    kept_checkpoints,
    kept_encoder,
    seconds_for_an_image,
)
from augsearch.experiment.session import Session
from augsearch.files import write_atomically
from augsearch.scoring.encoding import at_most, encode
from augsearch.scoring.lid import local_dimension, near_in_time
from augsearch.settings.model import Settings
from augsearch.strategies.gradient.sampled_lid import Neighbourhoods
from augsearch.strategies.gradient.settings import DdaSettings
from augsearch.training.devices import working_on
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor

_DEFAULT_IMAGES = 500
_SECONDS_WANTED = 20.0


@dataclass(frozen=True)
class FeatureRequest:
    history: History
    settings: Settings
    store: Path

    @property
    def path(self) -> Path:
        """Named by what decides the result, none of which needs the data."""
        trials = [row.trials[0] for row in self.history.result.rows]
        decisive = [trials, self.settings.explain.feature_images, self.settings.seed]
        return self.store / f"features-{hashlib.sha256(json.dumps(decisive).encode()).hexdigest()[:16]}.json"

    def stored(self) -> Features | None:
        with suppress(FileNotFoundError, ValidationError):
            return Features.model_validate_json(self.path.read_bytes())
        return None


def measure_features(
    request: FeatureRequest, searched: Session, session: Session, own: OwnEncoder | None
) -> Features:
    """`session` is that of the final trainings."""
    history, settings, dataset = request.history, request.settings, session.dataset
    fewest = settings.section(DdaSettings).neighbours + 2
    is_held_out = len(dataset.validation) >= fewest
    samples = dataset.validation if is_held_out else dataset.development
    if len(samples) < fewest:
        raise Unavailable(f"LID needs {fewest} images outside the test split, and there are {len(samples)}.")
    plans = {
        name: kept_encoder(history, session, key, own) for name, key in kept_checkpoints(history).items()
    }
    frozen = frozen_encoder(history, searched, session, own)
    at_hand = [plan for plan in (*plans.values(), frozen.plan) if isinstance(plan, EncoderPlan)]
    if not at_hand:
        raise Unavailable(str(next(iter(plans.values()))))

    device = torch.device(session.hardware.device)
    slowest = max(seconds_for_an_image(plan, device) for plan in (at_hand[0], at_hand[-1]))
    images = _image_count(settings, slowest * (len(plans) + len(history.result.policies)))
    note(f"Mapping the features of up to {images:,} images, and measuring their intrinsic dimension.")
    mapped = at_most(samples, images)
    # With masks, the targets only say which classes occur somewhere in an image.
    targets = None if dataset.task == "segmentation" else mapped.targets
    classes = history.record.data.class_names or [f"class {n + 1}" for n in range(len(dataset.class_names))]
    labels = () if targets is None else labels_in_words(targets, classes)
    with working_on(str(device)):
        features = Features(
            neighbours=settings.section(DdaSettings).neighbours,
            split="validation images" if is_held_out else "images from outside the test split",
            dimensions=_dimensions(request, frozen, images, is_held_out=is_held_out),
            maps=tuple(_map(name, plan, mapped, session) for name, plan in plans.items()),
            labels=labels if len(set(labels)) > 1 else (),
        )
    # Once a missing encoder is back, the next explanation must find it.
    if len(at_hand) == len(plans) + bool(frozen.described):
        request.store.mkdir(parents=True, exist_ok=True)
        write_atomically(request.path, features.model_dump_json())
    return features


def _image_count(settings: Settings, seconds_each: float) -> int:
    if settings.explain.feature_images is not None:
        return max(settings.explain.feature_images, settings.section(DdaSettings).neighbours + 2)
    least = settings.section(DdaSettings).batch_size
    if least * seconds_each > LONGEST_UNASKED:
        raise Unavailable(
            f"they would take about {duration(least * seconds_each)} or more. To have them, run augsearch "
            f"explain on this run with --set explain.feature_images={least}."
        )
    return max(least, min(_DEFAULT_IMAGES, int(_SECONDS_WANTED / seconds_each)))


def _dimensions(
    request: FeatureRequest, frozen: Frozen, images: int, *, is_held_out: bool
) -> Dimensions | str:
    history, settings, dataset = request.history, request.settings, frozen.session.dataset
    if isinstance(frozen.plan, str):
        return frozen.plan
    samples = dataset.validation if is_held_out else dataset.development
    among = Neighbourhoods(samples, frozen.session.size, settings.section(DdaSettings))
    device = torch.device(frozen.session.hardware.device)
    encoder, batch_size = frozen.plan.build(device), min(among.settings.batch_size, len(samples))
    batches = math.ceil(images / batch_size)
    by_policy = {
        name: among.dimensions(encoder, history.policy(name), batches, settings.seed, device, Monitor())
        for name in history.result.policies
    }
    if not all(each.isfinite().all() for each in by_policy.values()):
        return f"the features of {frozen.described} are not finite."
    values = {name: tuple(each.tolist()) for name, each in by_policy.items()}
    return Dimensions(encoder=frozen.described, batch_size=batch_size, by_policy=values)


def _map(policy: str, plan: EncoderPlan | str, samples: Samples, session: Session) -> FeatureMap:
    if isinstance(plan, str):
        return FeatureMap(policy=policy, problem=plan)
    settings, dda = session.settings, session.settings.section(DdaSettings)
    device = torch.device(session.hardware.device)
    try:
        features = encode(plan.build(device), samples, session.size, device, Monitor(), "features")
    except DivergedError:
        return FeatureMap(policy=policy, problem="its features are not finite.")
    excluded = near_in_time(samples.groups, samples.times, dda.time_window)
    lid = local_dimension(
        torch.from_numpy(features), dda.neighbours, excluded=excluded, estimator=dda.estimator
    )
    barred = None if excluded is None else excluded.numpy()
    return feature_map(policy, features, lid.numpy(), dda.neighbours, barred, settings.seed)
