"""Pickle a job without its large parts, so that each of those travels to a worker once."""

import io
import pickle
from collections.abc import Sequence
from typing import Any

import cloudpickle


def pack(job: object, large: tuple[type, ...]) -> tuple[bytes, list[Any]]:
    """The pickle of `job` without any instance of the types `large`, and those instances, each once."""
    buffer, parts = io.BytesIO(), dict[object, int]()

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> int | None:
            return parts.setdefault(value, len(parts)) if isinstance(value, large) else None

    Pickler(buffer).dump(job)
    return buffer.getvalue(), list(parts)


def unpack(message: bytes, parts: Sequence[object]) -> Any:
    """The job that `pack` was given, with `parts` in the places of those that it left out."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, index: int) -> object:
            return parts[index]

    return Unpickler(io.BytesIO(message)).load()
