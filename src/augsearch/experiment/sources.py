"""From the arguments that say where the data is, to a `Source`."""

import os
from collections.abc import Sized
from typing import Any

from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.paths import PathLike, expanded

Data = Any
"""A path, a name, an array of images, or anything with a length and an index, such as a torch Dataset."""
PerImage = PathLike | Sized
"""For data in memory, an entry for each image."""


def source_of(
    data: Data,
    labels: PerImage | None = None,
    no_labels: bool = False,
    masks: PerImage | None = None,
    group_by: PerImage | None = None,
    test: Data | None = None,
) -> Source:
    """From the arguments that every command shares."""
    if not isinstance(data, str | os.PathLike):
        from augsearch.data.discover.hugging_face import has_image_column, saved_as_shards
        from augsearch.data.discover.in_memory import source_in_cache

        if has_image_column(data) and labels is None and masks is None and isinstance(group_by, str | None):
            return Source(saved_as_shards(data, test), no_labels=no_labels, group_by=group_by)
        return source_in_cache(data, labels, masks, group_by, test, no_labels=no_labels)

    def named(name: str, value: object) -> str | None:
        if value is not None and not isinstance(value, str | os.PathLike):
            raise InputError(
                f"With data on disk, {name} must be a path or a name too, got {type(value).__name__}."
            )
        return None if value is None else os.fspath(value)

    table, folder = (path and expanded(path) for path in (named("labels", labels), named("masks", masks)))
    return Source(
        os.fspath(data),
        table or None,
        no_labels,
        folder or None,
        named("group_by", group_by),
        named("test", test),
    )
