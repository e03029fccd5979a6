"""COCO's JSON files, with boxes, polygons or run lengths."""

import json
import mmap
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from augsearch.data.catalog import Catalog, File, some, split_named
from augsearch.data.dataset import Skipped
from augsearch.data.decode.arrays import SPLIT_ORDER
from augsearch.data.discover.annotations.objects import (
    MAX_BYTES,
    Annotated,
    Annotations,
    NoImagesNamedError,
    check_size,
    read_json,
)
from augsearch.data.discover.tables.cells import one_spelling
from augsearch.data.discover.tables.columns import whole
from augsearch.data.discover.tables.matching import Finders
from augsearch.errors import InputError

_KEYS = ('"images"', '"annotations"', '"categories"')
_MOST_FILES = 200
"""A folder of more JSON files has one for each image."""


def read(catalog: Catalog, files: Sequence[File]) -> Annotations:
    candidates = [file for file in files if file.name.lower().endswith(".json") and file.size]
    in_folder = Counter(file.name.rpartition("/")[0] for file in candidates)
    found = [
        file
        for file in candidates
        if in_folder[file.name.rpartition("/")[0]] <= _MOST_FILES and _is_coco(file)
    ]
    # COCO itself also has files of keypoints and of stuff, for the same images.
    found = [file for file in found if Path(file.name).name.startswith("instances")] or found
    annotations, finders = Annotations(), Finders(catalog)
    for file in found:
        content = read_json(file, MAX_BYTES)
        try:
            _add(annotations, file, content, finders)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            cause = (
                f"lacks the key {error}"
                if isinstance(error, KeyError)
                else f"has a value of another kind ({error})"
            )
            raise InputError(
                f"{file.path} is laid out like COCO's annotations, but {cause}. Export it again."
            ) from None
    if not annotations.images and annotations.missing:
        raise NoImagesNamedError(
            f"{some(file.path for file in found)} names images such as {annotations.missing[0].path}, and none of "
            f"them is in {catalog.root}. Give the folder that holds them."
        )
    spelling = one_spelling(annotations.class_order)
    annotations.class_order = list(spelling.values())
    for image in annotations.images.values():
        image.names[:] = map(spelling.__getitem__, image.names)
    return annotations


def _is_coco(file: File) -> bool:
    """Without parsing it. A file that is cut off lacks its last keys, and must still be refused."""
    with (
        check_size(file, MAX_BYTES).open("rb") as stream,
        mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as text,
    ):

        def has(key: str) -> bool:
            return text.find(key.encode("utf-16-le" if b"\0" in text[:8] else "ascii")[:-1]) >= 0

        return has('"category_id"') and has('"image_id"') and sum(map(has, _KEYS)) >= 2


def _id(value: object) -> str:
    """Tools write the same id as 7, 7.0 and "7"."""
    return whole(str(value).strip())


def _add(annotations: Annotations, file: File, content: Any, finders: Finders) -> None:
    classes = {_id(each["id"]): str(each["name"]).strip() for each in content["categories"]}
    if any(each["name"] in (None, "") for each in content["categories"]):
        raise InputError(f"{file.path} has a category without a name. Give each one.")
    objects: dict[str, list[Any]] = defaultdict(list)
    for each in content["annotations"]:
        objects[_id(each["image_id"])] += each.get("segments_info", [each])
    ids = Counter(_id(image["id"]) for image in content["images"])
    if strays := objects.keys() - ids.keys():
        raise InputError(
            f"{file.path} annotates the image_id {min(strays)}, which its images lack. Export it again."
        )
    if strays := {_id(each["category_id"]) for found in objects.values() for each in found} - classes.keys():
        raise InputError(
            f"{file.path} uses the category_id {min(strays)}, which its categories lack. Export it again."
        )
    names = [str(image.get("file_name") or image["coco_url"]).strip() for image in content["images"]]
    if len(set(zip(map(_id, (image["id"] for image in content["images"])), names, strict=True))) > len(ids):
        raise InputError(f"{file.path} gives two images the id {ids.most_common(1)[0][0]}. Export it again.")
    finder, split = finders.for_file(file, names), split_named(Path(file.name).name)
    missing, count = [], 0
    for name, image in zip(names, content["images"], strict=True):
        paths = (
            finder.ending_in(name)
            or finder.moved_from(name)
            or finder.ending_in(name.replace("\\", "/").split("/")[-1])
        )
        if len(paths) > 1:
            raise InputError(
                f"{file.path}: {name!r} could be {some(paths)}. Write each file_name with its folder."
            )
        if not paths:
            missing.append(Skipped(name, f"{Path(file.name).name} names it, but it is missing"))
            continue
        # Small objects are drawn last, since they stand in front of or lie on large ones.
        found = sorted(objects[_id(image["id"])], key=lambda each: -_area(each))
        size = (int(float(image["height"])), int(float(image["width"]))) if image.get("height") else None
        shapes = [_shape(each.get("segmentation")) if size else None for each in found]
        new = Annotated([classes[_id(each["category_id"])] for each in found], shapes, size, split)
        if old := annotations.images.get(paths[0]):
            later = max((old.split, split), key=SPLIT_ORDER.index)
            new = Annotated(old.names + new.names, [*old.shapes, *shapes], size, later)
        annotations.images[paths[0]], count = new, count + 1
    # The images of a whole split may have been left unfetched.
    annotations.missing += missing if count else missing[:1]
    annotations.files += [file] * bool(count)
    annotations.class_order += classes.values()


def _area(annotation: dict[str, Any]) -> float:
    area, box = annotation.get("area"), annotation.get("bbox")
    return float(area) if area else float(box[2]) * float(box[3]) if box else 0


def _shape(segmentation: Any) -> str | None:
    if isinstance(segmentation, list) and segmentation and not isinstance(segmentation[0], list):
        segmentation = [segmentation]
    is_drawn = any(segmentation) if isinstance(segmentation, list) else bool(segmentation)
    return json.dumps(segmentation) if is_drawn else None
