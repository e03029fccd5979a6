"""One folder for each class, with or without `train`, `val` and `test` above or below them."""

import re
from collections import Counter
from itertools import chain

from augsearch.data.catalog import UNLABELLED_FOLDERS, Catalog, natural_order, some
from augsearch.data.discover.shards import is_shard
from augsearch.data.discover.split_folders import split_folders, subfolders
from augsearch.data.groups.candidates import NUMBERED_NOUN
from augsearch.data.groups.paths import folder_of, recording_folders
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

_MOST_LONE_CLASSES = 5
"""With more folders than this, and one image in each, the folders name images and not classes."""
_MOST_NUMBERED_CLASSES = 10
"""More numbered folders than this are patients, if the same few folders lie in each."""
_PARENTS_FOR_A_CLASS = 4
_CONTAINERS = {"images", "imgs", "img", "frames", "videos", "jpegimages", "dicom"}
_PORTION = re.compile(
    "(.*[-_ ])?((images|imgs)([-_ ]?(part|batch))?|fold|chunk|shard)[-_ ]?[0-9]+", re.IGNORECASE
)
"""Such as `images_001`: a data set that is too large for one folder."""


def apply(catalog: Catalog, source: Source, settings: DataSettings) -> bool:
    if catalog.task != "none" or settings.folders in ("groups", "none"):
        return False
    paths = _class_parts(catalog, guess=settings.folders == "auto")
    seen = {folder_of(item) for item in catalog.items if item.split != "test"}
    if _class_depth([parts for folder, parts in paths.items() if folder in seen]) is None and seen:
        seen = _as_anomaly_set(catalog, paths, seen, settings)
    known = [parts for folder, parts in paths.items() if folder in seen or not seen]
    depth = _class_depth(known)
    if depth is not None and settings.folders == "auto" and not source.as_format_1 and _are_ids(known, depth):
        catalog.warnings.append(
            "Numbered folders are taken as patients or the like. If they are classes, use --set folders=classes."
        )
        depth = _repeated_depth(known, depth)
    if depth is None:
        if settings.folders == "classes":
            raise InputError(
                f"folders=classes needs two subfolders or more. Found: {some(natural_order(paths))}."
            )
        return False
    names = _class_names(
        {folder: parts[depth] for folder, parts in paths.items() if depth < len(parts)}, seen
    )
    # The slices of a volume are one example of a class.
    examples = {(item.path, 0 if ".nii" in item.name else item.frame): item for item in catalog.items}
    sizes = Counter(names.get(folder_of(item)) for item in examples.values())
    are_many = len(sizes) > _MOST_LONE_CLASSES or any(item.bands for item in catalog.items)
    if settings.folders == "auto" and are_many and max(sizes.values()) == 1:
        return False
    for item in catalog.items:
        item.label = names.get(folder_of(item))
    catalog.task, catalog.classes_are_folders = "multiclass", True
    return True


def _as_anomaly_set(
    catalog: Catalog, paths: dict[str, list[str]], seen: set[str], settings: DataSettings
) -> set[str]:
    """The folders that show the classes, where those outside the test split are all of one."""
    ours = {tuple(parts) for folder, parts in paths.items() if folder in seen and parts}
    theirs = {tuple(parts) for folder, parts in paths.items() if folder not in seen and parts}
    if ours and ours < theirs:
        if settings.leaks == "resplit":
            return set(paths)
        catalog.warnings.append(
            "Only the test split shows more than one class, so no probe can learn them, and policies are judged "
            "without labels. To judge them by the classes, divide those among the splits with --set leaks=resplit."
        )
    return seen


