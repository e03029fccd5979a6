"""The shortest table that, as `--labels` and with no other option, splits the data as it was meant."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from augsearch.console import note
from augsearch.data.catalog import Item
from augsearch.data.plan import plan
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.experiment.selecting.choosing import Selection, is_one_recording
from augsearch.experiment.selecting.table import NO_LABEL_NEEDED, as_file, table_of, whole_table
from augsearch.experiment.session import Session
from augsearch.settings.data import DataSettings
from augsearch.wording import counted

_WHAT_IS_READ = ("fps", "stacks", "sample", "split_seed", "max_unreadable")


def self_contained_table(session: Session, items: Sequence[Item], selection: Selection) -> pd.DataFrame:
    """It lists the chosen images alone, unless the others need their rows to keep their groups and splits.

    They do where an option or another table gave the groups, and in a single recording, whose unlisted frames
    would all follow their group into the test split.
    """
    chosen = [items[row] for row in selection.rows]
    table = table_of(chosen, selection.splits)
    is_plain = items[0].group is None and session.settings.leaks == "remove"
    if is_plain or (not is_one_recording(items) and _reads_back(session, items, table)):
        return table

    every = plan(session.source, session.settings.updated({"sample": None})).catalog.items
    by_name = {item.image_name: item for item in every}
    chosen = [by_name.pop(item.image_name, item) for item in chosen]
    others = list(by_name.values())
    if is_one_recording(items):
        are_tested = [item.split == "test" for item in others]
    else:
        pairs = zip(chosen, selection.splits, strict=True)
        groups = {item.group for item, split in pairs if split == "test" and item.group}
        are_tested = [item.group in groups for item in others]
    if others:
        note(
            f"Below the images to label, the table lists {counted(len(others), 'other')} with the note "
            f"'{NO_LABEL_NEEDED}'. Keep those rows: they hold groups and splits that the data alone does not give."
        )
    splits = [*selection.splits, *("test" if is_tested else "train" for is_tested in are_tested)]
    return whole_table([*chosen, *others], splits, len(chosen))


def _reads_back(session: Session, items: Sequence[Item], table: pd.DataFrame) -> bool:
    """Whether no group falls apart, and no image is lost to pretraining that gives no test image away."""
    settings = DataSettings(**{key: getattr(session.settings, key) for key in _WHAT_IS_READ})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "filled.csv")
        path.write_bytes(as_file(table.assign(label=["ab"[row % 2] for row in range(len(table))])))
        try:
            catalog = plan(Source(session.source.data, path), settings).catalog
        except InputError:
            return False
    removed = [item for item, _ in catalog.removed]
    read = {item.image_name: item for item in (*catalog.items, *removed)}
    pairs = {
        (item.group, again.group or again.lone_group)
        for item in items
        if item.group and (again := read.get(item.image_name))
    }
    lost = {item.image_name for item in (*catalog.inside("test"), *removed)}
    return len(pairs) == len({group for group, _ in pairs}) and not any(
        item.image_name in lost for item in items if item.split != "test"
    )
