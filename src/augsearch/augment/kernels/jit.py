"""How the kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Serial and without the GIL: numba's own threads do not survive a fork into loader workers. Kernels allocate
# nothing, so they do without reference counts (`_nrt`), which cost an atomic write for every row taken.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}


def inner(function: _Function) -> _Function:
    """Compile a function that only other kernels call."""
    return cast(_Function, numba.njit(**_INNER_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """As `inner`, for a function whose results must stay in registers."""
    return cast(_Function, numba.njit(forceinline=True, **_INNER_OPTIONS)(function))


def entry(function: _Function) -> _Function:
    """Compile a function that Python calls, and keep it on disk if there is anywhere to write."""
    # numba watches only the file that defines a function, but names its cache after the function.
    sources = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:12]
    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(_Function, numba.njit(**_OPTIONS)(function))
