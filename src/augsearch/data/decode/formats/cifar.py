"""CIFAR-10's batches, in the Python and in the binary version."""

import pickle
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.decode.arrays import as_labels
from augsearch.data.decode.format import Contents, Format, Frame, Picture
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size

_CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
_IMAGE_BYTES = 3 * 32 * 32


class _Inert:
    """Stands in for each class or function that a pickle names, and only keeps what it is given."""

    def __init__(self, *arguments: object) -> None:
        self.given: object = arguments

    def __setstate__(self, state: object) -> None:
        self.given = state


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_codecs", "encode"):
            # Protocol 2 writes bytes as Latin-1 text and a call to this.
            return lambda text, encoding: text
        if module.partition(".")[0] != "numpy":
            raise InputError(f"asks to run {module}.{name}")
        return _Inert


def _payload(value: object) -> bytes:
    """The longest run of bytes in a pickled array, however the protocol wraps it."""
    if isinstance(value, _Inert):
        return _payload(value.given)
    if isinstance(value, tuple):
        return max(map(_payload, value), key=len, default=b"")
    if isinstance(value, str):
        return value.encode("latin1")
    return bytes(value) if isinstance(value, bytes | bytearray) else b""


def _unpickle(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            content = _InertUnpickler(file, encoding="latin1").load()
        except InputError as error:
            raise InputError(
                f"{path} is a pickle that {error}, which is never done. Use CIFAR-10's own files."
            ) from None
    return {_payload(key).decode(): value for key, value in content.items()}


def _read(path: Path) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    if path.suffix == ".bin":
        records = np.fromfile(path, np.uint8).reshape(-1, 1 + _IMAGE_BYTES)
        return records[:, 1:].reshape(-1, 3, 32, 32), records[:, 0]
    batch = _unpickle(path)
    labels = np.array(batch["labels"], np.int64)
    return np.frombuffer(_payload(batch["data"]), np.uint8).reshape(len(labels), 3, 32, 32), labels


def _class_names(folder: Path) -> Sequence[str]:
    if (folder / "batches.meta").exists():
        return [_payload(name).decode() for name in _unpickle(folder / "batches.meta")["label_names"]]
    if (folder / "batches.meta.txt").exists():
        return (folder / "batches.meta.txt").read_text(encoding="utf-8").split()
    return _CLASSES


def index(path: str, settings: DataSettings) -> Contents:
    names = _class_names(Path(path).parent)
    labels = as_labels(_read(Path(path))[1], names, path)
    return Contents([Frame(number, label=label) for number, label in enumerate(labels)], names)


def decode(path: str, frames: Sequence[int | None], size: Size | None) -> Iterator[Picture]:
    images = _read(Path(path))[0].transpose(0, 2, 3, 1)
    for frame in frames:
        yield Picture(images[frame])


FORMAT = Format(
    (), decode, index, names=re.compile(r"(data_batch_[0-9]+|test_batch)(\.bin)?"), whole_data_set=True
)
