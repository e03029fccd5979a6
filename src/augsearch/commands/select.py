"""`select`: which images to label."""

import math
import os
from collections.abc import Mapping
from typing import Any

from augsearch.commands.arguments import settings_of
from augsearch.console import note, warn
from augsearch.data.discover.in_memory import source_in_cache
from augsearch.data.plan import plan as plan_splits
from augsearch.experiment.selecting.choosing import Selection, check_count, choose
from augsearch.experiment.selecting.encoding import features_of, opened
from augsearch.experiment.selecting.outputs import Outputs
from augsearch.experiment.selecting.reading_back import self_contained_table
from augsearch.experiment.selecting.table import table_in_memory
from augsearch.experiment.sources import Data, PerImage, source_of
from augsearch.paths import PathLike, expanded
from augsearch.report.contact_sheet import contact_sheets
from augsearch.scoring.intervals import FEWEST_GROUPS, detectable_gain
from augsearch.wording import counted


def select(
    data: Data,
    count: int = 200,
    *,
    labels: PathLike | None = None,
    group_by: PerImage | None = None,
    seed: int | None = None,
    recipe: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
) -> dict[str, Any]:
    """Choose the images to label: half are picked to cover the data, and half are drawn at random to test on.

    Args:
        data: The images: a folder, a file, an array, a torch Dataset, or one of "demo", "cifar10" and "svhn".
        count: How many images to label, test images included.
        labels: A table that gives the groups or the splits of data on disk. Its labels are not carried over.
        group_by: What keeps related images, such as those of one patient, in one split: a column of that table,
            a pattern in the paths, "folder" or "none". For data in memory, give a group for each image.
        seed: The seed of the random numbers. Default: 0.
        recipe: A set of settings that comes with augsearch, such as "dda-paper".
        config: A TOML file of settings. They override those of `recipe`.
        settings: Settings by name. `init` names the frozen encoder whose features decide, by default
            "resnet18.a1_in1k". If its weights cannot be downloaded, an untrained network stands in.
        out: A .csv file that receives the table, with a contact sheet beside it. A file that holds labels is
            never replaced. For data on disk, the filled file is what other functions take as `labels`.

    Returns:
        A dict. Its `table` is a DataFrame of each image's `path` and any `frame` (for data in memory, its `index`),
        its `split` and an empty `label`. `train`, `test` and `test_groups` are counts, `encoder` names what
        picked, and `detectable_gain` is in points. `path` and `contact_sheets` are the files that were written.

    Example:
        >>> chosen = augsearch.select("demo", 60, settings={"init": "untrained", "size": 16})
        >>> list(chosen["table"].columns), chosen["train"], chosen["test"]
        (['path', 'frame', 'split', 'label'], 30, 30)
    """
    check_count(count)
    given, _ = settings_of(recipe, config, settings, seed=seed)
    is_on_disk = isinstance(data, str | os.PathLike)
    folder = expanded(data) if is_on_disk and expanded(data).is_dir() else None
    outputs = None if out is None else Outputs(expanded(out), count, folder)
    if outputs:
        outputs.check()
    if is_on_disk:
        source = source_of(data, labels, no_labels=True, group_by=group_by)
    else:
        source = source_in_cache(data, labels, None, group_by, None, no_labels=True)

    session, plan, encoder = opened(source, given, count)
    items = plan_splits(session.source, session.settings).catalog.items
    if any(item.is_labelled for item in items):
        warn("The data already has labels. The filled table replaces them.")
    selection = choose(
        session.dataset,
        items,
        count,
        given.seed,
        lambda samples: features_of(samples, session, plan, encoder),
    )
    chosen = [items[row] for row in selection.rows]
    if is_on_disk:
        table, names = self_contained_table(session, items, selection), [item.image_name for item in chosen]
    else:
        table = table_in_memory(chosen, selection.splits)
        names = [f"index {index}" for index in table["index"]]
    if outputs:
        pixels = session.dataset.development.pixels
        sheets = contact_sheets(pixels, selection.rows, names, selection.splits, outputs.sheet_format)
        outputs.write(table, list(sheets))
    return {
        "table": table,
        "path": outputs and outputs.table,
        "contact_sheets": outputs.sheets if outputs else [],
        "train": len(selection.picked),
        "test": len(selection.tested),
        "test_groups": selection.test_groups,
        "encoder": encoder,
        "detectable_gain": _announced_gain(selection, given.seeds),
    }


def _announced_gain(selection: Selection, seeds: int) -> float | None:
    """None where no gain is detectable, as with one seed."""
    images, groups = len(selection.tested), selection.test_groups
    gain = detectable_gain(images, groups, seeds)
    if not math.isfinite(gain):
        return None
    few = ""
    if (groups or images) < FEWEST_GROUPS:
        units = "groups" if groups else "images"
        few = f", on these images only: it takes {FEWEST_GROUPS} test {units} to speak for others"
    note(
        f"At typical noise, {counted(images, 'test label')} and {seeds} seeds can detect a gain of about "
        f"{gain:.1f} points{few}."
    )
    return gain
