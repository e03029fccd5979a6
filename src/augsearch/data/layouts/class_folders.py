"""One folder for each class, with or without `train`, `val` and `test` above them."""

from augsearch.data.catalog import Catalog, natural_order, some, split_named
from augsearch.data.groups import recording_folders
from augsearch.data.layout import Layout
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

_NO_CLASS = {
    "unlabeled", "unlabelled", "images", "image", "imgs", "img", "frames", "videos", "jpegimages", "data", "dicom",
}  # fmt: skip


def apply(catalog: Catalog, source: Source, settings: DataSettings) -> bool:
    if source.labels or catalog.task != "none" or settings.folders in ("groups", "none"):
        return False
    splits = {item.name.rpartition("/")[0]: item.split for item in catalog.items}
    recordings = {} if settings.folders == "classes" else recording_folders(catalog)
    paths = {}
    for folder, split in splits.items():
        parts = folder.split("/") if folder else []
        if split:
            at = next((depth for depth, part in enumerate(parts) if split_named(part) == split), None)
            parts = parts if at is None else parts[:at] + parts[at + 1 :]
        if recordings:
            if folder not in recordings:
                continue
            parts = parts[: parts.index(recordings[folder].rpartition("/")[2])]
        paths[folder] = [part for part in parts if part.casefold() not in _NO_CLASS]
    depth = _class_depth(
        [parts for folder, parts in paths.items() if splits[folder] != "test"] or [*paths.values()]
    )
    if depth is None or (
        source.group_by == "folder" and all(len(p) <= depth + 1 for p in paths.values()) and not recordings
    ):
        if settings.folders == "classes":
            raise InputError(
                f"folders=classes needs two subfolders or more. Found: {some(natural_order(splits))}."
            )
        return False
    for item in catalog.items:
        parts = paths.get(item.name.rpartition("/")[0], [])
        item.label = parts[depth] if depth < len(parts) else None
    catalog.task = "multiclass"
    return True


def _class_depth(paths: list[list[str]]) -> int | None:
    """The first level at which the folders differ."""
    for depth in range(max(map(len, paths), default=0)):
        if len({parts[depth] for parts in paths if depth < len(parts)}) > 1:
            return depth
    return None


LAYOUT = Layout(apply, rank=2)
