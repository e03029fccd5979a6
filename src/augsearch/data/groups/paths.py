"""Groups and times that paths give: the video or patient that an image belongs to, and when it was taken."""

import re
from collections.abc import Callable

from augsearch.data.catalog import FRAMES_PER_SECOND, PATIENT, Catalog, Grouping, Item, some
from augsearch.data.groups.candidates import NOUNS, column_noun
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

_CLEAR_WORDS = "video|vid|clip|movie|recording|sequence|surgery|patient|subject|participant"
_RECORDING_WORDS = (
    f"{_CLEAR_WORDS}|v|rec|seq|scene|take|op|operation|procedure|case|p|pt|pat|sub|subj|session|study|series|scan|"
    "exam|slide|run|trial|episode|gopr|mvi|dji"
)
_RECORDING = re.compile(
    rf"(?:{_RECORDING_WORDS})[-_ ]?[0-9]+[a-z]?(?:[-_ .].*)?"
    rf"|.*[-_ ](?:{_CLEAR_WORDS}|case)[-_ ]?[0-9]+.*"
    rf"|(?:{_CLEAR_WORDS}|case)[-_ ][a-z][0-9]*"
    r"|(?:pa|st|se|sdy|srs|ser)[0-9]{4,}"
    r"|.+[._](?:mp4|avi|mov|mkv)"
    r"|[0-9]{4}-?[01][0-9]-?[0-3][0-9](?:[-_ T].*)?"
    r"|[0-9]+(?:\.[0-9]+){4,}",
    re.IGNORECASE,
)
_DOUBTFUL = re.compile("(v|p|pt|op|sub|seq|rec)[-_ ]?[0-9].*", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"([0-9]{1,12})[^0-9]*$")


def folder_of(item: Item) -> str:
    return item.name.rpartition("/")[0]


def recording_folders(catalog: Catalog) -> dict[str, str]:
    """For each folder at or below one named like a video or a patient, that one; if most images lie so."""
    found = {}
    for folder in {folder_of(item) for item in catalog.items}:
        parts = folder.split("/")
        depths = [depth for depth, part in enumerate(parts, 1) if _RECORDING.fullmatch(part)]
        if depths:
            found[folder] = ["/".join(parts[:depth]) for depth in depths]
    # One `v2` or `study1` around all the data is a wrapper, and the recordings lie below it.
    while found and len({chain[0] for chain in found.values()}) == 1:
        wrapper = next(iter(found.values()))[0].rpartition("/")[2]
        if re.match(f"({_CLEAR_WORDS})", wrapper, re.IGNORECASE):
            break
        deeper = {folder: chain[1:] for folder, chain in found.items() if len(chain) > 1}
        wrapped_again = len(deeper) == len(found) > 1
        if len({chain[0] for chain in deeper.values()}) < 2 and not wrapped_again:
            found = found if len(found) == 1 else {}
            break
        found = deeper
    most = found and 2 * sum(folder_of(item) in found for item in catalog.items) > len(catalog.items)
    return {folder: chain[0] for folder, chain in found.items()} if most else {}


def assign_groups(catalog: Catalog, group_by: str | None, settings: DataSettings) -> None:
    """Afterwards every image has a group, or none has."""
    if catalog.grouping is None:
        group_of, grouping = _rule(catalog, group_by, settings)
        groups = [group_of(item) or None for item in catalog.items]
        if not any(groups) and (group_by not in (None, "none") or settings.folders == "groups"):
            columns = f" ({some(catalog.table_columns, 10)})" if catalog.table_columns else ""
            raise InputError(
                f"--group-by {group_by or 'folder'} finds no group in paths such as "
                f"{some((item.name for item in catalog.items), 2)}. Give a column of the label table{columns}, "
                "`folder`, or a regular expression such as '(patient[0-9]+)'."
            )
        for item, group in zip(catalog.items, groups, strict=True):
            item.group = group
        catalog.grouping = grouping if any(groups) else None
        if group_by is None and settings.folders == "auto" and catalog.task == "none":
            _warn_of_doubtful_groups(catalog)
    if any(item.group for item in catalog.items):
        ungrouped = [item for item in catalog.items if item.group is None]
        catalog.leave_out(ungrouped, "the group is unknown, and could be one that is tested on")
    else:
        catalog.grouping = None


def plural(noun: str | None) -> str:
    return {
        None: "groups",
        "mrn": "patients",
        "person": "people",
        "study": "studies",
        "series": "series",
    }.get(noun, f"{noun}s")


def _warn_of_doubtful_groups(catalog: Catalog) -> None:
    """p53 is a protein as well as a patient."""
    folders = sorted(
        {item.group for item in catalog.items if item.group and item.group in folder_of(item).split("/")}
    )
    if len(folders) > 1 and all(map(_DOUBTFUL.fullmatch, folders)):
        catalog.warnings.append(
            "The folders are taken as groups, such as patients. If they are classes, use --set folders=classes."
        )


def _rule(
    catalog: Catalog, group_by: str | None, settings: DataSettings
) -> tuple[Callable[[Item], str | None], Grouping | None]:
    if group_by == "none":
        return lambda item: None, None
    if group_by == "folder" or (group_by is None and settings.folders == "groups"):
        return folder_of, Grouping("the folders")
    if group_by is not None:
        # A pattern may spell out names.
        return _asked_for(catalog, group_by), Grouping("--group-by", plural(column_noun(group_by)))
    own = {item.group for item in catalog.items if item.group}
    patients = {group for group in own if group.startswith(PATIENT)}
    if (
        len(patients) < 2
        and settings.folders == "auto"
        and (names := _short_names(recording_folders(catalog)))
    ):
        nouns = (noun for noun in NOUNS if all(noun in name.lower() for name in names.values()))
        return lambda item: names.get(folder_of(item)), Grouping("the folders", plural(next(nouns, None)))
    if not own or (own == patients and len(own) == 1):
        # Anonymisers often give every file the same ID. The frames of one file still belong together.
        has_frames = bool(own) and any(item.frame for item in catalog.items)
        return lambda item: item.file_group if has_frames else None, Grouping("the files")
    noun = "patients" if patients else "videos" if catalog.lengths else "groups"
    return lambda item: item.group or item.file_group, Grouping("the files", noun)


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
        return lambda item: item.group or item.file_group
    if names := _short_names(recording_folders(catalog)):
        return lambda item: names.get(folder_of(item))
    prefix = re.compile(rf"(?:^|/)((?:{_RECORDING_WORDS})[-_ ]?[0-9]+)[-_ ][^/]*$", re.I)
    if any(prefix.search(item.name) for item in catalog.items):
        return lambda item: _matched(prefix, item.name)
    return (lambda item: None) if catalog.has_table else folder_of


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
    if catalog.has_made_up_names:
        return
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
