"""A `datasets.Dataset`, whose typed columns and encoded images are kept as the parquet files that they came in."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from augsearch.data import cache
from augsearch.data.catalog import some, split_named
from augsearch.data.discover.in_memory import kept_in_cache
from augsearch.errors import InputError

_ROWS_AT_ONCE = 256


def has_image_column(data: Any) -> bool:
    """Whether it is a Dataset with the feature `Image`, or a DatasetDict of such."""
    parts = list(data.values()) if isinstance(data, Mapping) else [data]
    return bool(parts) and all(
        hasattr(part, "__len__")
        and hasattr(part, "with_format")
        and any(type(feature).__name__ == "Image" for feature in part.features.values())
        for part in parts
    )


def saved_as_shards(data: Any, test: Any) -> Path:
    parts = dict(data) if isinstance(data, Mapping) else {"data" if test is None else "train": data}
    if test is not None:
        if "test" in parts or isinstance(test, Mapping) or not has_image_column(test):
            raise InputError(
                "test must be a Dataset with the same columns, and data then has no test split of its own."
            )
        parts["test"] = test
    names = {name: split_named(str(name)) or "data" for name in parts}
    if not any(map(len, parts.values())):
        raise InputError(f"The Dataset has no rows ({some(parts)}).")

    def write(folder: Path) -> str:
        shards = [folder / f"{names[name]}-{number:05}.parquet" for number, name in enumerate(parts)]
        return cache.digest(
            [(path.name, _write(part, path)) for part, path in zip(parts.values(), shards, strict=True)]
        )

    return kept_in_cache(write)


def _write(dataset: Any, path: Path) -> str:
    from datasets.table import embed_table_storage
    from pyarrow.parquet import ParquetWriter

    schema = dataset.features.arrow_schema
    with ParquetWriter(path, schema) as writer:
        for batch in dataset.with_format("arrow").iter(_ROWS_AT_ONCE):
            # A Dataset that was made from a folder holds only the paths of its images.
            writer.write_table(
                embed_table_storage(batch.replace_schema_metadata(schema.metadata)).cast(schema)
            )
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
