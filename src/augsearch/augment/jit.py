"""How the kernels are compiled.

numba's cache watches only the file that defines a function. So a file of kernels never calls, or reads a
constant from, another file.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Serial and without the GIL: numba's own threads do not survive a fork into loader workers.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def inner(function: _Function) -> _Function:
    """Compile a function that only other kernels call."""
    return cast(_Function, numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))


def entry(function: _Function) -> _Function:
    """Compile a function that Python calls, and keep it on disk if there is anywhere to write."""
    try:
        return cast(_Function, numba.njit(cache=True, _nrt=False, **_OPTIONS)(function))
    except RuntimeError:
        return cast(_Function, numba.njit(_nrt=False, **_OPTIONS)(function))
