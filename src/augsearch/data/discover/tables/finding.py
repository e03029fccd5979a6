"""The tables that label a data set: the one that `--labels` names, or those that come with the data."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from augsearch.data.catalog import Catalog, File, split_named
from augsearch.data.decode.arrays import SPLIT_ORDER
from augsearch.data.discover import parquet
from augsearch.data.discover.tables import columns
from augsearch.data.discover.tables.applying import apply_tables, class_key, names_in
from augsearch.data.discover.tables.cells import Table, pooled
from augsearch.data.discover.tables.labelling import Reading, interpret, read_table
from augsearch.data.discover.tables.matching import FileFinder, Finders
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
_CONVENTIONAL = (
    "metadata.csv",
    "metadata.jsonl",
    "metadata.parquet",
    "_classes.csv",
    "_annotations.csv",
    "_annotations.createml.json",
)
"""As Hugging Face and Roboflow name the table in each split's folder."""
LABEL_LIST = re.compile("annotation|label", re.IGNORECASE)
_NO_LABELS = re.compile("submission|predict", re.IGNORECASE)
_MOST_GUESSES = 12
_CAPTION_SHARE = 0.9
"""Of the rows. A column with more different values than this describes each image, and names no classes."""
NOT_READ = "A table among the data is not read, and `inspect` says why. To use it, give it with --labels."


def read_given_table(catalog: Catalog, path: Path, group_by: str | None, settings: DataSettings) -> None:
    if path.is_dir():
        raise InputError(
            f"--labels {path} is a folder without annotations that are named after the images, as those of YOLO and "
            "Pascal VOC are. Give such a folder, a COCO file or a table."
        )
    finders, known = Finders(catalog), _folder_classes(catalog)
    table = read_table(path, finders.everywhere)
    try:
        reading = interpret(catalog, table, finders.everywhere, group_by, settings, known)
    except InputError:
        # Its names may recur in other splits.
        nearest = next(finders.nearest(catalog.files.get(catalog.place_of(path), File(path.name, ""))))
        if nearest is finders.everywhere:
            raise
        reading = interpret(catalog, table, nearest, group_by, settings, known)
    apply_tables(catalog, [reading])


def read_own_tables(catalog: Catalog, source: Source, settings: DataSettings) -> None:
    """Those whose place or name says that they belong to the images. Any other needs `--labels`."""
    conventional = _conventional(catalog)
    shards = [
        file for file in catalog.files.values() if file.role == "label" and file.name.endswith(".parquet")
    ]
    if "labels" in catalog.used_options:
        return
    if source.labels:
        # The table of one split brings those of the others.
        alike = [file for file in conventional if _name(file) == source.labels.name]
        if alike and (catalog.place_of(source.labels) in catalog.files or source.data == source.test):
            apply_tables(
                catalog, [reading for _, reading in _read(catalog, alike, source, settings, must=True)]
            )
            catalog.used_options.add("labels")
    elif shards:
        _read_shards(catalog, shards, source, settings)
    elif catalog.task in ("none", "multiclass") and settings.folders != "classes":
        must = bool(settings.target or (conventional and catalog.task == "none" and not source.no_labels))
        found = _read(catalog, own_tables(catalog), source, settings, must=must)
        if not settings.target:
            known = _folder_classes(catalog)
            found = [(file, _unlabelled(each) if _are_captions(each) else each) for file, each in found]
            found = [
                (file, each) for file, each in found if _adds_to_folders(each, known, bool(conventional))
            ]
        if not must and _disagree([reading for _, reading in found]):
            for file, _ in found:
                _pass_over(catalog, file, "it disagrees with another table")
        elif found:
            apply_tables(catalog, [reading for _, reading in found])
            split_by_names(found)


def own_tables(catalog: Catalog) -> list[File]:
    return _conventional(catalog) or _guessed(catalog)


def _conventional(catalog: Catalog) -> list[File]:
    return [file for file in catalog.unclaimed(*_CONVENTIONAL) if _name(file) in _CONVENTIONAL]


def _name(file: File) -> str:
    return file.name.rpartition("/")[2]


def _folder_classes(catalog: Catalog) -> set[str]:
    return {item.label for item in catalog.items if isinstance(item.label, str)}


def _guessed(catalog: Catalog) -> list[File]:
    """Tables that are named after a split or lie in one's folder; or the only table in an archive."""
    tables = [file for file in catalog.unclaimed(*SUFFIXES) if not _NO_LABELS.search(_name(file))]
    lists = [file for file in catalog.unclaimed(".txt") if LABEL_LIST.search(_name(file))]
    of_splits = [
        file for file in tables if split_named(_name(file)) or split_named(Path(file.name).parent.name)
    ]
    if of_splits := of_splits + [file for file in lists if split_named(_name(file))]:
        return of_splits if len(of_splits) <= _MOST_GUESSES else []
    return tables if catalog.is_archive and len(tables) == 1 else []


def _pass_over(catalog: Catalog, file: File, reason: str) -> None:
    catalog.assign(file.path, "sidecar", f"is not read for labels: {reason.replace(file.path, 'it')}")
    catalog.warnings.append(NOT_READ)


