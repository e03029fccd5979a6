"""The tables that label a data set: the one that `--labels` names, or those that come with the data."""

import re
from collections.abc import Collection
from pathlib import Path

from augsearch.data.catalog import Catalog, File, split_named
from augsearch.data.discover import parquet
from augsearch.data.discover.tables import columns
from augsearch.data.discover.tables.applying import apply_tables
from augsearch.data.discover.tables.labelling import Reading, interpret, read_table
from augsearch.data.discover.tables.matching import FileFinder, Finders
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
_CONVENTIONAL = ("metadata.csv", "metadata.jsonl", "metadata.parquet", "_classes.csv", "_annotations.csv")
"""As Hugging Face and Roboflow name the table in each split's folder."""
_LABEL_LIST = re.compile(".*(annotation|label)s?.*")
_NO_LABELS = re.compile(".*(submission|predict).*")
_MOST_GUESSES = 12


def read_given_table(catalog: Catalog, path: Path, group_by: str | None, settings: DataSettings) -> None:
    if path.is_dir():
        raise InputError(
            f"--labels {path} is a folder without annotations that are named after the images, as those of YOLO and "
            "Pascal VOC are. Give such a folder, a COCO file or a table."
        )
    finders = Finders(catalog)
    place = (path.parent.resolve() / path.name).as_posix()
    table = read_table(Path(place) if place in catalog.files else path, finders.everywhere)
    known = _folder_classes(catalog)
    try:
        reading = interpret(catalog, table, finders.everywhere, group_by, settings, known)
    except InputError:
        # Its names may recur in other splits.
        nearest = next(finders.nearest(catalog.files.get(place, File(path.name, place))))
        if nearest is finders.everywhere:
            raise
        reading = interpret(catalog, table, nearest, group_by, settings, known)
    apply_tables(catalog, [reading])


def read_own_tables(catalog: Catalog, source: Source, settings: DataSettings) -> None:
    """Those whose place or name says that they belong to the images. Any other needs `--labels`."""
    if "labels" in catalog.used_options:
        return
    finders, known = Finders(catalog), _folder_classes(catalog)
    conventional = [
        file for file in catalog.unclaimed(*_CONVENTIONAL) if Path(file.name).name in _CONVENTIONAL
    ]
    if source.labels:
        given = (source.labels.parent.resolve() / source.labels.name).as_posix()
        # The table of one split brings those of the others.
        if source.labels.name in _CONVENTIONAL and (given in catalog.files or source.data == source.test):
            files = [file for file in conventional if Path(file.name).name == source.labels.name]
            if readings := [_read(catalog, file, finders, source, settings, known) for file in files]:
                apply_tables(catalog, readings)
                catalog.used_options.add("labels")
        return
    if shards := [
        file for file in catalog.files.values() if file.role == "label" and file.name.endswith(".parquet")
    ]:
        _read_shards(catalog, shards, finders, source, settings)
    elif catalog.task in ("none", "multiclass") and settings.folders != "classes":
        _read_found(catalog, conventional or _guessed(catalog), finders, source, settings)


def _folder_classes(catalog: Catalog) -> set[str]:
    return {item.label for item in catalog.items if isinstance(item.label, str)}


def _read(
    catalog: Catalog,
    file: File,
    finders: Finders,
    source: Source,
    settings: DataSettings,
    known: Collection[str],
) -> Reading:
    nearest = next(finders.nearest(file))
    table = read_table(Path(file.path), nearest)
    names = max(
        table.columns.values(), key=lambda cells: sum(map(nearest.names_a_file, cells[:20])), default=[]
    )
    is_in_a_split = Path(file.name).name in _CONVENTIONAL and any(map(nearest.names_a_file, names))
    finder = nearest if is_in_a_split else finders.for_file(file, names)
    return interpret(catalog, table, finder, source.group_by, settings, known)


