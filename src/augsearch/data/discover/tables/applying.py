"""Giving a catalog's images what its tables say. Labels from tables and from folders add up, split by split."""

from collections.abc import Collection, Sequence

from augsearch.data.catalog import Catalog, Grouping, Item, Label, Tags, natural_order, some
from augsearch.data.dataset import Skipped
from augsearch.data.discover.tables import columns
from augsearch.data.discover.tables.labelling import Reading
from augsearch.data.groups.candidates import column_noun
from augsearch.data.groups.paths import extend_groups, plural
from augsearch.errors import InputError
from augsearch.wording import counted


def apply_tables(catalog: Catalog, readings: Sequence[Reading]) -> None:
    """In the splits that they cover, the tables' labels replace any others. Their groups do so everywhere."""
    catalog.has_table, catalog.table_columns = True, tuple(readings[0].table.columns)
    catalog.used_options.add("target")
    if group_column := next(filter(None, (reading.group_column for reading in readings)), None):
        catalog.grouping = Grouping(f"the column {group_column!r}", plural(column_noun(group_column)))
        for item in catalog.items:
            item.group = None
    if labelling := [reading for reading in readings if reading.labels.task != "none"]:
        _label(catalog, labelling)
    for reading in readings:
        catalog.assign(reading.table.path, "label")
        if reading.labels.task != "none" or catalog.task == "none":
            catalog.warnings += reading.labels.notes
        _list_missing(catalog, reading)
        for item, row, _, split, group, time in reading.facts:
            item.split, item.group = split or item.split, group or item.group
            item.time = time if item.time is None else item.time
            for column, cells in reading.spare.items():
                cell = "" if columns.is_missing(cells[row]) else cells[row]
                catalog.spare_columns.setdefault(column, {})[item.path, item.frame] = cell
    if group_column:
        extend_groups(catalog)


def _part(item: Item) -> object:
    return item.origin or item.split


def names_in(label: Label | None) -> Collection[str]:
    return () if label is None else (label,) if isinstance(label, str) else label.present


def _label(catalog: Catalog, readings: Sequence[Reading]) -> None:
    labels = _agreed(readings)
    covered = {_part(fact.item) for reading in readings for fact in reading.facts}
    # A table without splits is about all images but the test data's, as is one that gives the splits itself.
    gives_splits = any(fact.split for reading in readings for fact in reading.facts)
    others = [
        item
        for item in catalog.items
        if item.label is not None
        and _part(item) not in covered
        and (item.origin or (item.split and not gives_splits))
    ]
    theirs = {name for item in others for name in names_in(item.label)}
    declared = [name for reading in readings for name in reading.labels.class_names]
    ours = {*declared, *(name for label in labels.values() for name in names_in(label))}
    by_key = {class_key(name): name for name in sorted(theirs)}
    spelling = {name: name if name in theirs else by_key.get(class_key(name), name) for name in ours}
    if others and ours and theirs.isdisjoint(spelling.values()):
        if covered.isdisjoint({None, "train"}):
            raise InputError(
                f"{readings[0].table.path} has the classes {some(natural_order(ours), 3)}, and the other splits have "
                f"{some(natural_order(theirs), 3)}. Call them alike, or name another column with --set target=NAME."
            )
        others, theirs = [], set()
    labels = {key: _respelt(label, spelling) for key, label in labels.items()}
    labels |= {id(item): item.label for item in others if item.label is not None}
    is_multilabel = any(isinstance(label, Tags) for label in labels.values())
    for item in catalog.items:
        label = labels.get(id(item))
        item.label = Tags((label,)) if is_multilabel and isinstance(label, str) else label
    every = (*map(spelling.__getitem__, declared), *natural_order({*spelling.values(), *theirs}))
    catalog.task, catalog.classes_are_folders = "multilabel" if is_multilabel else "multiclass", False
    catalog.class_names = tuple(dict.fromkeys(every)) if is_multilabel else ()
    catalog.classes_are_columns = len(readings[0].labels.columns) > 1


def _agreed(readings: Sequence[Reading]) -> dict[int, Label]:
    """By the id of the item."""
    first = readings[0]
    labels: dict[int, Label] = {}
    for reading in readings:
        if set(reading.labels.columns) != set(first.labels.columns) and len(first.labels.columns) > 1:
            raise InputError(
                f"{reading.table.path} has other label columns than {first.table.path}. Give all the same."
            )
        for fact in reading.facts:
            if fact.label is not None and labels.setdefault(id(fact.item), fact.label) != fact.label:
                raise InputError(
                    f"{reading.table.path}, line {reading.table.lines[fact.row]}, disagrees with another table about "
                    f"{fact.item.name}. Give the right one with --labels."
                )
    return labels


def class_key(name: str) -> str:
    """The folder `00014` is the class 14, and `Cat` is `cat`."""
    return name.lstrip("0") if name.isdecimal() else name.casefold()


def _respelt(label: Label, spelling: dict[str, str]) -> Label:
    if isinstance(label, str):
        return spelling[label]
    return Tags.of(map(spelling.__getitem__, label.present), map(spelling.__getitem__, label.unknown))


def _list_missing(catalog: Catalog, reading: Reading) -> None:
    if reading.missing:
        places = some(f"line {line}" for line, _ in reading.missing)
        catalog.warnings.append(
            f"The label table has {counted(len(reading.missing), 'row')} with no file: {places}."
        )
        catalog.left_out += [
            Skipped(cell, f"line {line} of {reading.table.path.name} names it, but it is missing")
            for line, cell in reading.missing
        ]
