"""Masks that neither names nor values prove to be some, which would otherwise be trained on or become a class."""

import random
from collections import Counter, defaultdict

from augsearch.data.catalog import Catalog, Item, some, without_suffix
from augsearch.data.discover.looks import Look, holds_pictures, look_at
from augsearch.data.discover.masks.candidates import Frames, by_file
from augsearch.data.discover.masks.texture import texture_of
from augsearch.data.letterbox import same_aspect
from augsearch.errors import InputError

_FILES_TRIED = 20
_FEWEST, _LEAST_SHARE = 3, 0.2
"""Of the files tried. Fewer are drawings among the photographs."""
_SHARE_AMONG_CLASSES = 0.4
"""One class of three may hold drawings, whereas masks are as many as their images."""
_MOST = 0.75


def refuse_stray_masks(catalog: Catalog) -> None:
    """Only beside richer images of their aspect: where all pictures are plain, they are drawings."""
    # What a table or an annotation describes is a picture, whatever it shows.
    doubtful = {item.name for item in catalog.items if catalog.classes_are_folders or not item.is_labelled}
    if not doubtful:
        return
    files = [frames for frames in by_file(catalog.items) if holds_pictures(frames[0].path)]
    classes = defaultdict(list)
    for frames in files if catalog.classes_are_folders else ():
        classes[frames[0].label].append(frames)
    # Two folders are tried alike, since only some images may have a mask.
    parts = list(classes.values()) if len(classes) == 2 else [files]
    tried = [frames for part in parts for frames in _sample(part, _FILES_TRIED // len(parts))]
    looks = {frames[0].name: look for frames in tried if (look := look_at(catalog, frames))}
    middles = [frames[len(frames) // 2] for frames in tried if frames[0].name in looks]
    plain = [name for name, look in looks.items() if name in doubtful and _is_plain(look)]
    if len(classes) == 2:
        plain = _level_namesakes(files, middles, looks) or plain
    if len(plain) < _FEWEST:
        return
    rich = [item.name for item in middles if _is_rich(item, looks[item.name])]
    fitting = [
        name
        for name in plain
        if any(same_aspect(*sorted((looks[name].size, looks[each].size), reverse=True)) for each in rich)
    ]
    share = _SHARE_AMONG_CLASSES if len(classes) > 2 else _LEAST_SHARE
    if len(fitting) >= max(_FEWEST, share * len(looks)) and len(rich) >= max(
        _FEWEST, _LEAST_SHARE * len(looks)
    ):
        fix = (
            "name each as its image"
            if all(looks[name].kind == "regions" for name in fitting)
            else "export them again as PNG with one value for each class, and name each as its image"
        )
        raise InputError(
            f"Files such as {some(fitting[:2])} show only level areas, unlike {rich[0]}, so they may be masks "
            f"or pictures. If they are masks, {fix}, or move them away. If they are pictures, add "
            "--set folders=classes where the folders are classes, and otherwise --set folders=none."
        )


def _sample(files: list[Frames], most: int) -> list[Frames]:
    """One from each stretch, since an even step would meet only one of two kinds that alternate."""
    count, draw = min(most, len(files)), random.Random(0)
    return [
        files[draw.randrange(n * len(files) // count, (n + 1) * len(files) // count)] for n in range(count)
    ]


def _level_namesakes(files: list[Frames], tried: list[Item], looks: dict[str, Look]) -> list[str]:
    """Where one of two folders is named after the other throughout, level areas are enough, on any ground."""
    uses = Counter(_stem(frames[0]) for frames in files)
    for label in dict.fromkeys(item.label for item in tried):
        ours = [item for item in tried if item.label == label and looks[item.name].kind != "blank"]
        level = [item.name for item in ours if uses[_stem(item)] > 1 and texture_of(item) == "level"]
        if level and len(level) >= _MOST * len(ours):
            theirs = [_is_rich(item, looks[item.name]) for item in tried if item.label != label]
            if sum(theirs) >= _MOST * len(theirs):
                return level
    return []


def _stem(item: Item) -> tuple[str | None, str]:
    return item.split, without_suffix(item.name).rpartition("/")[2]


def _is_plain(look: Look) -> bool:
    return look.kind in ("regions", "smeared") and not (look.is_on_white or look.is_noisy)


def _is_rich(item: Item, look: Look) -> bool:
    return look.kind in ("photograph", "shaded") and texture_of(item) == "rich"
