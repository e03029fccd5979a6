"""Images with masks: in parallel trees, beside one another, or in the folder that `--masks` names."""

import os
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

from augsearch.data import cache
from augsearch.data.catalog import Catalog, MaskFiles, some, split_named
from augsearch.data.dataset import Skipped
from augsearch.data.discover.listing import list_images
from augsearch.data.discover.looks import look_at
from augsearch.data.discover.masks.candidates import Frames, Sort, by_file, mask_sorts
from augsearch.data.discover.masks.variants import chosen_variants
from augsearch.data.discover.pairing import MASK_WORD, Match, Words, pair, parse, unpadded, without_number
from augsearch.data.letterbox import same_aspect
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings
from augsearch.wording import counted

_FEWEST_UNNAMED, _LEAST_SHARE = 3, 0.05
"""Files that only their values suggest as masks: a stray drawing that is named like a photograph is none."""
_MOST_STRAYS = 2
_PAIRS_TRIED = 3
_AS_CLASSES = "If these folders are classes, add --set folders=classes."


class _Mask(NamedTuple):
    frames: Frames
    sort: Sort
    match: Match | None

    @property
    def name(self) -> str:
        return self.frames[0].name


def find_masks(catalog: Catalog, source: Source, settings: DataSettings) -> None:
    """Takes every mask out of the catalog's images, and gives each image its own."""
    given = _given(catalog, source.masks, settings) if source.masks else None
    given_paths = {frames[0].path for frames in given.files} if given else set()
    files = [frames for frames in by_file(catalog.items) if frames[0].path not in given_paths]
    sorts = mask_sorts(catalog, files) + ([given] if given else [])
    are_classes = settings.folders == "classes" and not source.masks
    while sorts:
        taken = {frames[0].path for sort in sorts for frames in sort.files}
        images = [frames for frames in files if frames[0].path not in taken]
        masks = _paired(images, sorts)
        kept = [sort for sort in sorts if _are_masks(catalog, masks[sort], images, are_classes)]
        # Blank files are empty masks only beside some that show something.
        marked = sum(len(sort.files) for sort in kept if sort.look and sort.look.kind != "blank")
        if not any(sort.is_named for sort in kept) and marked < max(
            _FEWEST_UNNAMED, _LEAST_SHARE * len(images)
        ):
            kept = []
        if len(kept) == len(sorts):
            found = [mask for sort in sorts for mask in masks[sort]]
            _take(catalog, images, found, given, source, settings)
            return
        sorts = kept
    if source.masks:
        raise _no_masks(source.masks)


def _no_masks(folder: Path) -> InputError:
    return InputError(f"--masks {folder} holds no masks. Give a folder of PNG files named as the images.")


def _given(catalog: Catalog, folder: Path, settings: DataSettings) -> Sort | None:
    """None if the images lie in that folder too, so that the masks must be told from them as usual."""
    if not folder.is_dir():
        raise InputError(f"--masks {folder} is not a folder.")
    if folder.resolve() == catalog.root:
        return None
    if not any(folder.iterdir()):
        raise _no_masks(folder)
    listed = list_images(folder, settings)
    if listed.root.is_relative_to(catalog.root):
        inside = [item for item in catalog.items if item.path in listed.files]
    else:
        inside = [item for item in listed.items if item.path not in catalog.files]
        catalog.files = listed.files | catalog.files
        catalog.unreadable += listed.unreadable
        catalog.signature = cache.digest(catalog.signature, listed.signature)
    return Sort(by_file(inside), True, True) if len(inside) > 0 and inside != catalog.items else None


def _paired(images: list[Frames], sorts: list[Sort]) -> dict[Sort, list[_Mask]]:
    ours = [frames[0].name for frames in images]
    matches: dict[str, Match | None] = {}
    for place in {sort.numbered_at for sort in sorts}:
        names = [frames[0].name for sort in sorts if sort.numbered_at == place for frames in sort.files]
        found = pair(ours, names, partial(without_number, place)) if place else pair(ours, names)
        matches |= zip(names, found, strict=True)
    # 0005.png is the mask of 5.jpg, unless that has one under its own name.
    named = (frames[0].name for sort in sorts if sort.is_named for frames in sort.files)
    if left := [name for name in named if not matches[name]]:
        served = {match.images[0] for match in matches.values() if match}
        for name, match in zip(left, pair(ours, left, unpadded), strict=True):
            matches[name] = match if match and served.isdisjoint(match.images) else None
    return {sort: [_Mask(frames, sort, matches[frames[0].name]) for frames in sort.files] for sort in sorts}


