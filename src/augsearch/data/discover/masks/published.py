"""What published layouts say of their masks, beyond where they lie."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np

from augsearch.data.catalog import Catalog, Item, MaskFiles, Outlines
from augsearch.data.decode.mask_values import read_masks
from augsearch.settings.data import DataSettings

_CITYSCAPES = {
    7: "road", 8: "sidewalk", 11: "building", 12: "wall", 13: "fence", 17: "pole", 19: "traffic light",
    20: "traffic sign", 21: "vegetation", 22: "terrain", 23: "sky", 24: "person", 25: "rider", 26: "car", 27: "truck",
    28: "bus", 31: "train", 32: "motorcycle", 33: "bicycle",
}  # fmt: skip
"""The label ids that its benchmark scores. Train ids count them from 0."""
_CITYSCAPES_IDS = 34
_MASKS_TRIED = 3
_FLAWLESS = {"good", "normal", "ok"}
_LARGEST_DESCRIPTION = 10_000_000


def describe_masks(catalog: Catalog, settings: DataSettings) -> None:
    _cityscapes(catalog)
    _nnunet(catalog)
    _anomalies(catalog, settings)


def _values(items: list[Item]) -> set[int]:
    """In a few of their masks."""
    masks = [item.mask for item in items[:: len(items) // _MASKS_TRIED + 1] if item.mask]
    found = (next(read_masks(mask, [None], {})) for mask in masks)
    return {value for each in found if not isinstance(each, str) for value in np.unique(each.values).tolist()}


def _cityscapes(catalog: Catalog) -> None:
    masks = {id(item): item.mask.paths[0] for item in catalog.items if isinstance(item.mask, MaskFiles)}
    has_train_ids = all(
        path.endswith(("Fine_labelTrainIds.png", "Coarse_labelTrainIds.png")) for path in masks.values()
    )
    if not (
        has_train_ids
        or all(path.endswith(("Fine_labelIds.png", "Coarse_labelIds.png")) for path in masks.values())
    ):
        return
    names = dict(enumerate(_CITYSCAPES.values())) if has_train_ids else _CITYSCAPES
    if names.keys().isdisjoint(_values(catalog.outside("test"))):
        return
    catalog.mask_names = names
    catalog.mask_ignore = (
        "255",
        *(str(n) for n in range(_CITYSCAPES_IDS) if n not in names and not has_train_ids),
    )
    # The published masks of the test images show only the bonnet and the border.
    if names.keys().isdisjoint(_values(test := catalog.inside("test"))):
        for item in test:
            if id(item) in masks:
                item.mask = None
                catalog.assign(
                    masks[id(item)], "mask", "shows no class, as Cityscapes withholds its test labels"
                )


def _nnunet(catalog: Catalog) -> None:
    """Its dataset.json maps names to values; the Medical Segmentation Decathlon's maps values to names."""
    files = [file for file in catalog.unclaimed("dataset.json") if file.size < _LARGEST_DESCRIPTION]
    if len(files) != 1:
        return
    # Without a readable description, the classes are called by their values.
    with suppress(ValueError, LookupError, TypeError, AttributeError, OSError):
        labels = json.loads(Path(files[0].path).read_bytes())["labels"]
        if all(key.isdigit() for key in labels):
            names = {int(value): str(name) for value, name in labels.items()}
        else:
            # A list of values is a region that overlaps others.
            names = {int(value): name for name, value in labels.items() if not isinstance(value, list)}
        catalog.mask_names = names
        catalog.mask_ignore = tuple(str(value) for value, name in names.items() if name == "ignore")
        catalog.assign(files[0].path, "label")


def _anomalies(catalog: Catalog, settings: DataSettings) -> None:
    """The images in a folder `good` have no mask, since there is nothing to mark."""
    is_good = [not _FLAWLESS.isdisjoint(item.name.casefold().split("/")[:-1]) for item in catalog.items]
    good = [item for item, flag in zip(catalog.items, is_good, strict=True) if flag]
    if not good or any(item.mask for item in good):
        return
    # Among flawless images alone, a probe would learn a single class.
    is_learnable = settings.leaks == "resplit" or any(item.mask for item in catalog.outside("test"))
    for item in good:
        if is_learnable or item.split == "test":
            item.mask = Outlines()
    if not is_learnable:
        catalog.warnings.append(
            "Only the test split shows defects, so no probe can learn them, and policies are judged without labels. "
            "To judge them by the masks, divide the defects among the splits with --set leaks=resplit."
        )
