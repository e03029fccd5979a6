"""`evaluate`: score one encoder on the test split."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch

from augsearch.commands.arguments import settings_of
from augsearch.console import duration, note, progress_bar, warn
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.planning import OwnEncoder
from augsearch.errors import InputError
from augsearch.experiment.budget import SECONDS_TO_START, longest_within
from augsearch.experiment.evaluate_files import check_free, free_folder, network_files, save_files
from augsearch.experiment.given_encoder import open_with_encoder
from augsearch.experiment.judging import held_back_scoring
from augsearch.experiment.sources import Data, PerImage, source_of
from augsearch.experiment.training_records import check_split, remember
from augsearch.paths import PathLike, expanded
from augsearch.report.sentences import split_doubts
from augsearch.scoring.intervals import interval_of_one
from augsearch.scoring.metrics import per_class, score
from augsearch.scoring.protocols import Scoring
from augsearch.scoring.supervised import Supervised
from augsearch.settings.model import Settings
from augsearch.training.batches import steps_in_epoch
from augsearch.training.devices import working_on
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor
from augsearch.training.seeds import Stream, seed_torch
from augsearch.trials.calibration import Calibrate
from augsearch.trials.objectives import scoring_work

_MOST_EPOCHS = 300


def evaluate(
    data: Data,
    encoder: PathLike | OwnEncoder,
    *,
    protocol: str | None = None,
    labels: PerImage | None = None,
    no_labels: bool = False,
    masks: PerImage | None = None,
    group_by: PerImage | None = None,
    test: Data | None = None,
    budget: str | float | None = None,
    seed: int | None = None,
    recipe: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
) -> dict[str, Any]:
    """Score an encoder on the test split.

    Args:
        data: The images: a folder, a file, an array, a torch Dataset, or one of "demo", "cifar10" and "svhn".
        encoder: A `Run` or its folder, a weights file, a timm tag, a torch module or a function that makes
            one, or "untrained".
        protocol: "linear" (the default), "knn", "finetune" or "segment".
        labels: The path of a label table. For data in memory, give a label for each image.
        no_labels: Use no labels, even if there are some.
        masks: A folder of segmentation masks. For data in memory, give a mask for each image.
        group_by: What keeps related images, such as those of one patient, in one split: a column of the label
            table, a pattern in the paths, "folder" or "none". For data in memory, give a group for each image.
        test: Separate test data, in the same form as `data`.
        budget: Wall time for a protocol that trains, in seconds or as text such as "30m".
        seed: The seed of the random numbers. Default: 0.
        recipe: A set of settings that comes with augsearch, such as "dda-paper".
        config: A TOML file of settings. They override those of `recipe`.
        settings: Settings by name, such as {"steps": 400}. They override `config`, and a keyword argument
            overrides them.
        out: A new folder for the result and any trained network. By default there is one only if a network
            was trained.

    Returns:
        A dict of the `metric`, the `score` in points from 0 to 100, its 95% `interval` over test data (None with
        fewer than five test groups), the scores `per_class` (None for a class that the test split lacks), what is
        known of the `split`, and the `files` written.

    Example:
        >>> result = augsearch.evaluate("demo", "untrained", protocol="knn", settings={"sample": 100})
        >>> result["metric"], len(result["per_class"])
        ('balanced_accuracy', 10)
    """
    started = time.monotonic() - SECONDS_TO_START
    factory = encoder if callable(encoder) else None
    given, own = settings_of(recipe, config, settings, factory, protocol=protocol, budget=budget, seed=seed)
    if out is not None:
        check_free(expanded(out))
    source = source_of(data, labels, no_labels, masks, group_by, test)
    session, plan = open_with_encoder(source, given, encoder, own, scores=True)
    scoring = held_back_scoring(session)
    if scoring is None:
        raise InputError("Scoring needs labels on both sides of the test split. Give --labels or --masks.")
    note(
        f"Scoring {plan.card.encoder} at {session.size[0]}x{session.size[1]} px with the {given.protocol} protocol."
    )

    with working_on(session.hardware.device) as device:
        if given.budget is not None:
            scoring = _within_budget(scoring, plan, device, given, given.budget, time.monotonic() - started)
        seed_torch(given.seed, Stream.WEIGHTS, device=device)
        # The closed form's frozen weights are run as its verdict ran them, so they give its score.
        as_in_verdict = plan.adapter and isinstance(scoring.protocol, str)
        built, files = plan.for_inference(device) if as_in_verdict else plan.build(device), {}
        with progress_bar(
            "Scoring", sum(work.units for work in scoring_work(plan, scoring))
        ) as show_progress:
            monitor = Monitor(report=show_progress)
            try:
                if isinstance(scoring.protocol, str):
                    predictions = scoring.predictions(built, session.size, given.seed, device, monitor)
                else:
                    network = scoring.protocol.run(
                        built, scoring.fit, session.size, given.seed, device, monitor
                    )
                    predictions = scoring.outputs(network, scoring.judged, session.size, device, monitor)
                    files = network_files(session, scoring, plan, built, network, device)
            except DivergedError as error:
                raise InputError(
                    f"{error} Check the weights, or lower the protocol's learning_rate."
                ) from None
    by_class = per_class(scoring.metric, scoring.targets, predictions)
    split = check_split(session)
    result = {
        "metric": scoring.metric,
        "score": score(scoring.metric, scoring.targets, predictions),
        "interval": interval_of_one(scoring.metric, scoring.targets, scoring.judged.groups, predictions),
        "per_class": dict(zip(session.dataset.class_names, by_class, strict=True)),
        "split": split.model_dump(),
    }
    for doubt in split_doubts(split):
        warn(doubt)
    if "encoder.safetensors" in files:
        remember(session.seen)
    if out is None and not files:
        return result | {"files": []}
    folder = free_folder(source.data, plan, given) if out is None else expanded(out)
    return result | {"files": save_files(folder, result, files)}


def _within_budget(
    scoring: Scoring, plan: EncoderPlan, device: torch.device, given: Settings, budget: float, spent: float
) -> Scoring:
    """The longest training that fits, unless the settings give its length."""
    protocol = scoring.protocol
    if not isinstance(protocol, Supervised):
        return scoring
    section = next(each for each in (given.finetune, given.probe, given.segment) if each == protocol.settings)
    if section.model_fields_set & {"steps", "epochs"}:
        warn("The settings give the training's length, so --budget has no effect.")
        return scoring
    timing, (training, judging) = time.monotonic(), scoring_work(plan, scoring)
    paces = Calibrate((training, judging)).run(device, Monitor()).measures

    def seconds(steps: int) -> float:
        return steps * paces[training.pace] + judging.units * paces[judging.pace]

    steps = longest_within(
        budget,
        spent + time.monotonic() - timing,
        seconds,
        most=_MOST_EPOCHS * steps_in_epoch(len(scoring.fit), section.batch_size),
    )
    note(
        f"Training for {steps:,} steps of {section.batch_size} images, which takes about {duration(seconds(steps))}."
    )
    return replace(scoring, protocol=replace(protocol, settings=section.model_copy(update={"steps": steps})))
