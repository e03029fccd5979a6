"""Videos with a table of frames for each, as Cholec80 has `video01-tool.txt` and `video01-phase.txt`."""

import re
from collections.abc import Sequence
from pathlib import Path

from augsearch.data.catalog import Catalog, Item, some
from augsearch.data.discover.files import list_files
from augsearch.data.discover.tables import columns
from augsearch.data.discover.tables.cells import Table, as_table, read_rows
from augsearch.data.discover.tables.frames import frames_for_rows
from augsearch.data.discover.tables.labelling import disagreement
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

_SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx")
_PUBLISHED_KINDS = ("tool", "phase")
"""Read without `--labels`, and in this order of preference."""


def apply(catalog: Catalog, source: Source, settings: DataSettings) -> bool:
    videos: dict[str, list[Item]] = {}
    for item in catalog.items:
        if item.frame is not None and item.time is not None:
            videos.setdefault(item.name, []).append(item)
    kinds = _tables_by_kind(catalog, source, list(videos)) if videos else {}
    if not kinds:
        if videos and source.labels and source.labels.is_dir():
            raise InputError(
                f"--labels {source.labels} is a folder with no table named after a video, such as "
                "video01-tool.txt for video01.mp4. Give one table, or the folder of videos as the data."
            )
        return False
    kind, settings = _choose(kinds, settings, catalog)
    for number, (video, path) in enumerate(kinds[kind].items()):
        table = _read(path)
        labels = columns.read_labels(table, set(), settings)
        if number and (labels.task, set(labels.class_names)) != (catalog.task, set(catalog.class_names)):
            raise InputError(
                f"{path} has other columns than {some(kinds[kind].values(), 1)}. Give all the same."
            )
        if not number:
            catalog.task, catalog.class_names = labels.task, labels.class_names
        _label(catalog, videos[video], table, labels)
        catalog.assign(path, "label")
    catalog.classes_are_columns = True
    catalog.has_table = True
    return True


def _tables_by_kind(catalog: Catalog, source: Source, videos: Sequence[str]) -> dict[str, dict[str, Path]]:
    """For each kind of annotation, each video's table."""
    if source.labels is None:
        paths = [Path(file.path) for file in catalog.files.values() if file.role == "sidecar"]
    elif source.labels.is_dir():
        paths = [Path(file.path) for file in list_files(source.labels)[0] if file.role != "litter"]
    else:
        paths = [source.labels]
    stems = {Path(video).stem.casefold(): video for video in videos}
    kinds: dict[str, dict[str, Path]] = {}
    for path in paths:
        if path.suffix.lower() in _SUFFIXES:
            match = re.fullmatch(r"(.+)[-_. ]([a-z]+?)s?", path.stem.casefold())
            stem, kind = (match[1], match[2]) if match and match[1] in stems else (path.stem.casefold(), "")
            if stem in stems and (source.labels or kind in _PUBLISHED_KINDS):
                kinds.setdefault(kind, {})[stems[stem]] = path
    if kinds and len(stems) < len(videos):
        raise InputError("Two videos share a name, so a table named after one fits both. Rename one of them.")
    if not kinds and paths == [source.labels] and paths[0].suffix.lower() in _SUFFIXES and len(videos) == 1:
        assert source.labels is not None
        header = _header(read_rows(source.labels))
        if header is not None and not columns.group_columns(_read(source.labels)):
            return {"": {videos[0]: source.labels}}
    return kinds


def _choose(
    kinds: dict[str, dict[str, Path]], settings: DataSettings, catalog: Catalog
) -> tuple[str, DataSettings]:
    """`target` may name a kind, or columns of one."""
    ordered = [kind for kind in _PUBLISHED_KINDS if kind in kinds] or list(kinds)
    if settings.target:
        asked = settings.target[0].casefold().removesuffix("s")
        if asked in kinds:
            return asked, settings.model_copy(update={"target": ()})
        having = (
            kind
            for kind, tables in kinds.items()
            if _read(next(iter(tables.values()))).find(settings.target[0])
        )
        return next(having, ordered[0]), settings
    if len(ordered) > 1:
        catalog.warnings.append(
            f"The labels are the {ordered[0]} annotations. For the others, use --set target={ordered[1]}."
        )
    return ordered[0], settings


def _header(rows: Sequence[tuple[int, list[str]]]) -> int | None:
    return next((n for n, (_, cells) in enumerate(rows[:30]) if any(map(columns.is_frame_name, cells))), None)


def _read(path: Path) -> Table:
    rows = read_rows(path)
    top = _header(rows)
    if top is None:
        raise InputError(f"{path} has no column named Frame. Its first row is: {some(rows[0][1])}.")
    return as_table(path, rows[top][1], rows[top + 1 :])


def _label(catalog: Catalog, items: list[Item], table: Table, labels: columns.TableLabels) -> None:
    first_rows: dict[int, int] = {}
    for row, item in frames_for_rows(catalog, items, table, range(len(table.lines))):
        earlier, label = first_rows.setdefault(id(item), row), labels.values[row]
        if labels.values[earlier] != label:
            raise disagreement(table, earlier, row, f"frame {item.frame}")
        item.label = label
