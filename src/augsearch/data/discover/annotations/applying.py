"""Polygons become masks. Of boxes, the classes that an image shows become its labels."""

from pathlib import Path

from augsearch.data.catalog import Catalog, File, Item, MaskFiles, Outlines, Tags, natural_order
from augsearch.data.dataset import IGNORED
from augsearch.data.decode.format import require_extra
from augsearch.data.discover.annotations import coco, kitti, sidecars, voc, yolo
from augsearch.data.discover.annotations.objects import Annotated, Annotations, NoImagesNamedError
from augsearch.data.discover.files import describe, list_files
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings
from augsearch.wording import counted

_READERS = (coco.read, yolo.read, kitti.read, voc.read, sidecars.read)
_AS_LABELS = ("boxes",)
"""The `target` that takes an image's classes in place of its polygons."""


def read_annotations(catalog: Catalog, source: Source, settings: DataSettings) -> None:
    """From the file or folder that `--labels` names, or else from among the data."""
    if source.labels:
        files = _given(catalog, source.labels)
    elif (
        catalog.task == "segmentation" and (source.masks or not _are_panoptic(catalog))
    ) or settings.folders == "classes":
        return
    else:
        files = [file for file in catalog.files.values() if file.role == "sidecar"]
    try:
        found = next((found for read in _READERS if files and (found := read(catalog, files)).images), None)
    except InputError as error:
        if source.labels or not (source.no_labels or isinstance(error, NoImagesNamedError)):
            raise
        catalog.warnings.append(
            "Annotations among the data are not read. Give them with --labels to learn why."
        )
        return
    if found is None:
        return
    pairs = [(item, found.images[item.path]) for item in catalog.items if item.path in found.images]
    shapes = [shape for image in found.images.values() for shape in image.shapes]
    shown = {name for image in found.images.values() for name in image.names}
    if settings.target == _AS_LABELS:
        catalog.used_options.add("target")
    are_masks = (
        2 * sum(map(bool, shapes)) > len(shapes) and len(shown) < IGNORED and settings.target != _AS_LABELS
    )
    _give_splits(catalog, pairs)
    if not source.labels and not are_masks and (reason := _says_nothing_new(catalog, pairs, found)):
        is_used = _complete_folders(catalog, pairs)
        for file in found.files:
            catalog.assign(file.path, "label", None if is_used else reason)
        return
    if catalog.classes_are_folders and not source.labels:
        catalog.warnings.append(
            "The labels come from the annotations. For a class for each folder, use --set folders=classes."
        )
    catalog.used_options |= {"labels"} if source.labels else set()
    catalog.class_names = tuple(
        dict.fromkeys(name for name in (*found.class_order, *natural_order(shown)) if name in shown)
    )
    catalog.classes_are_folders = False
    for file in found.files:
        catalog.files.setdefault(file.path, file)
        catalog.assign(file.path, "label")
    for item in catalog.items:
        for path in item.mask.paths if isinstance(item.mask, MaskFiles) else ():
            catalog.assign(path, "mask", "is a mask, and the annotations give the labels")
        item.label = item.mask = None
    if are_masks:
        _draw(catalog, pairs, found, source)
    else:
        _label(catalog, pairs, found)
    if found.missing:
        catalog.left_out += found.missing
        catalog.warnings.append("The annotations name images that are missing. `inspect` lists them.")


def _are_panoptic(catalog: Catalog) -> bool:
    """The colours of COCO's panoptic masks number each image's segments, and only its JSON file has their classes."""
    masks = [item.mask.paths[0] for item in catalog.items if isinstance(item.mask, MaskFiles)]
    return bool(masks) and all("panoptic" in catalog.files[path].name for path in masks)


def _given(catalog: Catalog, path: Path) -> list[File]:
    if path.is_dir():
        return [file for file in list_files(path.resolve())[0] if file.role != "litter"]
    is_json = path.suffix.lower() == ".json" and path.is_file() and path.stat().st_size
    found = path.resolve().as_posix()
    return [catalog.files.get(found) or describe(path.name, found, path.stat())] if is_json else []


def _give_splits(catalog: Catalog, pairs: list[tuple[Item, Annotated]]) -> None:
    """A lone file may be called `train.json` and hold everything."""
    if len({image.split for _, image in pairs} - {None}) > 1:
        for item, image in pairs:
            item.split = item.split or image.split


def _says_nothing_new(
    catalog: Catalog, pairs: list[tuple[Item, Annotated]], found: Annotations
) -> str | None:
    """Why the annotations give no labels, if they do not."""
    labels = {Tags.of(image.names) for _, image in pairs}
    if len(labels) == 1 and (catalog.task != "none" or len(pairs) > 1):
        catalog.warnings.append(
            "Every annotated image shows the same classes, so the annotations give no labels."
        )
        return "gives every image the same classes"
    # Other programs' JSON files may have a key `category` too.
    is_plain = found.are_objects or found.files[0].name.endswith(".cls")
    if catalog.classes_are_folders and (
        2 * sum(item.label is not None for item, _ in pairs)
        < sum(item.label is not None for item in catalog.items)
        or not is_plain
    ):
        return "is not used, since the folders give the labels. To use it, give its folder with --labels"
    # As in ImageNet, whose boxes are drawn around the object that names the folder.
    by_folder = {(item.label, Tags.of(image.names)) for item, image in pairs if item.label is not None}
    is_one_to_one = len(by_folder) == len(dict(by_folder)) == len({tags for _, tags in by_folder})
    return "gives the same classes as the folders" if catalog.classes_are_folders and is_one_to_one else None


def _complete_folders(catalog: Catalog, pairs: list[tuple[Item, Annotated]]) -> bool:
    """Images outside the class folders, as ImageNet's for validation are, get the one class of their objects."""
    known = {item.label for item in catalog.items}
    added = [
        (item, image.names[0]) for item, image in pairs if item.label is None and len(set(image.names)) == 1
    ]
    for item, name in added:
        item.label = name if name in known else None
    return any(item.label for item, _ in added)


def _label(catalog: Catalog, pairs: list[tuple[Item, Annotated]], found: Annotations) -> None:
    is_one_each = not found.are_objects and all(len(image.names) == 1 for _, image in pairs)
    catalog.task = "multiclass" if is_one_each else "multilabel"
    for item, image in pairs:
        item.label = image.names[0] if is_one_each else Tags.of(image.names)
    for key in dict.fromkeys(key for _, image in pairs for key in image.cells):
        cells = {(item.path, item.frame): image.cells.get(key, "") for item, image in pairs}
        if 2 < len(set(cells.values())) < len(cells):
            catalog.spare_columns[key] = cells


def _draw(catalog: Catalog, pairs: list[tuple[Item, Annotated]], found: Annotations, source: Source) -> None:
    if not source.no_labels:
        require_extra("pycocotools", "coco", f"the polygons of {found.files[-1].path}")
    catalog.task, undrawn = "segmentation", 0
    for item, image in pairs:
        shapes = [(name, shape) for name, shape in zip(image.names, image.shapes, strict=True) if shape]
        # As background, an object that has only a box would be a wrong label.
        if len(shapes) == len(image.names):
            item.mask = Outlines(tuple(dict.fromkeys(shapes)), image.size)
        undrawn += item.mask is None
    if undrawn:
        catalog.warnings.append(
            f"In {counted(undrawn, 'image')}, an object has no polygon, so they have no mask. "
            "--set target=boxes takes every image's classes as its labels instead."
        )
