"""Each view's crop and drawn operations, one after another while it is in the CPU's cache.

To give an operation a kernel, write a function of its name in `colour` or in `spatial`. It is compiled when a
policy first names it. Any other operation runs through its torch function.
"""

import functools
import inspect

import numpy as np
from numpy.typing import NDArray

from augsearch.augment.kernels import colour, spatial
from augsearch.augment.kernels.jit import Floats, Integers, compiled, entry
from augsearch.augment.kernels.lanes import WIDE
from augsearch.augment.kernels.pointers import aligned, as_written, call, start_of, take

NOTHING, PIXELS, MEASURING, PLANE, FLIP_X, FLIP_Y = range(6)
"""The kinds of kernel. `PIXELS` may share a pass over the view with those before them, and `MEASURING` may not."""
_SPECIAL = {"contrast": MEASURING, "flip_x": FLIP_X, "flip_y": FLIP_Y}
KERNELS = {
    name: (_SPECIAL.get(name, kind), function, module.ARGUMENTS)
    for module, kind in ((colour, PIXELS), (spatial, PLANE))
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if function.__module__ == module.__name__ and not name.startswith("_")
}
_PIXELS_IN_CACHE = 2048
_VALUES_AT_ONCE = 32_000


@functools.lru_cache(maxsize=256)
def kernel_table(names: tuple[str | None, ...]) -> Integers:
    """A row of kind and address for doing nothing, and then one for each of `names`."""
    table = np.full((1 + len(names), 2), NOTHING, np.int64)
    for row, name in enumerate(names, 1):
        if name:
            kind, function, arguments = KERNELS[name]
            table[row] = kind, compiled(function, arguments).address
    return table


def spare_for_steps(channels: int, height: int, width: int) -> int:
    """How many floats hold a plane with the widest margins that blur may need. Most are never touched."""
    return channels + (height + 4) * (3 * width + 4 * WIDE)


@entry
def make_views(
    crop: int,
    images: NDArray[np.uint8],
    stride: int,
    scale: float,
    boxes: Integers,
    views: Floats,
    kernels: Integers,
    operations: Integers,
    magnitudes: Floats,
    seeds: Integers,
    counter: Integers,
    spare: Floats,
) -> None:
    """Work on `views` [N, C, h, w], taking the next from the `counter` that threads share until none is left.

    `crop` is the address of its kernel, or 0 to go on with what the views hold. `images` are the bytes of
    [B, C, H, stride]. The draws are [slots, N], and `kernels` is their `kernel_table`.
    """
    as_written()
    count, channels, height, width = views.shape
    chosen, amounts, own_seeds = start_of(operations), start_of(magnitudes), start_of(seeds)
    table, work, area, end = start_of(kernels), aligned(start_of(spare)), height * width, operations.size
    at_once = 1 + _VALUES_AT_ONCE // (channels * area)
    turn = last = 0
    while True:
        if turn == last:
            turn = take(start_of(counter), at_once)
            last = turn + at_once
        if turn >= 2 * count:
            return
        # Costly views go in the first round, so that no thread is left alone with one at the end.
        n, in_first_round, is_costly = turn % count, turn < count, False
        turn += 1
        for step in range(n, end if at_once == 1 else 0, count):
            is_costly |= table[2 * chosen[step]] == PLANE
        if is_costly != in_first_round:
            continue

        view, step = start_of(views) + n * channels * area, n
        if crop:
            # Flips that come first cost nothing in the crop.
            across = down = 0
            while step < end and not PIXELS <= table[2 * chosen[step]] <= PLANE:
                across ^= table[2 * chosen[step]] == FLIP_X
                down ^= table[2 * chosen[step]] == FLIP_Y
                step += count
            image = start_of(images) + n % len(images) * (images.size // len(images))
            rows, box = images.shape[2], start_of(boxes) + 4 * n
            call(crop, (image, channels, rows, stride, scale, box, across, down, view, height, width, work))
        while step < end:
            kernel, following = table + 2 * chosen[step], step + count
            if kernel[0] >= PLANE:
                for band in range(channels):
                    call(kernel[1], (view + band * area, height, width, amounts[step], own_seeds[step], work))
            elif kernel[0] != NOTHING:
                while following < end and table[2 * chosen[following]] <= PIXELS:
                    following += count
                for start in range(0, area, _PIXELS_IN_CACHE):
                    part, k = min(_PIXELS_IN_CACHE, area - start), step
                    while k < following:
                        address = table[2 * chosen[k] + 1]
                        if address:
                            call(address, (view, channels, area, start, part, amounts[k], own_seeds[k], work))
                        k += count
            step = following
