"""Compiles the usual kernels ahead of their first use. It imports no torch, beside which numba is slower."""

import numpy as np

from augsearch.augment.draws import draw_views
from augsearch.augment.kernels.lanes import LANES, WIDE
from augsearch.augment.kernels.memory import empty_views
from augsearch.augment.kernels.running import run_kernels
from augsearch.policy.schema import preset


def compile_kernels(dtype: str = "uint8") -> None:
    """Compile, or load from the cache, all that SimCLR's views of such images need.

    Any other operation is compiled when a policy first names it, in a few tenths of a second.
    """
    (draws,) = draw_views(preset("simclr"), 1, (WIDE, WIDE), (LANES, LANES), (0,))
    views = empty_views((len(draws.boxes), 3, *draws.size))
    run_kernels(np.zeros((1, 3, WIDE, WIDE), dtype), draws, draws.names, slice(0, None), views, threads=1)
