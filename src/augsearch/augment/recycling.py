"""Memory for large views, used again once nothing refers to them.

The system zeroes every fresh page, which is about a quarter of the cost of a large view.
"""

import contextlib
import math
import weakref
from collections import deque

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# The allocator already reuses smaller blocks, and larger ones are too much to keep idle.
_SMALLEST_KEPT, _LARGEST_KEPT = 4 * 2**20, 128 * 2**20
_idle: deque[NDArray[np.float32]] = deque(maxlen=3)


def empty_views(shape: tuple[int, ...]) -> Tensor:
    """An uninitialised float32 tensor, from numpy, which asks for huge pages where torch does not."""
    block = _take(math.prod(shape))
    lease = block.reshape(shape)
    if _SMALLEST_KEPT <= block.nbytes <= _LARGEST_KEPT:
        # The tensor's storage holds `lease` for as long as any slice or array of it lives.
        weakref.finalize(lease, _idle.append, block)
    return torch.from_numpy(lease)


def _take(count: int) -> NDArray[np.float32]:
    # Each pop is atomic, so threads need no lock, but another may take the last block first.
    with contextlib.suppress(IndexError):
        for _ in range(len(_idle)):
            block = _idle.popleft()
            if len(block) == count:
                return block
            _idle.append(block)
    return np.empty(count, np.float32)
