"""`private.npz`: the one file of a run that may name people, files and folders.

It holds a JSON document, `Names`, and any number of named arrays. A run opens, reports and exports without it.
"""

import json
import os
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from augsearch.errors import InputError, refuse_newer_format
from augsearch.files import PARTIAL_SUFFIX
from augsearch.runs.records import FORMAT, Record, SourceRecord

if TYPE_CHECKING:
    from numpy.typing import NDArray

_DOCUMENT = "names.json"


class Names(Record):
    """What run.json leaves out, or calls by a stand-in."""

    format: int = FORMAT
    data: str | None = None
    source: SourceRecord | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    """The values of those that name groups or paths, by dotted key. Paths are absolute."""
    groups: dict[str, str] = Field(default_factory=dict)
    """Each numbered group's own name."""
    policies: dict[str, str] = Field(default_factory=dict)
    """By a row's name in run.json, the path that its policy was given as."""


@dataclass(frozen=True)
class Private:
    names: Names = field(default_factory=Names)
    arrays: Mapping[str, "NDArray[Any]"] = field(default_factory=dict)
    """Of numbers, bytes or text. Python objects would need pickles, and are refused."""


def read_private(path: Path) -> Private:
    """Empty if the file was deleted, was not sent, or is another user's."""
    import numpy as np  # an export reads run.json alone, and starts faster without numpy

    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            arrays = dict(stored)
        document = json.loads(arrays.pop(_DOCUMENT).tobytes())
        refuse_newer_format(path, document, FORMAT)
        return Private(Names.model_validate(document), arrays)
    except (FileNotFoundError, PermissionError):
        return Private()
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, EOFError, AttributeError, zipfile.BadZipFile):
        raise InputError(
            f"{path} is damaged. Restore it, or delete it: the run then opens without the names of its data."
        ) from None


def write_private(path: Path, private: Private) -> None:
    """The file arrives whole, and at no moment can anyone but its owner read it."""
    import numpy as np

    # json escapes the lone surrogates of a file name that is not UTF-8, which pydantic's writer refuses.
    document = np.frombuffer(json.dumps(private.names.model_dump()).encode(), np.uint8)
    descriptor, partial = tempfile.mkstemp(PARTIAL_SUFFIX, ".", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            np.savez(file, allow_pickle=False, **private.arrays, **{_DOCUMENT: document})
            file.flush()
            os.fsync(file.fileno())
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
