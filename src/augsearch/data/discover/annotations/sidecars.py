"""A label in a file beside each image: WebDataset's `.cls` or `.json`, BigEarthNet's tags, LabelMe's polygons."""

import json
from collections.abc import Sequence
from typing import Any

from augsearch.data.catalog import Catalog, File
from augsearch.data.discover.annotations.objects import (
    Annotated,
    Annotations,
    check_size,
    namesakes,
    read_json,
)
from augsearch.data.discover.tables.cells import read_text
from augsearch.data.discover.tables.columns import whole
from augsearch.errors import InputError

_KEYS = ("label", "labels", "cls", "class", "class_name", "category", "class_id", "tags")
_FILES_TRIED = 10


def read(catalog: Catalog, files: Sequence[File]) -> Annotations:
    images = {item.path: item.name for item in catalog.items}
    for suffix, parse in ((".cls", _class_file), (".json", _json_file)):
        found = namesakes(
            images, [file for file in files if file.name.lower().endswith(suffix) and file.size]
        )
        if any(_is_label(parse, file) for file, _ in found[:: len(found) // _FILES_TRIED + 1]):
            annotations = Annotations()
            for file, path in found:
                if annotated := parse(file):
                    annotations.images[path] = annotated
                    annotations.files.append(file)
            annotations.are_objects = any(image.size for image in annotations.images.values())
            return annotations
    return Annotations()


def _is_label(parse: Any, file: File) -> bool:
    """Other programs' sidecars need not even be valid."""
    try:
        return parse(file) is not None
    except InputError:
        return False


def _class_file(file: File) -> Annotated | None:
    name = whole(read_text(check_size(file)).strip())
    return Annotated([name]) if name not in ("", "-1") else None


def _json_file(file: File) -> Annotated | None:
    content = read_json(file)
    if not isinstance(content, dict):
        return None
    if "shapes" in content and "imageHeight" in content:
        try:
            return _labelme(content)
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{file.path} is laid out like LabelMe's files, but has a fault ({error}). Save it again."
            ) from None
    value = next((content[key] for key in _KEYS if content.get(key) is not None), None)
    values = value if isinstance(value, list) else [value]
    is_label = all(isinstance(each, str | int) for each in values) and value not in (-1, "")
    cells = {
        key: str(each) for key, each in content.items() if key not in _KEYS and isinstance(each, str | int)
    }
    return Annotated([str(each) for each in values], cells=cells) if is_label else None


def _labelme(content: dict[str, Any]) -> Annotated:
    shapes = [
        json.dumps([[float(value) for point in shape["points"] for value in point]])
        if shape.get("shape_type", "polygon") == "polygon"
        else None
        for shape in content["shapes"]
    ]
    size = int(content["imageHeight"]), int(content["imageWidth"])
    return Annotated([str(shape["label"]) for shape in content["shapes"]], shapes, size)
