"""Masks that no name ties to an image, which would otherwise be trained on or become a class."""

import random

from augsearch.data.catalog import Catalog, some
from augsearch.data.discover.looks import Look, holds_pictures, look_at
from augsearch.data.discover.masks.candidates import by_file
from augsearch.data.letterbox import same_aspect
from augsearch.errors import InputError

_FILES_TRIED = 20
_FEWEST, _LEAST_SHARE = 3, 0.2
"""Of the files tried. Fewer are drawings among the photographs."""
_SMALLEST_SCAN = 64
"""Below this side, a shaded figure on a plain ground is a digit or an icon."""


def refuse_stray_masks(catalog: Catalog) -> None:
    """Only beside richer images of their aspect: where all pictures are plain, they are drawings."""
    # What a table or an annotation describes is a picture, whatever it shows.
    doubtful = {item.name for item in catalog.items if catalog.classes_are_folders or not item.is_labelled}
    if not doubtful:
        return
    files = [frames for frames in by_file(catalog.items) if holds_pictures(frames[0].path)]
    count, draw = min(_FILES_TRIED, len(files)), random.Random(0)
    # One from each stretch, since an even step would meet only one of two kinds that alternate.
    tried = (
        files[draw.randrange(n * len(files) // count, (n + 1) * len(files) // count)] for n in range(count)
    )
    looks = {frames[0].name: look for frames in tried if (look := look_at(catalog, frames))}
    rich = {name: look for name, look in looks.items() if _is_rich(look)}
    plain = [name for name, look in looks.items() if name in doubtful and _is_plain(look)]
    fewest = max(_FEWEST, _LEAST_SHARE * len(looks))
    fitting = [
        name
        for name in plain
        if any(same_aspect(*sorted((looks[name].size, each.size), reverse=True)) for each in rich.values())
    ]
    if min(len(fitting), len(rich)) >= fewest:
        fix = (
            "export them again as PNG, since compression has blurred their classes, and name each as its image"
            if any(looks[name].kind == "smeared" for name in fitting)
            else "name each as its image"
        )
        raise InputError(
            f"Files such as {some(fitting[:2])} show only level areas, unlike {next(iter(rich))}, so they may be masks "
            f"or pictures. If they are masks, {fix}, or move them away. If they are pictures, add "
            "--set folders=classes where the folders are classes, and otherwise --set folders=none."
        )


def _is_plain(look: Look) -> bool:
    return look.kind in ("regions", "smeared") and not (look.is_on_white or look.is_noisy)


def _is_rich(look: Look) -> bool:
    return look.kind == "photograph" or (look.kind == "shaded" and min(look.size) >= _SMALLEST_SCAN)
