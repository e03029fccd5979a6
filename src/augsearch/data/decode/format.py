"""What a file format provides, and which one reads a given file."""

import functools
import importlib.util
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from augsearch.data.cache import readable_size
from augsearch.data.catalog import Label, Role, Split
from augsearch.data.decode.plugins import collect
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size

MAX_PIXELS = 150_000_000
MAX_VALUES = 4 * MAX_PIXELS
MAX_UNPACKED_BYTES = 200_000_000_000
MAX_MEMBERS = 5_000_000
MAX_RATIO = 100
ANY_RATIO_BYTES = 500_000_000

OWN_FILE = ""
"""As a frame's group: the file is the group."""


class Picture(NamedTuple):
    values: NDArray[Any]
    """[H, W, C], upright, at the stored depth."""
    shown_range: tuple[float, float] | None = None
    """The values that a viewer shows as black and white, where the file says so."""
    inverted: bool = False
    """Whether low values are the bright ones."""
    has_alpha: bool = False
    """Whether the last channel looks like opacity, and not like a band."""
    stored_size: Size | None = None
    """(height, width) in the file, if the values come smaller."""
    bits: int | None = None
    """The depth that the file states, where its values come in a wider type."""


class Frame(NamedTuple):
    """One of a file's images, with what the file itself says about it."""

    number: int | None = None
    """None for a file's only image."""
    time: float | None = None
    group: str | None = None
    split: Split | None = None
    label: Label | None = None


class Contents(NamedTuple):
    frames: Sequence[Frame]
    class_names: Sequence[str] = ()
    guess: str | None = None
    """What had to be guessed, as a warning."""
    length: int | None = None
    """How many frames the file holds, where `frames` is a sample of them."""
    role: Role = "image"
    """A `label` file's frames describe those of another file, and a `band` is read through another."""
    parts: Sequence[str] = ()
    """The names of the files beside it that hold some of its pixels."""
    positions: Sequence[int] = ()
    """Each frame's field of view, where the file has several."""


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    decode: Callable[[str, Sequence[int | None], Size | None], Iterator[Picture]]
    """Yields a file's frames of the given rising numbers. They may come smaller, but not below the size."""
    index: Callable[[str, DataSettings], Contents] | None = None
    """Lists the frames of a format whose files can hold several."""
    magic: Callable[[bytes], bool] | None = None
    """Recognises a file with no suffix by its first bytes."""
    names: re.Pattern[str] | None = None
    """Recognises a file by its whole name."""
    frames_alike: bool = False
    """Whether a file's first frame shows the size and scale of all."""
    whole_data_set: bool = False
    """Whether a file is a data set of its own, which a folder of images should not absorb."""
    private: bool = False
    """Whether files belong to patients, so that no group's name may be shown."""


class UnreadableError(Exception):
    """A file is skipped, for the reason given."""


@functools.cache
def formats() -> list[Format]:
    return collect("augsearch.data.decode.formats", "FORMAT")


@functools.cache
def formats_by_suffix() -> dict[str, Format]:
    return {suffix: format for format in formats() for suffix in format.suffixes}


def format_of(path: str) -> Format | None:
    name = path.rpartition("/")[2]
    suffix = name[name.rfind(".") :].lower() if "." in name else ""
    if suffix == ".gz":
        suffix = "." + ".".join(name.lower().split(".")[-2:])
    if known := formats_by_suffix().get(suffix):
        return known
    if named := next((each for each in formats() if each.names and each.names.fullmatch(name)), None):
        return named
    if re.fullmatch(r"\.[a-z][a-z0-9]*|.*\.gz", suffix):
        return None
    # Scanners write names such as IM000001 and 1.2.840.113619.2.
    try:
        with Path(path).open("rb") as file:
            head = file.read(132)
    except OSError:
        return None
    return next((each for each in formats() if each.magic and each.magic(head)), None)


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Turn whatever a decoder raises on a damaged file into `UnreadableError`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, UnreadableError):
        raise
    except MemoryError:
        # Not skipped, since the cache would remember that after the memory is back.
        raise InputError(
            f"Reading {path} takes more memory than there is. Remove the file if it is damaged, or free some memory."
        ) from None
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise UnreadableError(f"cannot be read: {' '.join(reason.split()):.300}") from error


def check_size(path: str, height: int, width: int, channels: int = 1) -> None:
    if height * width > MAX_PIXELS or height * width * channels > MAX_VALUES:
        raise too_large(path)


def check_unpacked_size(path: str | Path, size: int, members: int = 0) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(ANY_RATIO_BYTES, MAX_RATIO * Path(path).stat().st_size))
    if size > limit or members > MAX_MEMBERS:
        raise InputError(
            f"{path} unpacks past the limit for a file of its size, which is {readable_size(limit)} in "
            f"{MAX_MEMBERS:,} files or images. If you trust it, unpack it yourself and give the folder."
        )


def too_large(path: str) -> InputError:
    return InputError(
        f"{path} claims more than the limit of {MAX_PIXELS:,} pixels (or {MAX_VALUES:,} values over all "
        "bands) for one image. Remove it, or cut it into tiles."
    )


def require_extra(module: str, extra: str, path: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise InputError(f"Reading {path} needs the {extra} extra: pip install 'augsearch[{extra}]'")
