"""What a run read, and how it was set up."""

import json
from collections.abc import Iterable

from augsearch.analysis.history import History
from augsearch.console import duration
from augsearch.data.dataset import Dataset
from augsearch.report.blocks import Block, Caution, Section, Table
from augsearch.wording import counted

_MOST_CLASSES = 30
_KEY_SETTINGS = ("method", "encoder", "size", "steps", "batch_size", "seed", "device")
_DURATIONS = ("budget", "checkpoint_every", "hang_timeout")
_TASKS = {
    "multiclass": "one class for each image",
    "multilabel": "any number of classes for each image",
    "segmentation": "one class for each pixel",
}


def data_section(history: History, dataset: Dataset | None) -> Section:
    data = history.record.data
    names = ", ".join(data.class_names[:_MOST_CLASSES])
    if len(data.class_names) > _MOST_CLASSES:
        names += f" and {len(data.class_names) - _MOST_CLASSES:,} more"
    labels = f"Labels give {_TASKS.get(data.task, data.task)}{f': {names}' if names else ''}."
    # A pretraining keeps no names of classes, even if it trains on them.
    if not (names or history.is_supervised):
        labels = "No labels were used."
    blocks: list[Block] = [
        f"The images have {counted(data.channels, 'channel')}, with stored values from "
        f"{data.scale[0]:g} to {data.scale[1]:g} read as 0 to 1. {labels}"
    ]
    heads = ["Split", "Images", data.group_noun.capitalize()] if data.groups else ["Split", "Images"]
    rows = [
        [name, f"{count:,}", f"{data.groups.get(name, 0):,}"][: len(heads)]
        for name, count in data.images.items()
    ]
    uses = "Training uses the labelled images of" if history.is_supervised else "Pretraining uses"
    caption = (
        f"{uses} the train and validation splits, and never the test split. The data's fingerprint is "
        f"{data.fingerprint}."
    )
    if history.result.folds > 1:
        caption += (
            " The saved policy and weights come from this split. For the scores, each other fold was the test "
            "once."
        )
    blocks += [Table(heads, rows, caption=caption), *map(Caution, data.warnings)]
    if dataset is not None and dataset.skipped:
        blocks.append(
            Caution(f"Skipped {counted(len(dataset.skipped), 'file')}; augsearch inspect lists them.")
        )
    return Section("data", "Data", blocks)


def settings_section(history: History) -> Section:
    record, result = history.record, history.result
    values = history.settings | {"method": result.method}

    def rows(keys: Iterable[str]) -> list[list[str]]:
        return [[key, _as_typed(key, values[key])] for key in keys if values.get(key) is not None]

    versions = ", ".join(f"{name} {version}" for name, version in record.versions.items())
    heads = ["Setting", "Value"]
    return Section(
        "settings",
        "Settings",
        [
            f"The run took {duration(result.seconds)} for {counted(result.trials, 'trial')}, with {versions}. "
            "The run's folder holds each chart as SVG in figures/, and the numbers as CSV in tables/.",
            Table(
                heads,
                rows(dict.fromkeys((*_KEY_SETTINGS, *record.given))),
                caption="These are the main settings, and all that you gave.",
            ),
            Table(heads, rows(sorted(values)), "Every setting that has a value", folded=True),
        ],
    )


def _as_typed(key: str, value: object) -> str:
    if key in _DURATIONS and isinstance(value, int | float):
        return (
            duration(value) if value == round(value) and (value < 3600 or value % 60 == 0) else f"{value:g}s"
        )
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
