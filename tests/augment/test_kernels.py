"""The kernels check no bounds, so these tests do: all their memory is poisoned, and fenced on both sides."""

import math
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from augsearch.augment import fused
from augsearch.augment.batched import render_batched
from augsearch.augment.draws import draw_views
from augsearch.augment.kernels import running
from augsearch.augment.kernels.lanes import WIDE
from augsearch.augment.kernels.steps import KERNELS
from augsearch.augment.sampled import sample_views
from augsearch.policy.schema import Choice, Crop, Policy, Step, View
from tests.augment.policies import always, wide_step

FENCE = 4096
SMOOTH = sorted(set(KERNELS) - {"solarize", "posterize", "stain"})
"""The others can magnify the rounding errors of earlier operations. `test_paths` holds them alone."""


def fenced(shape, fences):
    block = np.full(math.prod(shape) + 2 * FENCE, np.nan, np.float32)
    fences += [block[:FENCE], block[-FENCE:]]
    return block[FENCE:-FENCE].reshape(shape)


@settings(max_examples=60, deadline=None)
@given(
    names=st.lists(st.sampled_from(SMOOTH), max_size=3),
    channels=st.integers(1, 6),
    source=st.tuples(st.integers(1, 90), st.integers(1, 150)),
    size=st.tuples(st.integers(8, 70), st.integers(8, 70)) | st.integers(8, 70).map(lambda n: (n, n)),
    crop=st.sampled_from([None, Crop()]),
    seed=st.integers(0, 1000),
)
@example(names=[], channels=1, source=(3, 5000), size=(8, 9), crop=None, seed=0)
@example(names=[], channels=1, source=(5000, 3), size=(9, 8), crop=None, seed=0)
@example(names=["flip_x"], channels=1, source=(1, 1), size=(8, 3001), crop=None, seed=0)
@example(names=["blur"], channels=2, source=(2, WIDE), size=(1501, 8), crop=None, seed=0)
def test_kernels_stay_in_bounds_and_read_nothing_unset(names, channels, source, size, crop, seed):
    fences = []
    images = torch.from_numpy(fenced((2, channels, *source), fences))
    images.uniform_(generator=torch.Generator().manual_seed(seed))
    stages = [[Choice(p=0.9, ops=[wide_step(name)])] for name in names]
    (draws,) = draw_views(Policy(views=[View(count=2, crop=crop, stages=stages)]), 2, source, size, (seed,))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fused, "empty_views", lambda shape: fenced(shape, fences))
        patch.setattr(running, "_spare", lambda count: fenced((count,), fences))
        views = fused.render_fused(images, draws)
    assert np.isnan(fences).all()
    torch.testing.assert_close(views, render_batched(images, draws), atol=2e-4, rtol=0)


def test_operations_that_share_a_pass_give_what_they_give_in_turn(images):
    """The view is several times the pixels that such a pass takes at once, and contrast must see all of it."""
    names = ["noise", "brightness", "contrast", "hue", "band_gain", "contrast", "saturation", "stain"]
    steps = [
        Step(op=name, range=(0.6, 1.4) if name[0] in "bc" and "_" not in name else (0, 0.1)) for name in names
    ]
    policy = Policy(views=[View(crop=Crop(), stages=[[Choice(p=1, ops=steps, shuffle=True)]])])
    (draws,) = draw_views(policy, 8, (20, 28), (75, 101), (0,))
    expected = render_batched(images, draws)
    torch.testing.assert_close(fused.render_fused(images, draws), expected, atol=5e-5, rtol=0)


def test_sixteen_bits_keep_every_level():
    levels = torch.arange(2**16, dtype=torch.int32).view(1, 1, 256, 256)
    (view,) = sample_views(always("flip_x"), levels.to(torch.uint16), (256, 256), (0,))
    assert torch.equal((view * 65535).round().int(), levels.flip(3))


def test_memory_is_not_used_again_while_a_slice_of_it_lives(images):
    kept = sample_views(always("flip_x"), images, (224, 224), (0,))[0][3].numpy()[1:]
    before = kept.copy()
    sample_views(always("flip_y"), images, (224, 224), (0,))
    assert np.array_equal(kept, before)


def test_compiling_ahead_needs_no_torch():
    script = "from augsearch.augment.kernels.compiling import *; compile_kernels(); import sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numba" in modules
    assert "torch" not in modules
