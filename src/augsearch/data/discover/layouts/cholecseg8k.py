"""CholecSeg8k: beside each `frame_N_endo.png` lie three masks, and the watershed mask is the ground truth."""

from augsearch.data.catalog import Catalog, MaskFiles
from augsearch.data.source import Source
from augsearch.settings.data import DataSettings

# Decimal, although the authors' table prints them like hex colours.
_CLASSES = (
    "50=black background", "11=abdominal wall", "21=liver", "13=gastrointestinal tract", "12=fat",
    "31=grasper", "23=connective tissue", "24=blood", "25=cystic duct", "32=L-hook electrocautery",
    "22=gallbladder", "33=hepatic vein", "5=liver ligament",
)  # fmt: skip
_MERGED = dict.fromkeys(("31", "32"), "instruments") | dict.fromkeys(
    ("23", "24", "25", "33", "5"), "other tissue"
)
_TRUTH = "_endo_watershed_mask.png"


def apply(catalog: Catalog, source: Source, settings: DataSettings) -> bool:
    truths = {item.path for item in catalog.items if item.path.endswith(_TRUTH)}
    if not truths:
        return False
    masks = (_TRUTH, "_endo_color_mask.png", "_endo_mask.png")
    for item in catalog.items:
        if item.path.endswith(masks):
            catalog.assign(item.path, "mask", "is another kind of mask than the one that is used")
    catalog.items = [item for item in catalog.items if not item.path.endswith(masks)]
    if source.masks:
        return False
    for item in catalog.items:
        if (truth := item.path.removesuffix("_endo.png") + _TRUTH) in truths:
            item.mask = MaskFiles((truth,), item.path)
            catalog.assign(truth, "mask")
    catalog.task, catalog.mask_values, catalog.mask_ignore = "segmentation", _CLASSES, ("0", "255")
    if settings.merge_cholecseg8k:
        entries = (entry.split("=") for entry in _CLASSES)
        catalog.mask_values = tuple(f"{value}={_MERGED.get(value, name)}" for value, name in entries)
    return True