def _class_names(names: dict[str, str], seen: set[str]) -> dict[str, str]:
    """`test/Cat` is `train/cat`. Folders side by side that differ only in case stay apart."""
    parents = {folder: folder.rpartition(name)[0] for folder, name in names.items()}
    side_by_side = {(parents[folder], name) for folder, name in names.items()}
    if len({(parent, name.casefold()) for parent, name in side_by_side}) < len(side_by_side):
        return names
    spelling: dict[str, str] = {}
    for folder in sorted(names, key=lambda folder: (folder not in seen, folder)):
        spelling.setdefault(names[folder].casefold(), names[folder])
    return {folder: spelling[name.casefold()] for folder, name in names.items()}


def _class_parts(catalog: Catalog, guess: bool) -> dict[str, list[str]]:
    """For each folder that can have a class, the parts of its path that might name it."""
    splits = split_folders(catalog)
    recordings = recording_folders(catalog) if guess else {}
    children = subfolders(catalog)
    beside_train = {folder.rpartition("/")[0] for folder, split in splits.items() if split == "train"}
    paths: dict[str, list[str]] = {}
    for folder in {folder_of(item) for item in catalog.items}:
        if recordings and folder not in recordings:
            continue
        parts = recordings[folder].split("/")[:-1] if recordings else folder.split("/")
        # Parquet files bring their own labels.
        if ".parquet/" in folder:
            continue
        if UNLABELLED_FOLDERS.intersection(map(str.casefold, parts)):
            continue
        paths[folder] = []
        for depth, part in enumerate(filter(None, parts)):
            path = "/".join(parts[: depth + 1])
            if path in splits or is_shard(part) or (guess and _is_container(path, children)):
                continue
            if "/".join(parts[:depth]) in beside_train:
                break
            paths[folder].append(part)
    return paths


def _is_container(path: str, children: dict[str, set[str]]) -> bool:
    """Beside `lenses` and `cases`, `frames` is a class."""
    name = path.rpartition("/")[2]
    if name.casefold() not in _CONTAINERS:
        parent = path.removesuffix(name)
        return all(
            _PORTION.fullmatch(each) or _is_initial(each, children.get(f"{parent}{each}/", set()))
            for each in chain([name], children[parent])
        )
    others = [each for each in children[path.removesuffix(name)] if each.casefold() not in _CONTAINERS]
    return len(others) < 2 or f"{path}/" in children


def _is_initial(name: str, inside: set[str]) -> bool:
    """As `a` is of `a/abbey` and `a/airport`, where many classes are filed by letter."""
    are_words = (re.match(f"{name}[a-z]{{2}}", each) for each in inside)
    return bool(re.fullmatch("[a-z]", name) and inside) and all(are_words)


def _class_depth(paths: list[list[str]]) -> int | None:
    """The first level at which the folders differ."""
    for depth in range(max(map(len, paths), default=0)):
        if len({parts[depth] for parts in paths if depth < len(parts)}) > 1:
            return depth
    return None


def _are_ids(paths: list[list[str]], depth: int) -> bool:
    """Such as MRN4471, or the many numbers of 8863/benign and 8863/malignant."""
    names = {parts[depth] for parts in paths if depth < len(parts)}
    if all(map(NUMBERED_NOUN.match, names)):
        return True
    are_numbered = len(names) > _MOST_NUMBERED_CLASSES and all(re.search("[0-9]", name) for name in names)
    return are_numbered and _repeated_depth(paths, depth) is not None


def _repeated_depth(paths: list[list[str]], above: int) -> int | None:
    """The first level below `above` at which the folders differ, if its few names recur under many parents."""
    below = _class_depth([parts[above + 1 :] for parts in paths])
    if below is None:
        return None
    depth = above + 1 + below
    pairs = {(parts[above], parts[depth]) for parts in paths if depth < len(parts)}
    parents, names = map(set, zip(*pairs, strict=True))
    is_most = 2 * len(parents) > len({parts[above] for parts in paths if above < len(parts)})
    are_few = len(parents) >= _PARENTS_FOR_A_CLASS * len(names) and not any(map(NUMBERED_NOUN.match, names))
    return depth if is_most and are_few else None
