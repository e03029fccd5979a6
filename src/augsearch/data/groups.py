"""Groups and times that paths give: the video or patient that an image belongs to, and when it was taken."""

import re
from collections.abc import Callable

from augsearch.data.catalog import Catalog, Item, some
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

FRAMES_PER_SECOND = 25
"""Turns frame numbers into seconds, where nothing gives the rate."""

_RECORDING_WORDS = (
    "v|vid|video|clip|movie|rec|recording|seq|sequence|scene|take|cam|camera|op|operation|surgery|procedure|"
    "case|p|pt|pat|patient|sub|subj|subject|participant|session|study|series|scan|exam|slide"
)
_RECORDING = re.compile(rf"(?:{_RECORDING_WORDS})[-_ ]?[0-9]+(?:[-_ .].*)?|[0-9]+(?:\.[0-9]+){{4,}}", re.I)
_VIDEO_FILE = re.compile(r".+[._](?:mp4|avi|mov|mkv)", re.I)
_LAST_NUMBER = re.compile(r"([0-9]{1,9})[^0-9]*$")


def folder_of(item: Item) -> str:
    return item.name.rpartition("/")[0]


def recording_folders(catalog: Catalog) -> dict[str, str]:
    """For each folder at or below one named like a video or a patient, that one; if most images lie so."""
    found = {}
    for folder in {folder_of(item) for item in catalog.items}:
        parts = folder.split("/")
        for depth, part in enumerate(parts):
            if _RECORDING.fullmatch(part) or _VIDEO_FILE.fullmatch(part):
                found[folder] = "/".join(parts[: depth + 1])
                break
    most = found and 2 * sum(folder_of(item) in found for item in catalog.items) > len(catalog.items)
    return found if most else {}


def assign_groups(catalog: Catalog, group_by: str | None, settings: DataSettings, columns: str = "") -> None:
    """By what the user asked for, or else by folders that are named like recordings."""
    if group_by == "folder" or (group_by is None and settings.folders == "groups"):
        group_of: Callable[[Item], str | None] = folder_of
    elif group_by is not None:
        group_of = _asked_for(catalog, group_by)
    elif settings.folders == "auto" and (recordings := recording_folders(catalog)):
        names = _short_names(recordings)
        group_of = lambda item: names.get(folder_of(item), item.group)  # noqa: E731
    else:
        return
    groups = [group_of(item) or None for item in catalog.items]
    if not any(groups):
        raise InputError(
            f"--group-by {group_by or 'folder'} finds no group in paths such as "
            f"{some((item.name for item in catalog.items), 2)}. Give a column of the label table{columns}, "
            "`folder`, or a regular expression such as '(patient[0-9]+)'."
        )
    for item, group in zip(catalog.items, groups, strict=True):
        item.group = group


def _short_names(recordings: dict[str, str]) -> dict[str, str]:
    """Without their parents, so that `train/video01` and `test/video01` are seen to be one video."""
    return {folder: recording.rpartition("/")[2] for folder, recording in recordings.items()}


def _asked_for(catalog: Catalog, group_by: str) -> Callable[[Item], str | None]:
    if not re.fullmatch(r"\w+", group_by):
        try:
            pattern = re.compile(group_by)
        except re.error as error:
            raise InputError(
                f"--group-by {group_by} is neither a column nor a regular expression ({error})."
            ) from None
        return lambda item: _matched(pattern, item.name)
    word = re.sub("_?id$", "", group_by.lower()) or group_by
    numbered = re.compile(rf"(?<![a-z]){word}[-_ ]?[0-9]+", re.I)
    if any(numbered.search(item.name) for item in catalog.items):
        return lambda item: _matched(numbered, item.name)
    if not re.fullmatch(_RECORDING_WORDS + "|group", word):
        return lambda item: None
    if any(item.group for item in catalog.items):
        return lambda item: item.group
    if names := _short_names(recording_folders(catalog)):
        return lambda item: names.get(folder_of(item))
    prefix = re.compile(rf"(?:^|/)((?:{_RECORDING_WORDS})[-_ ]?[0-9]+)[-_ ][^/]*$", re.I)
    if any(prefix.search(item.name) for item in catalog.items):
        return lambda item: _matched(prefix, item.name)
    return folder_of


def _matched(pattern: re.Pattern[str], name: str) -> str | None:
    match = pattern.search(name)
    return match and ("/".join(part for part in match.groups() if part) or match[0])


def extend_groups(catalog: Catalog) -> None:
    """Where a table's groups turn out to be folder names, the folders give the groups of unlisted images."""
    parents = set()
    for folder, group in {(folder_of(item), item.group) for item in catalog.items if item.group}:
        parts = folder.split("/")
        if group not in parts:
            return
        parents.add(tuple(parts[: parts.index(group)]))
    for item in catalog.items:
        if item.group is None:
            parts = folder_of(item).split("/")
            below = [parts[n] for n in range(len(parts)) if tuple(parts[:n]) in parents]
            item.group = (below[-1] or None) if below else None


def assign_times(catalog: Catalog) -> None:
    """From the last number in each file's name, in groups where no two files share that number."""
    members: dict[str, list[Item]] = {}
    for item in catalog.items:
        if item.group is not None:
            members.setdefault(item.group, []).append(item)
    for items in members.values():
        if len(items) > 1 and all(item.time is None and item.frame is None for item in items):
            matches = [_LAST_NUMBER.search(item.name.rpartition("/")[2].rpartition(".")[0]) for item in items]
            numbers = [int(match[1]) for match in matches if match]
            if len(set(numbers)) == len(items):
                for item, number in zip(items, numbers, strict=True):
                    item.time = number / FRAMES_PER_SECOND
