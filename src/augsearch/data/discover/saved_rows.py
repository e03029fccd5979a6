"""The catalog of data that came from memory, as it lies in the cache. Nothing in it is guessed."""

import json
from pathlib import Path
from typing import NamedTuple

from augsearch.data import cache
from augsearch.data.catalog import Catalog, File, Grouping, Item, Label, MaskFiles, Split, Tags
from augsearch.data.source import Source

ROWS = "augsearch-rows.json"


class Row(NamedTuple):
    image: str
    split: Split | None
    group: str | None
    label: Label | None = None
    mask: str | None = None


class SavedRows(NamedTuple):
    rows: list[Row]
    class_names: list[str]
    """Of a multi-label task."""

    def write(self, folder: Path) -> None:
        (folder / ROWS).write_text(json.dumps(self), "ascii")


def are_given(source: Source) -> bool:
    return source.labels is not None and source.labels.name == ROWS and source.labels.is_file()


def read_catalog(path: Path) -> Catalog:
    rows, class_names = json.loads(path.read_bytes())
    root = path.parent
    catalog = Catalog(root.name, root, [], cache.digest(str(root)), class_names=tuple(class_names))
    catalog.has_made_up_names = True
    catalog.used_options.add("labels")
    for name, split, group, label, mask in rows:
        item = Item(name, f"{root.as_posix()}/{name}", split=split, group=group)
        item.label = Tags(*map(tuple, label)) if isinstance(label, list) else label
        catalog.files[item.path] = File(name, item.path, role="image")
        if mask:
            item.mask = MaskFiles((f"{root.as_posix()}/{mask}",), item.path)
            catalog.files[item.mask.paths[0]] = File(mask, item.mask.paths[0], role="mask")
        if item.is_labelled:
            catalog.task = "segmentation" if mask else "multilabel" if class_names else "multiclass"
        catalog.items.append(item)
    if any(item.group is not None for item in catalog.items):
        catalog.grouping = Grouping("--group-by")
        # Where only one of the data and the test set has groups, the other's images are a group each.
        for item in catalog.items:
            item.group = item.group or item.name
    return catalog
