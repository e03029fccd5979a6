"""What annotation files say of their images, whatever their format."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from augsearch.data.catalog import File, Split
from augsearch.data.dataset import Skipped
from augsearch.data.discover.pairing import pair
from augsearch.data.discover.tables.cells import read_text
from augsearch.errors import InputError
from augsearch.sizes import Size

MAX_BYTES = 1_000_000_000
MAX_BYTES_FOR_AN_IMAGE = 50_000_000
_LEAST_SHARE = 0.001
"""Fewer files for each image than this are the data set's notes, and not worth matching."""


class NoImagesNamedError(InputError):
    """Annotations belong to other images than those that were given."""


class Annotated(NamedTuple):
    """One image's objects."""

    names: list[str]
    """The class of each."""
    shapes: Sequence[str | None] = ()
    """The outline of each, as `Outlines` holds it; None for a box."""
    size: Size | None = None
    split: Split | None = None
    cells: Mapping[str, str] = {}
    """What else is said of the image, which may name its group."""


@dataclass
class Annotations:
    images: dict[str, Annotated] = field(default_factory=dict)
    """By the path of the image."""
    files: list[File] = field(default_factory=list)
    """Those that were read."""
    class_order: list[str] = field(default_factory=list)
    missing: list[Skipped] = field(default_factory=list)
    """What is annotated, and is not there."""
    are_objects: bool = True
    """False where each image is given a class or tags."""


def namesakes(images: dict[str, str], files: Sequence[File]) -> list[tuple[File, str]]:
    """Each file that is named after one image, with that image's path. `images` has their names by their paths."""
    if len(files) < _LEAST_SHARE * len(images) or not files:
        return []
    paths = list(images)
    matches = zip(files, pair(list(images.values()), [file.name for file in files]), strict=True)
    return [(file, paths[match.images[0]]) for file, match in matches if match and len(match.images) == 1]


def check_size(file: File, limit: int = MAX_BYTES_FOR_AN_IMAGE) -> Path:
    if file.size > limit:
        raise InputError(
            f"{file.path} is past the limit of {limit // 10**6:,} MB for such annotations. Divide it."
        )
    return Path(file.path)


def read_json(file: File, limit: int = MAX_BYTES_FOR_AN_IMAGE) -> Any:
    try:
        return json.loads(read_text(check_size(file, limit)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.path} is not valid JSON ({error}). Export or copy it again.") from None
