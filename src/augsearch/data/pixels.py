"""Cached images as training reads them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.data.dataset import Rows


@dataclass(frozen=True)
class MappedPixels:
    """Raw [N, C, H, W] in one file, which every process maps."""

    path: Path
    shape: tuple[int, int, int, int]
    dtype: str

    def take(self, rows: Rows) -> NDArray[Any]:
        return self._array.take(rows, axis=0)

    @cached_property
    def _array(self) -> NDArray[Any]:
        return np.asarray(np.memmap(self.path, self.dtype, "r", shape=self.shape))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self.shape, self.dtype)
