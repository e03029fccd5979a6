"""`features`: an encoder's features of every image, as arrays or a file."""

import io
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.commands.arguments import settings_of
from augsearch.console import progress_bar
from augsearch.data.plan import plan as plan_splits
from augsearch.data.source import Source
from augsearch.data.splits.completing import UNLABELLED_TEST
from augsearch.encoders.planning import OwnEncoder
from augsearch.errors import InputError
from augsearch.experiment.given_encoder import names_published_weights, open_with_encoder
from augsearch.experiment.sources import Data, PerImage, source_of
from augsearch.files import write_atomically
from augsearch.paths import PathLike, expanded
from augsearch.scoring.encoding import encode, images_at_once
from augsearch.settings.model import Settings
from augsearch.training.devices import working_on
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor
from augsearch.training.seeds import Stream, seed_torch


def features(
    data: Data,
    encoder: PathLike | OwnEncoder,
    *,
    labels: PerImage | None = None,
    no_labels: bool = False,
    masks: PerImage | None = None,
    group_by: PerImage | None = None,
    test: Data | None = None,
    seed: int | None = None,
    recipe: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
) -> dict[str, NDArray[Any]]:
    """Encode every image, whole and without augmentation, with a frozen encoder.

    On a CPU that computes in bf16, published weights that are given by name run in it, unless they have more batch
    norms than ResNet-18. For exact features, as LID needs them, pass `settings={"precision": "fp32"}`. Runs, weights
    files and your own modules always run in fp32.

    Args:
        data: The images: a folder, a file, an array, a torch Dataset, or one of "demo", "cifar10" and "svhn".
        encoder: A `Run` or its folder, a weights file, a timm tag, a torch module or a function that makes
            one, or "untrained".
        labels: The path of a label table. For data in memory, give a label for each image.
        no_labels: Use no labels, even if there are some.
        masks: A folder of segmentation masks. For data in memory, give a mask for each image.
        group_by: What keeps related images, such as those of one patient, in one split: a column of the label
            table, a pattern in the paths, "folder" or "none". For data in memory, give a group for each image.
        test: Separate test data, in the same form as `data`.
        seed: The seed of the random numbers. Default: 0.
        recipe: A set of settings that comes with augsearch, such as "dda-paper".
        config: A TOML file of settings. They override those of `recipe`.
        settings: Settings by name, such as {"steps": 400}. They override `config`, and a keyword argument
            overrides them.
        out: A new .npz file that also receives the arrays.

    Returns:
        A dict of arrays in the data's order: the `features` [n, D], and each image's `name` and `split`.
        Labelled data adds `class_names`, and `targets` [n, classes] of 1, 0, or -1 for unknown.

    Example:
        >>> arrays = augsearch.features("demo", "untrained", settings={"sample": 100})
        >>> arrays["features"].shape, arrays["targets"].shape
        ((200, 256), (200, 10))
    """
    path = None if out is None else expanded(out)
    if path is not None and (path.exists() or path.suffix != ".npz" or not path.absolute().parent.is_dir()):
        raise InputError(f"--out must be a new .npz file in a folder that exists, got {path}.")
    given, own = settings_of(recipe, config, settings, encoder if callable(encoder) else None, seed=seed)
    source = source_of(data, labels, no_labels, masks, group_by, test)
    source = replace(source, keeps_unlabelled_test=_has_unlabelled_test(source, given))
    session, plan = open_with_encoder(source, given, encoder, own, only_encodes=True)
    splits = {name: samples for name, samples in session.splits.items() if len(samples)}
    batches = sum(
        math.ceil(len(samples) / images_at_once(session.size, session.hardware.device))
        for samples in splits.values()
    )
    with (
        working_on(session.hardware.device) as device,
        progress_bar("Encoding", batches) as show,
    ):
        seed_torch(given.seed, Stream.WEIGHTS, device=device)
        # A run's weights give exactly what they give in its own scores, and in `load_encoder`.
        built = (
            plan.for_inference(device) if names_published_weights(session.settings) else plan.build(device)
        )
        plan.check_sizes([session.size], built)
        monitor = Monitor(report=show)
        try:
            encoded = [
                encode(built, each, session.size, device, monitor, name) for name, each in splits.items()
            ]
        except DivergedError as error:
            raise InputError(f"{error} Check the weights.") from None
    rows = np.concatenate([samples.rows for samples in splits.values()])
    arrays: dict[str, NDArray[Any]] = {
        "features": np.concatenate(encoded),
        "name": np.array([session.dataset.image_names[row] for row in rows]),
        "split": np.repeat(list(splits), [len(samples) for samples in splits.values()]),
    }
    order = rows.argsort()
    if source.keeps_unlabelled_test:
        usual = _usual_splits(replace(session.source, keeps_unlabelled_test=False), session.settings)
        arrays["split"] = np.array([usual.get(name, "") for name in arrays["name"]])
        order = order[arrays["split"][order] != ""]
    if targets := [samples.targets for samples in splits.values() if samples.targets is not None]:
        arrays["targets"] = np.concatenate(targets)
    arrays = {name: values[order] for name, values in arrays.items()}
    arrays |= {"class_names": np.array(session.dataset.class_names)} if targets else {}
    if path is not None:
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        write_atomically(path, content.getvalue())
    return arrays


def _has_unlabelled_test(source: Source, settings: Settings) -> bool:
    if source.test is not None or settings.test_groups:
        return False
    return "unlabelled_test" in _usual_splits(source, settings).values()


def _usual_splits(source: Source, settings: Settings) -> dict[str, str | None]:
    """By image, as other commands make them: they replace a test split that has no labels by another."""
    catalog = plan_splits(source, settings.updated({"sample": None})).catalog
    replaced = [item.image_name for item, reason in catalog.removed if reason == UNLABELLED_TEST]
    return dict.fromkeys(replaced, "unlabelled_test") | {
        item.image_name: item.split for item in catalog.items
    }