def _read_shards(
    catalog: Catalog, shards: list[File], finders: Finders, source: Source, settings: DataSettings
) -> None:
    readings = []
    for file in shards:
        if not (items := finders.below(file.name)):
            continue
        table, finder = parquet.read_table(Path(file.path)), FileFinder(items, f"{file.name}/")
        if not settings.target and (source.no_labels or catalog.task == "segmentation"):
            # Columns that could each be the labels are then no reason to refuse.
            try:
                reading = interpret(catalog, table, finder, source.group_by, settings)
            except InputError:
                kept = {parquet.FILE_COLUMN, table.find(source.group_by or ""), *columns.group_columns(table)}
                table.columns.update({name: [""] * len(table.lines) for name in table.columns.keys() - kept})
                reading = interpret(catalog, table, finder, source.group_by, settings)
            if catalog.task == "segmentation":
                reading = reading._replace(labels=columns.TableLabels("none", (), []))
        else:
            reading = interpret(catalog, table, finder, source.group_by, settings)
        readings.append(reading)
        for item in items:
            item.split = item.split or split_named(file.name)
    catalog.has_made_up_names = not parquet.has_own_names(Path(shards[0].path))
    apply_tables(catalog, readings)


def _guessed(catalog: Catalog) -> list[File]:
    """Tables that are named after a split or lie in one's folder; or the only table in an archive."""
    lists = [
        file for file in catalog.unclaimed(".txt") if _LABEL_LIST.fullmatch(Path(file.name).stem.lower())
    ]
    tables = [
        file
        for file in catalog.unclaimed(*_SUFFIXES)
        if not _NO_LABELS.fullmatch(Path(file.name).stem.lower())
    ]
    of_splits = [
        file
        for file in (*tables, *lists)
        if split_named(Path(file.name).name) or (file in tables and split_named(Path(file.name).parent.name))
    ]
    if of_splits:
        return of_splits if len(of_splits) <= _MOST_GUESSES else []
    return tables if catalog.is_archive and len(tables) == 1 else []


def _read_found(
    catalog: Catalog, files: list[File], finders: Finders, source: Source, settings: DataSettings
) -> None:
    """A table that nobody asked for must not stop a command that could go on without it."""
    if not files:
        return
    known, is_conventional = _folder_classes(catalog), Path(files[0].name).name in _CONVENTIONAL
    readings, failed = [], False
    for file in files:
        try:
            reading = _read(catalog, file, finders, source, settings, known)
        except InputError as error:
            if settings.target or (is_conventional and not known and not source.no_labels):
                raise
            catalog.assign(
                file.path, "sidecar", f"is not read for labels: {error.args[0].replace(file.path, 'it')}"
            )
            failed = True
            continue
        readings.append((file, reading))
    useful = [
        (file, reading)
        for file, reading in readings
        if settings.target or _adds_to_folders(reading, is_conventional)
    ]
    if _disagree([reading for _, reading in useful]):
        for file, _ in useful:
            catalog.assign(file.path, "sidecar", "is not read for labels: it disagrees with another table")
        useful, failed = [], True
    if failed:
        catalog.warnings.append(
            "A table among the data is not read, and `inspect` says why. Give it with --labels."
        )
    if useful:
        apply_tables(catalog, [reading for _, reading in useful])
        _split_by_names(useful)


def _adds_to_folders(reading: Reading, is_conventional: bool) -> bool:
    """Class folders keep their labels, unless a table that belongs there shows that they are no classes."""
    pairs = {(fact.item.label, fact.label) for fact in reading.facts}
    if all(folder is None for folder, _ in pairs):
        return True
    is_named = len(reading.labels.columns) > 1 or any(map(columns.is_label_name, reading.labels.columns))
    return is_conventional and is_named and len(pairs) > len({folder for folder, _ in pairs})


def _disagree(readings: list[Reading]) -> bool:
    """Tables that were only guessed to belong together may be about different things."""
    labels: dict[int, object] = {}
    facts = (fact for reading in readings for fact in reading.facts if fact.label is not None)
    return any(labels.setdefault(id(fact.item), fact.label) != fact.label for fact in facts)


def _split_by_names(readings: list[tuple[File, Reading]]) -> None:
    """`train.csv` and `test.csv` divide a flat folder. A lone `train.csv` may hold everything."""
    splits = [split_named(Path(file.name).name) for file, _ in readings]
    if len(set(splits) - {None}) > 1:
        order = [None, "train", "validation", "test"]
        for split, (_, reading) in sorted(
            zip(splits, readings, strict=True), key=lambda pair: order.index(pair[0])
        ):
            for fact in reading.facts:
                fact.item.split = fact.split or max((fact.item.split, split), key=order.index)
