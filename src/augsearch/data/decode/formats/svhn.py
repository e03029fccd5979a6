"""SVHN's cropped digits: MATLAB files with `X` as [H, W, C, N] and `y`, in which 10 means the digit 0."""

import faulthandler
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from loky import BrokenProcessPool
from numpy.typing import NDArray

from augsearch.data.decode.arrays import as_labels
from augsearch.data.decode.format import (
    Contents,
    Format,
    Frame,
    Picture,
    UnreadableError,
    check_unpacked_size,
)
from augsearch.data.parallel import run_apart
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size


def _digits(path: str) -> tuple[NDArray[Any], int]:
    """The labels and the number of images. It reads the images too, to learn whether that is safe."""
    from scipy.io import loadmat, whosmat

    faulthandler.disable()
    try:
        with warnings.catch_warnings(action="ignore"):
            shapes = {name: shape for name, shape, _ in whosmat(path)}
            if len(shapes.get("X", ())) != 4 or "y" not in shapes:
                raise UnreadableError("is not laid out like SVHN's files, with X as [H, W, C, N] and y")
            check_unpacked_size(path, math.prod(shapes["X"]) + math.prod(shapes["y"]))
            return loadmat(path, variable_names=["X", "y"])["y"].ravel(), shapes["X"][3]
    except (InputError, UnreadableError, MemoryError):
        raise
    except NotImplementedError:
        raise UnreadableError("is of MATLAB's version 7.3. Save it with -v7") from None
    except Exception as error:
        raise UnreadableError(f"is damaged or cut off ({error})") from None


def index(path: str, settings: DataSettings) -> Contents:
    try:
        # SciPy's reader trusts the type codes in a file, and a wrong one ends its process.
        digits, count = run_apart(_digits, path)
    except BrokenProcessPool:
        raise UnreadableError("is damaged") from None
    if len(digits) != count:
        raise UnreadableError(f"has {count:,} images and {len(digits):,} labels")
    if digits.min() > 0 and digits.max() == 10:
        digits = digits % 10
    return Contents(
        [Frame(number, label=label) for number, label in enumerate(as_labels(digits, (), f"{path}: y"))]
    )


def decode(path: str, frames: Sequence[int | None], size: Size | None) -> Iterator[Picture]:
    from scipy.io import loadmat

    images = loadmat(path, variable_names=["X"])["X"]
    for frame in frames:
        yield Picture(images[..., frame])


FORMAT = Format((".mat",), decode, index, whole_data_set=True)