def _read(
    catalog: Catalog, files: list[File], source: Source, settings: DataSettings, *, must: bool
) -> list[tuple[File, Reading]]:
    """Unless they `must` be read, a table that nobody asked for stops no command that can go on without it."""

    @contextmanager
    def trying(file: File) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if must:
                raise
            _pass_over(catalog, file, error.args[0])

    finders, known = Finders(catalog), _folder_classes(catalog)
    tables: list[tuple[File, Table, FileFinder]] = []
    for file in files:
        with trying(file):
            tables.append((file, *with_finder(file, finders)))
    found = []
    for (file, _, finder), table in zip(tables, pooled([table for _, table, _ in tables]), strict=True):
        with trying(file):
            found.append((file, interpret(catalog, table, finder, source.group_by, settings, known)))
    # A competition's test.csv has the columns of train.csv, but for the labels.
    of_train = next(
        (reading.labels.columns for file, reading in found if split_named(file.name) == "train"), ()
    )
    return [
        (file, reading if _has_labels(reading, of_train) else _unlabelled(reading)) for file, reading in found
    ]


def with_finder(file: File, finders: Finders) -> tuple[Table, FileFinder]:
    nearest = next(finders.nearest(file))
    table = read_table(Path(file.path), nearest)
    hits = {
        column: sum(map(nearest.names_a_file, set(cells[:20]))) for column, cells in table.columns.items()
    }
    if _name(file) in _CONVENTIONAL and any(hits.values()):
        return table, nearest
    return table, finders.for_file(file, table.columns[max(hits, key=hits.__getitem__)] if hits else [])


def _has_labels(reading: Reading, of_train: Collection[str]) -> bool:
    own = reading.labels.columns
    return not of_train or not set(of_train).isdisjoint(own) or any(map(columns.is_label_name, own))


def _unlabelled(reading: Reading) -> Reading:
    facts = [fact._replace(label=None) for fact in reading.facts]
    return reading._replace(labels=columns.TableLabels("none", (), []), facts=facts)


def _read_shards(catalog: Catalog, shards: list[File], source: Source, settings: DataSettings) -> None:
    finders, readings = Finders(catalog), []
    shards = [file for file in shards if finders.below(file.name)]
    for file, table in zip(
        shards, pooled([parquet.read_table(Path(file.path)) for file in shards]), strict=True
    ):
        finder = FileFinder(finders.below(file.name), f"{file.name}/")
        needs_labels = bool(settings.target) or not (source.no_labels or catalog.task == "segmentation")
        try:
            reading = interpret(catalog, table, finder, source.group_by, settings)
        except InputError:
            if needs_labels:
                raise
            kept = {parquet.FILE_COLUMN, table.find(source.group_by or ""), *columns.group_columns(table)}
            table = replace(
                table, columns={name: cells for name, cells in table.columns.items() if name in kept}
            )
            reading = interpret(catalog, table, finder, source.group_by, settings)
        readings.append(
            _unlabelled(reading)
            if (catalog.task == "segmentation" or _are_captions(reading)) and not settings.target
            else reading
        )
        for item in finder.items:
            item.split = item.split or split_named(file.name)
    if unread := parquet.unread_pictures(Path(shards[0].path)):
        catalog.warnings.append(
            f"The pictures in the column {unread[0]!r} are not read. If they are the masks, name the column `mask`."
        )
    catalog.has_made_up_names = not parquet.has_own_names(Path(shards[0].path))
    apply_tables(catalog, readings)


def _are_captions(reading: Reading) -> bool:
    names = [fact.label for fact in reading.facts if isinstance(fact.label, str)]
    is_named = any(
        columns.is_label_name(each) or each in reading.table.declared for each in reading.labels.columns
    )
    return (
        not is_named
        and len(set(names)) > max(2, _CAPTION_SHARE * len(names))
        and not all(map(str.isdecimal, names))
    )


def _adds_to_folders(reading: Reading, known: Collection[str], is_conventional: bool) -> bool:
    """Class folders keep their labels, unless a table that belongs there shows that they are no classes."""
    pairs = {(fact.item.label, fact.label) for fact in reading.facts}
    if all(folder is None for folder, _ in pairs):
        names = {class_key(name) for _, label in pairs for name in names_in(label)}
        return not (known and names) or not names.isdisjoint(map(class_key, known))
    is_named = len(reading.labels.columns) > 1 or any(map(columns.is_label_name, reading.labels.columns))
    return is_conventional and is_named and len(pairs) > len({folder for folder, _ in pairs})


def _disagree(readings: list[Reading]) -> bool:
    """Tables that were only guessed to belong together may be about different things."""
    labels: dict[int, object] = {}
    facts = (fact for reading in readings for fact in reading.facts if fact.label is not None)
    return any(labels.setdefault(id(fact.item), fact.label) != fact.label for fact in facts)


def split_by_names(readings: list[tuple[File, Reading]]) -> None:
    """`train.csv` and `test.csv` divide a flat folder. A lone `train.csv` may hold everything."""
    splits = [split_named(_name(file)) for file, _ in readings]
    if len(set(splits) - {None}) > 1:
        for split, (_, reading) in zip(splits, readings, strict=True):
            for fact in reading.facts:
                fact.item.split = fact.split or max((fact.item.split, split), key=SPLIT_ORDER.index)
