"""Each view's crop and drawn operations, one after another while it is in the CPU's cache.

To give an operation a kernel, write a function of its name in `colour` or in `spatial`. It is compiled when a
policy first names it. Any other operation runs through its torch function.
"""

import functools
import inspect

import numpy as np

from augsearch.augment.kernels import colour, spatial
from augsearch.augment.kernels.jit import Floats, Integers, compiled, entry
from augsearch.augment.kernels.lanes import WIDE
from augsearch.augment.kernels.pointers import as_written, call, start_of, take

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
    source: tuple[int, int, int, int, int, float],
    boxes: Integers,
    views: Floats,
    kernels: Integers,
    steps: tuple[Integers, Floats, Integers],
    counter: Integers,
    at_once: int,
    spare: Floats,
) -> None:
    """Work on `views` [N, C, H, W], taking `at_once` of them from the `counter` until none is left.

    `crop` is the address of its kernel, or 0 to go on with what the views hold. `source` is the images' address,
    count, bytes, height, width and scale. `steps` are the operations, magnitudes and seeds [slots, N], and
    `kernels` has a row of kind and address for each operation.
    """
    as_written()
    count, channels, height, width = views.shape
    pixels, images, image_bytes, rows, stride, scale = source
    operations, magnitudes, seeds = start_of(steps[0]), start_of(steps[1]), start_of(steps[2])
    table, work, area, end = start_of(kernels), start_of(spare), height * width, steps[0].size
    n = last = 0
    while True:
        if n == last:
            n = take(start_of(counter), at_once)
            last = n + at_once
        if n >= count:
            return
        view, step = start_of(views) + n * channels * area, n
        if crop:
            # Flips that come first cost nothing in the crop.
            across = down = 0
            while step < end and not PIXELS <= table[2 * operations[step]] <= PLANE:
                across ^= table[2 * operations[step]] == FLIP_X
                down ^= table[2 * operations[step]] == FLIP_Y
                step += count
            image, box = pixels + n % images * image_bytes, start_of(boxes) + 4 * n
            call(crop, (image, channels, rows, stride, scale, box, across, down, view, height, width, work))
        while step < end:
            kernel, following = table + 2 * operations[step], step + count
            if kernel[0] >= PLANE:
                for band in range(channels):
                    call(kernel[1], (view + band * area, height, width, magnitudes[step], seeds[step], work))
            elif kernel[0] != NOTHING:
                while following < end and table[2 * operations[following]] <= PIXELS:
                    following += count
                for start in range(0, area, _PIXELS_IN_CACHE):
                    part, k = min(_PIXELS_IN_CACHE, area - start), step
                    while k < following:
                        address = table[2 * operations[k] + 1]
                        if address:
                            call(address, (view, channels, area, start, part, magnitudes[k], seeds[k], work))
                        k += count
            step = following
        n += 1
