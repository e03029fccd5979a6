"""`inspect`: what was read, and what will hurt."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from augsearch.commands.arguments import settings_of
from augsearch.data.catalog import Role, Split
from augsearch.data.dataset import Dataset, Samples
from augsearch.data.findings import class_counts
from augsearch.errors import InputError
from augsearch.experiment.session import Session, open_session
from augsearch.experiment.sources import Data, PerImage, source_of
from augsearch.experiment.training_records import honouring
from augsearch.files import save_output
from augsearch.paths import PathLike, expanded
from augsearch.wording import for_caller

_MOST_PATHS = 100


def inspect(
    data: Data,
    *,
    labels: PerImage | None = None,
    no_labels: bool = False,
    masks: PerImage | None = None,
    group_by: PerImage | None = None,
    test: Data | None = None,
    method: str | None = None,
    budget: str | float | None = None,
    seed: int | None = None,
    recipe: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
) -> dict[str, Any]:
    """Describe the data as every other function reads it, without training anything.

    Args:
        data: The images: a folder, a file, an array, a torch Dataset, or one of "demo", "cifar10" and "svhn".
        labels: The path of a label table. For data in memory, give a label for each image.
        no_labels: Use no labels, even if there are some.
        masks: A folder of segmentation masks. For data in memory, give a mask for each image.
        group_by: What keeps related images, such as those of one patient, in one split: a column of the label
            table, a pattern in the paths, "folder" or "none". For data in memory, give a group for each image.
        test: Separate test data, in the same form as `data`.
        method: The self-supervised method, such as "dino". Default: "simclr".
        budget: Accepted so that `inspect` and `search` can be given the same arguments.
        seed: The seed of the random numbers. Default: 0.
        recipe: A set of settings that comes with augsearch, such as "dda-paper".
        config: A TOML file of settings. They override those of `recipe`.
        settings: Settings by name, such as {"steps": 400}. They override `config`, and a keyword argument
            overrides them.
        out: A new file that also receives the result, as JSON. One named .csv gets a row for each image
            instead, with its group, its split and any reason for its removal.

    Returns:
        A dict of `images`, `channels`, `mean`, `task`, `class_counts`, `groups` and `skipped`, all over every
        split; the counts for each of the `splits`; the `files` of each role and those that were `passed_over`;
        and `duplicates`, `leakage`, `dropped_operations` and `warnings`.

    Example:
        >>> found = augsearch.inspect("demo")
        >>> found["images"], found["channels"], found["task"]
        (1797, 1, 'multiclass')
    """
    path = None if out is None else expanded(out)
    if path is not None and path.exists():
        raise InputError(f"{path} exists. Give --out a new file.")
    chosen, _ = settings_of(recipe, config, settings, method=method, budget=budget, seed=seed)
    session = open_session(
        honouring(source_of(data, labels, no_labels, masks, group_by, test), chosen), chosen
    )
    result = _described(session)
    if path is not None and path.suffix.lower() == ".csv":
        save_output(path, _image_table(session.dataset))
    elif path is not None:
        save_output(path, json.dumps(result, indent=1, allow_nan=False) + "\n")
    return result


def _described(session: Session) -> dict[str, Any]:
    dataset, space = session.dataset, session.space()
    pixels, groups = dataset.development.pixels, _groups(dataset)
    return {
        "name": dataset.name,
        "images": len(dataset.development) + len(dataset.test),
        "channels": dataset.channels,
        "grey": dataset.grey,
        "native_size": list(dataset.native_size),
        "cached_size": list(pixels.shape[2:]),
        "view_size": list(session.size),
        "dtype": str(dataset.development.images(np.arange(1)).dtype),
        "scale": list(dataset.scale),
        "mean": list(dataset.overall_mean),
        "task": dataset.task,
        "class_counts": dict(dataset.class_counts),
        "groups": len(set().union(*groups.values())),
        "grouped_by": dataset.grouping and dataset.grouping.origin,
        "splits": {name: _split(dataset, samples, groups[name]) for name, samples in session.splits.items()},
        "duplicates": dataset.duplicates,
        "leakage": {
            "groups": list(dataset.leakage.groups),
            "images": dataset.leakage.images,
            "removed": dataset.leakage.removed,
        },
        "dropped_operations": space.dropped,
        "untested_operations": space.untested,
        "files": {role: sum(file.role == role for file in dataset.files) for role in get_args(Role)},
        "passed_over": _passed_over(dataset),
        "skipped": [{"path": skipped.path, "reason": skipped.reason} for skipped in dataset.skipped],
        "warnings": [for_caller(warning) for warning in dataset.warnings],
    }


def _passed_over(dataset: Dataset) -> list[dict[str, Any]]:
    """The files that were not needed, by their role and the reason. Those that are missed are `skipped`."""
    skipped, names = {each.path for each in dataset.skipped}, defaultdict(list)
    for file in dataset.files:
        if file.passed_over and file.name not in skipped:
            names[file.role, file.passed_over].append(file.name)
    return [
        {"role": role, "reason": for_caller(reason), "files": len(paths), "paths": paths[:_MOST_PATHS]}
        for (role, reason), paths in names.items()
    ]


def _groups(dataset: Dataset) -> dict[str, list[str]]:
    """Of each split. Unlike the data set's own names, these keep apart groups that share a picture."""
    kept = (
        [each for each in dataset.placements() if each.group and not each.removed]
        if dataset.group_names
        else []
    )
    return {
        split: list(dict.fromkeys(each.group or "" for each in kept if each.split == split))
        for split in get_args(Split)
    }


def _image_table(dataset: Dataset) -> bytes:
    import pandas as pd

    from augsearch.analysis.tables import as_csv

    table = pd.DataFrame(map(vars, dataset.placements()), dtype=object)
    originals = table.groupby("copy_of")["name"].transform("first")
    return as_csv(table.assign(copy_of=originals.mask(originals == table["name"])).fillna(""))


def _split(dataset: Dataset, samples: Samples, groups: list[str]) -> dict[str, Any]:
    return {
        "images": len(samples),
        "labelled": len(samples.labelled()),
        "groups": groups,
        "class_counts": dict(zip(dataset.class_names, class_counts(samples).tolist(), strict=True)),
    }
