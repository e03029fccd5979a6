"""How the kernels are compiled and cached."""

import functools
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

# Serial: numba's own threads do not survive a fork into loader workers. Kernels allocate nothing, so they do
# without reference counts (`_nrt`), which cost an atomic write for every row taken.
_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "_nrt": False}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# numba watches only the file that defines a function, but names its cache after the function.
_SOURCES = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = hashlib.sha256(_SOURCES).hexdigest()[:12]


def inner(function: _Function) -> _Function:
    """Compile a function that only other kernels call."""
    return cast(_Function, numba.njit(**_INNER_OPTIONS)(function))


def entry(function: _Function) -> _Function:
    """Compile a function that Python calls, and that runs without the GIL."""
    return cast(_Function, _kept(functools.partial(numba.njit, nogil=True, no_cfunc_wrapper=True), function))


@functools.cache
def compiled(function: Callable[..., None], arguments: tuple[Any, ...]) -> Any:
    """`function` for these types of arguments, which a kernel calls by its `address`.

    A direct call would compile every function that might be called, and optimise it again with its caller.
    """
    # Processes that cache two signatures under one name at once can leave the code of one in the other's place.
    variant = hashlib.sha256(str(arguments).encode()).hexdigest()[:8]
    return _kept(functools.partial(numba.cfunc, numba.void(*arguments)), function, variant)


def _kept(decorator: Callable[..., Any], function: Callable[..., Any], variant: str = "") -> Any:
    """On disk, if there is anywhere to write."""
    function.__qualname__ = f"{function.__name__}_{_VERSION}{variant}"
    try:
        return decorator(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return decorator(**_OPTIONS)(function)
