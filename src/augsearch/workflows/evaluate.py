"""`evaluate`: score one encoder on the test split."""

import os
from collections.abc import Mapping
from typing import Any

import torch

from augsearch.console import note, progress_bar, warn
from augsearch.encoders.planning import OwnEncoder, weights_path
from augsearch.encoders.weights import read_weights
from augsearch.errors import InputError
from augsearch.scoring.metrics import per_class, score
from augsearch.training.devices import best_device, working_on
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor
from augsearch.training.seeds import Stream, seed_torch
from augsearch.trials.tasks import scoring_work
from augsearch.workflows.finals import UNTRAINED
from augsearch.workflows.machine import with_hardware
from augsearch.workflows.preparation import (
    check_methods,
    encoder_for,
    held_back_scoring,
    leak_warnings,
)
from augsearch.workflows.session import PathLike, open_session, settings_of, source_of


def evaluate(
    data: PathLike,
    encoder: PathLike | OwnEncoder,
    *,
    protocol: str | None = None,
    labels: PathLike | None = None,
    no_labels: bool = False,
    masks: PathLike | None = None,
    group_by: str | None = None,
    test: PathLike | None = None,
    seed: int | None = None,
    recipe: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Score `encoder`: a run folder, a weights file, a timm tag, a torch module, or "untrained".

    Returns `metric`, `score` in points, and `per_class`, in which a class absent from the test split is None.
    """
    chosen, own = settings_of(
        recipe, config, settings, encoder if callable(encoder) else None, protocol=protocol, seed=seed
    )
    check_methods(chosen)
    name = os.fspath(encoder) if isinstance(encoder, str | os.PathLike) else UNTRAINED
    if own is None and not isinstance(encoder, str | os.PathLike):
        raise InputError(f"encoder must be a path, a name or a torch module, not {type(encoder).__name__}.")
    path = None if own is not None else weights_path(name)
    if path is not None or name != UNTRAINED:
        chosen = chosen.updated({"init": name})
    if path is not None and (card := read_weights(path)[1]) is not None:
        chosen = chosen.updated({"size": chosen.size or card.size})

    session = open_session(source_of(data, labels, no_labels, masks, group_by, test), with_hardware(chosen))
    session.announce()
    scoring = held_back_scoring(session)
    if scoring is None:
        raise InputError("Scoring needs a class for images on both sides of the test split. Give --labels.")
    plan = encoder_for(session, chosen.init, own)
    plan.check_sizes([session.size])
    for leak in leak_warnings(session, plan):
        warn(leak)
    note(
        f"Scoring {plan.card.encoder} at {session.size[0]}x{session.size[1]} px with the {chosen.protocol} protocol."
    )

    chosen_device = session.settings.device or best_device(lambda each: plan.build(each).width(session.size))
    units = sum(work.units for work in scoring_work(plan, scoring))
    with (
        torch.random.fork_rng(devices=[]),
        working_on(chosen_device) as device,
        progress_bar("Scoring", units) as show_progress,
    ):
        seed_torch(chosen.seed, Stream.WEIGHTS)
        try:
            monitor = Monitor(report=show_progress)
            predictions = scoring.predictions(plan.build(device), session.size, chosen.seed, device, monitor)
        except DivergedError as error:
            raise InputError(f"{error} Check the weights, or lower finetune.learning_rate.") from None
    by_class = per_class(scoring.metric, scoring.targets, predictions)
    return {
        "metric": scoring.metric,
        "score": score(scoring.metric, scoring.targets, predictions),
        "per_class": dict(zip(session.dataset.class_names, by_class, strict=True)),
    }
