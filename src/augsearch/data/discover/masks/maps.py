"""Pictures that were made from an image and hold no classes: its depth, its superpixels, its mask drawn over it."""

import re
from collections import defaultdict

from augsearch.data.catalog import Catalog
from augsearch.data.discover.looks import look_at
from augsearch.data.discover.masks.candidates import Frames, by_file
from augsearch.data.discover.pairing import pair
from augsearch.wording import counted

_MAP_WORD = re.compile("(?<![a-z])(depth|disparity|superpixel|overlay)s?(?![a-z])")


def pass_over_maps(catalog: Catalog) -> None:
    """By a word in their paths, if most of them are named after other pictures."""
    kinds: dict[str, list[Frames]] = defaultdict(list)
    for frames in by_file(catalog.items):
        word = _MAP_WORD.search(frames[0].name.lower())
        kinds[word[1] if word else ""].append(frames)
    others = kinds.pop("", [])
    paths = {
        frames[0].path
        for word, maps in kinds.items()
        if others and _are_maps(catalog, word, maps, others)
        for frames in maps
    }
    if paths:
        catalog.items = [item for item in catalog.items if item.path not in paths]
        catalog.warnings.append(
            f"Passed over {counted(len(paths), 'file')} of depths, superpixels or overlays. If they are images, use "
            "--set folders=classes where the folders are classes, and otherwise --set folders=none."
        )
    for path in paths:
        catalog.assign(path, "mask", "is a map of depths, superpixels or the like, and holds no classes")


def _are_maps(catalog: Catalog, word: str, maps: list[Frames], others: list[Frames]) -> bool:
    """Overlays of few values may be the masks, and depths that only masks are named after are the images."""
    found = pair([frames[0].name for frames in others], [frames[0].name for frames in maps])
    pairs = [(frames, match) for frames, match in zip(maps, found, strict=True) if match]
    if 2 * len(pairs) <= len(maps):
        return False
    frames, match = max(pairs, key=lambda each: catalog.files[each[0][0].path].size)
    has_image = any(_is_shaded(catalog, others[place]) for place in match.images)
    return has_image and (word == "superpixel" or _is_shaded(catalog, frames))


def _is_shaded(catalog: Catalog, frames: Frames) -> bool:
    look = look_at(catalog, frames)
    return look is not None and look.kind in ("shaded", "photograph")