def _are_masks(catalog: Catalog, masks: list[_Mask], images: list[Frames], are_classes: bool) -> bool:
    """Of the files of one sort."""
    sort, pairs = masks[0].sort, [(mask, images[mask.match.images[0]]) for mask in masks if mask.match]
    are_regions = sort.look is not None and sort.look.kind in ("regions", "blank")
    if are_classes:
        return (
            sort.is_named
            and are_regions
            and any(_in_one_class(mask.name, image[0].name) for mask, image in pairs)
        )
    if sort.is_plainly_named or (sort.is_named and are_regions):
        return True
    if 2 * len(pairs) < len(masks):
        return False
    if sort.is_named and any(map(MASK_WORD.fullmatch, parse(masks[0].name).stem[1:])):
        return True
    # A class may be called `ski_mask`, or hold drawings. Masks are plainer than their images.
    assert sort.look is not None
    # Class folders often number their files alike.
    if not sort.is_named and sort.look.is_on_white and all(len(m.match.images) > 1 for m in masks if m.match):
        return False
    for mask, image in pairs[:: len(pairs) // _PAIRS_TRIED + 1]:
        ours, theirs = look_at(catalog, mask.frames), look_at(catalog, image)
        if ours and theirs:
            sizes = sorted((ours.size, theirs.size), reverse=True)
            is_richer = theirs.kind == "photograph" or theirs.values > max(32, 4 * sort.look.values)
            if not (same_aspect(*sizes) and is_richer and theirs.kind != "regions"):
                return False
    return True


def _in_one_class(mask: str, image: str) -> bool:
    shared = os.path.commonprefix([mask, image]).rpartition("/")[0]  # noqa: RUF071 - names, not paths
    return bool(shared) and not split_named(shared.rpartition("/")[2])


def _take(
    catalog: Catalog,
    images: list[Frames],
    masks: list[_Mask],
    given: Sort | None,
    source: Source,
    settings: DataSettings,
) -> None:
    catalog.items = [item for frames in images for item in frames]
    usable = [mask for mask in masks if given in (None, mask.sort)]
    for mask in masks:
        catalog.assign(mask.frames[0].path, "mask", "is another kind of mask than the one that is used")
    if settings.folders == "classes" and not source.masks:
        for mask in masks:
            catalog.assign(mask.frames[0].path, "mask", "is a mask, and the folders give the labels")
        return
    of_image: dict[int, dict[Words, list[_Mask]]] = defaultdict(lambda: defaultdict(list))
    unfit = []
    for mask in usable:
        if mask.match is None:
            unfit.append(Skipped(mask.name, "is a mask with no image"))
        elif len(mask.match.images) > 1:
            raise _several_images(mask, [images[place][0].name for place in mask.match.images])
        elif _frames_differ(mask.frames, image := images[mask.match.images[0]]):
            sizes = f"{counted(len(mask.frames), 'frame')} for the {len(image):,} of its image"
            unfit.append(
                Skipped(mask.name, f"is a mask with {sizes}. If pages are frames, use --set stacks=frames")
            )
        else:
            of_image[mask.match.images[0]][mask.match.variant].append(mask)
            continue
        catalog.assign(mask.frames[0].path, "mask", unfit[-1].reason)
    if not of_image and (given or len(usable) > min(_MOST_STRAYS, len(images) / 10)):
        raise InputError(
            f"No mask fits an image ({some((frames[0].name for frames in images), 2)}): "
            f"{some((f'{each.path} {each.reason}' for each in unfit), 2)}. Name each mask as its image. {_AS_CLASSES}"
        )
    if unfit:
        catalog.left_out += unfit
        catalog.warnings.append(f"Found no image for {counted(len(unfit), 'mask')}.")
    examples = {
        variant: found[0].name for variants in of_image.values() for variant, found in variants.items()
    }
    chosen = chosen_variants(
        catalog, {tuple(variants) for variants in of_image.values()}, examples, source, settings
    )
    for place, variants in of_image.items():
        parts = [mask.frames[0] for variant, found in variants.items() if variant in chosen for mask in found]
        for part in parts:
            catalog.assign(part.path, "mask")
        for item in images[place] if parts else ():
            item.mask = MaskFiles(tuple(part.path for part in parts), item.path)
            item.split = item.split or parts[0].split
            catalog.task = "segmentation"
    _warn_of_guesses(catalog, masks)


def _frames_differ(mask: Frames, image: Frames) -> bool:
    """A label volume is cut as its image is, which its own header may not show."""
    return len(mask) != len(image) and not all(".nii" in each[0].name.lower() for each in (mask, image))


def _several_images(mask: _Mask, images: list[str]) -> InputError:
    return InputError(
        f"{mask.name} looks like a mask, and is named like several images: {some(images)}. Give the folder of the "
        f"images that it belongs to as the data, and that of the masks with --masks. {_AS_CLASSES}"
    )


def _warn_of_guesses(catalog: Catalog, masks: list[_Mask]) -> None:
    if not any(mask.sort.is_named for mask in masks):
        catalog.warnings.append(
            f"Files that hold few values are taken as the masks of their namesakes. {_AS_CLASSES}"
        )
    if joined := sum(isinstance(item.mask, MaskFiles) and len(item.mask.paths) > 1 for item in catalog.items):
        catalog.warnings.append(
            f"The masks of {counted(joined, 'image')} lie in several files, which are joined."
        )
