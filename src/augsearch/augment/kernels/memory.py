"""Memory for views. That of large ones is used again once nothing refers to them.

The system zeroes every fresh page, which costs about as much as a view's crop.
"""

import contextlib
import math
import weakref
from collections import deque

import numpy as np

from augsearch.augment.kernels.jit import Floats
from augsearch.augment.kernels.lanes import WIDE
from augsearch.augment.kernels.pointers import CACHE_LINE_BYTES

# The allocator already reuses smaller blocks, and larger ones are too much to keep idle.
_SMALLEST_KEPT, _LARGEST_KEPT = 4 * 2**20, 128 * 2**20
_idle: deque[Floats] = deque(maxlen=3)


def empty_views(shape: tuple[int, ...]) -> Floats:
    """Uninitialised. It starts on a cache line, and a kernel may read `WIDE` values past its end.

    It is from numpy, which asks for huge pages where torch does not.
    """
    block = _take(math.prod(shape) + WIDE + CACHE_LINE_BYTES // 4)
    lease: Floats = np.ndarray(shape, np.float32, block.data, -block.ctypes.data % CACHE_LINE_BYTES)
    if _SMALLEST_KEPT <= block.nbytes <= _LARGEST_KEPT:
        # A tensor's storage holds `lease` for as long as any slice or array of it lives.
        weakref.finalize(lease, _idle.append, block)
    return lease


def _take(count: int) -> Floats:
    # Each pop is atomic, so threads need no lock, but another may take the last block first.
    with contextlib.suppress(IndexError):
        for _ in range(len(_idle)):
            block = _idle.popleft()
            if len(block) == count:
                return block
            _idle.append(block)
    return np.empty(count, np.float32)
