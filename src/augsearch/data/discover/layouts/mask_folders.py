"""Images with masks: a sibling folder such as `masks`, the folder that `--masks` names, or `NAME_mask` files."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data import cache
from augsearch.data.catalog import Catalog, Item, counted, some
from augsearch.data.dataset import Skipped
from augsearch.data.decode.format import format_of
from augsearch.data.decode.pictures import read_pictures
from augsearch.data.discover.arrange import Layout
from augsearch.data.discover.files import list_files
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

_MASK_WORDS = "masks?|labels?|annotations?|segmentations?|seg|gt|ground[-_ ]?truths?|segmentationclass"
_IMAGE_WORDS = "images?|imgs?|frames?|jpegimages|originals?"
_MASK_FOLDER = re.compile(f"(.*[-_ ])?({_MASK_WORDS})")
_IMAGE_FOLDER = re.compile(f"(.*[-_ ])?({_IMAGE_WORDS})")
_NEGATED_FOLDER = re.compile(f"(no|non|not|un|without)[-_ ]?({_MASK_WORDS})")
_ENDING = re.compile(f"[-_. ]({_MASK_WORDS})$")
_BEGINNING = re.compile(f"^({_MASK_WORDS}|{_IMAGE_WORDS})[-_ ]?(?=[0-9])")


def apply(catalog: Catalog, source: Source, settings: DataSettings) -> bool:
    if settings.folders == "classes" and not source.masks:
        return False
    masks = _masks_in(source.masks, catalog) if source.masks else _masks_among(catalog)
    if not masks:
        return False
    images = [item for item in catalog.items if item.path not in masks]
    if not source.masks and _are_classes(images, masks):
        return False
    pairs = _pair(images, masks) or _pair(
        images, masks, _shared_ending(item.name for item in images), _shared_ending(masks.values())
    )
    if not source.masks and 2 * len(pairs) < len(masks):
        # Few names match, so the folders may merely sound like masks.
        if not any(_IMAGE_FOLDER.fullmatch(part) for item in images for part in _folders(item.name)):
            return False
        if not pairs and len({_folders(item.name)[:1][0] for item in images if "/" in item.name}) > 1:
            return False
    if not pairs:
        raise InputError(
            f"No mask ({some(masks.values(), 2)}) is named like an image "
            f"({some((i.name for i in images), 2)}). Name each mask as its image. If these folders are "
            "classes, add --set folders=classes."
        )
    catalog.items, catalog.task = images, "segmentation"
    for item, path in pairs:
        item.mask = path
    used = {path for _, path in pairs}
    if unused := [name for path, name in masks.items() if path not in used]:
        catalog.left_out += [Skipped(name, "is a mask with no image") for name in unused]
        catalog.warnings.append(f"Found no image for {counted(len(unused), 'mask')}.")
    return True


def _folders(name: str) -> list[str]:
    return name.casefold().split("/")[:-1]


def _are_classes(images: list[Item], masks: dict[str, str]) -> bool:
    """Such as `mask` and `no_mask`, whose photographs may well be numbered alike."""
    image_folders = {part for item in images for part in _folders(item.name)}
    mask_folders = {part for name in masks.values() for part in _folders(name)}
    if any(map(_NEGATED_FOLDER.fullmatch, image_folders | mask_folders)):
        return True
    if any(map(_IMAGE_FOLDER.fullmatch, image_folders - mask_folders)):
        return False
    tried = read_pictures([(path, None) for path in list(masks)[:3]])
    return all(not isinstance(each, str) and _is_photograph(each.values[..., 0]) for each in tried)


def _is_photograph(values: NDArray[Any]) -> bool:
    """Even a mask that compression has smeared has most of its pixels at a few values."""
    pixels = np.sort(np.unique(values, return_counts=True)[1])
    return bool(len(pixels) > 40 and 2 * pixels[-8:].sum() < pixels.sum())


def _masks_in(folder: Path, catalog: Catalog) -> dict[str, str]:
    """Each mask's path, and its name."""
    if not folder.is_dir():
        raise InputError(f"--masks {folder} is not a folder.")
    root = folder.resolve()
    files = list_files(root)[0]
    catalog.signature = cache.digest(catalog.signature, str(root), files)
    masks = {path: file.name for file in files if format_of(path := f"{root.as_posix()}/{file.name}")}
    if root == catalog.root:
        masks = _masks_among(catalog)
    if not masks:
        raise InputError(f"--masks {folder} holds no masks. Give a folder of PNG files named as the images.")
    return masks


def _masks_among(catalog: Catalog) -> dict[str, str]:
    folders = {item.name.rpartition("/")[0] for item in catalog.items}
    of_masks = {
        folder for folder in folders if any(map(_MASK_FOLDER.fullmatch, folder.casefold().split("/")))
    }
    if of_masks and of_masks != folders:
        return {item.path: item.name for item in catalog.items if item.name.rpartition("/")[0] in of_masks}
    named = {item.path: item.name for item in catalog.items if "mask" in item.name or "seg" in item.name}
    named = {path: name for path, name in named.items() if _ENDING.search(name.rpartition(".")[0])}
    return named if len(named) < len(catalog.items) else {}


def _stem(name: str) -> str:
    return name.casefold().rpartition("/")[2].rsplit(".", 1)[0]


def _shared_ending(names: Iterable[str]) -> str:
    """The words that end every name, such as `_L`, `_leftImg8bit` or the `.jpg` of `a.jpg.png`."""
    shared = os.path.commonprefix([_stem(name)[::-1] for name in names])[::-1]  # noqa: RUF071 - not paths
    words = re.search("[-_. ][0-9]?[a-z].*", shared)
    return words[0] if words else ""


def _key(name: str, ending: str) -> tuple[str, ...]:
    """A name without the parts that say whether it is an image's or a mask's."""
    folders = []
    for part in _folders(name):
        match = _MASK_FOLDER.fullmatch(part) or _IMAGE_FOLDER.fullmatch(part)
        folders.append((match[1] or "").rstrip("-_ ") if match else part)
    stem = _stem(name).removesuffix(ending)
    return (*filter(None, folders), _BEGINNING.sub("", _ENDING.sub("", stem)))


def _pair(
    images: list[Item], masks: dict[str, str], image_ending: str = "", mask_ending: str = ""
) -> list[tuple[Item, str]]:
    """By the whole name, or by the file's name alone where only one image and one mask have it."""
    whole: dict[tuple[str, ...], list[str]] = {}
    last: dict[str, list[str]] = {}
    for path, name in masks.items():
        key = _key(name, mask_ending)
        whole.setdefault(key, []).append(path)
        last.setdefault(key[-1], []).append(path)
    keys = [_key(item.name, image_ending) for item in images]
    stems = Counter(key[-1] for key in keys)
    pairs = []
    for item, key in zip(images, keys, strict=True):
        found = whole.get(key) or (last.get(key[-1], []) if stems[key[-1]] == 1 else [])
        if len(found) > 1:
            raise InputError(
                f"{item.name} has several masks: {some(masks[path] for path in found)}. "
                "Give the folder of one kind with --masks, and the images' folder as the data."
            )
        if found and item.frame is None:
            pairs.append((item, found[0]))
    return pairs


LAYOUT = Layout(apply, rank=1)
