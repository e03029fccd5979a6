"""The fused, batched and relaxed paths, held to one another for every operation that exists."""

import contextlib
import dataclasses
import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from augsearch.augment.batched import render_batched
from augsearch.augment.draws import draw_views
from augsearch.augment.functions import apply_operation
from augsearch.augment.fused import render_fused
from augsearch.augment.relaxed import RelaxedPolicy
from augsearch.augment.sampled import resize_batch, sample_views
from augsearch.errors import InputError
from augsearch.policy.operations import Operation, operations
from augsearch.policy.presets import preset_names
from augsearch.policy.schema import Choice, Crop, Policy, View
from tests.augment.policies import always, bare_space, wide_step

NAMES = [record.name for record in operations()]
STEPWISE = {"solarize", "posterize", "equalize", "clahe", "jpeg"}
STEEP = {"autocontrast", "gamma"}
"""They can magnify the rounding errors of earlier operations without limit."""
TOLERANCE = 5e-5


def assert_same_pixels(first, second, names):
    """A pixel that lies on one of an operation's steps may fall to either side."""
    differing = ((first - second).abs() > TOLERANCE).float().mean()
    assert differing <= (0.02 if STEPWISE & set(names) else 0)
    assert 0 <= first.min() <= first.max() <= 1


def chain(names, shuffle=False):
    choice = Choice(p=0.9, ops=[wide_step(name) for name in names], shuffle=shuffle)
    return Policy(views=[View(count=2, crop=Crop(), stages=[[choice]])])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("channels", "size"), [(3, (16, 16)), (3, (9, 43)), (1, (37, 8)), (5, (8, 17))])
def test_fused_and_batched_agree_on_each_operation(images, name, channels, size):
    images = images.repeat(1, 2, 1, 1)[:, :channels]
    (draws,) = draw_views(chain([name]), 8, (20, 28), size, (0,))
    assert_same_pixels(render_fused(images, draws), render_batched(images, draws), [name])


@given(
    names=st.lists(st.sampled_from(sorted(set(NAMES) - STEPWISE - STEEP)), min_size=1, max_size=4),
    source=st.tuples(st.integers(1, 70), st.integers(8, 70)),
    size=st.tuples(st.integers(8, 40), st.integers(8, 40)),
    seed=st.integers(0, 1000),
)
def test_fused_and_batched_agree_on_any_chain_and_any_sides(names, source, size, seed):
    images = torch.rand(3, 3, *source, generator=torch.Generator().manual_seed(seed))
    (draws,) = draw_views(chain(names, shuffle=True), 3, source, size, (seed,))
    torch.testing.assert_close(render_fused(images, draws), render_batched(images, draws), atol=2e-4, rtol=0)


@pytest.mark.parametrize("preset", preset_names())
def test_fused_and_batched_agree_on_each_preset(images, preset):
    for draws in draw_views(Policy.load(preset), 8, (20, 28), (32, 40), (0,)):
        assert_same_pixels(render_fused(images, draws), render_batched(images, draws), draws.names)


WHOLE_SPACE = bare_space(
    **{r.name: r.search_range for r in operations() if r.has_magnitude and not r.searched}
)


@pytest.mark.parametrize("name", WHOLE_SPACE.names)
def test_a_one_hot_relaxed_policy_is_the_policy_that_it_saves(images, name):
    relaxed = RelaxedPolicy(WHOLE_SPACE.only([name]), 1, temperature=0.1, magnitudes="constant", seed=0)
    relaxed.logits.data[0, 1] = 10
    (sampled,) = draw_views(relaxed.to_policy(), 8, (20, 28), (20, 28), (0,))
    signs = torch.from_numpy(sampled.magnitudes).sign()[None]
    draws = dataclasses.replace(
        relaxed.draw(8, (0,)), seeds=torch.from_numpy(sampled.seeds)[None], signs=signs
    )
    for apply in (relaxed.blend, relaxed.drawn):
        # The saved magnitude has four digits.
        torch.testing.assert_close(
            apply(images / 255, draws), render_fused(images, sampled), atol=2e-3, rtol=0
        )


def test_threads_and_memory_layout_change_no_value(images):
    policy = chain(["blur", "stain", "hue"], shuffle=True)
    alone = sample_views(policy, images, (160, 160), (0,))
    together = sample_views(policy, images.to(memory_format=torch.channels_last), (160, 160), (0,), threads=2)
    assert all(map(torch.equal, alone, together))


@pytest.mark.parametrize("size", [(1, 1), (2, 9), (7, 3)])
def test_tiny_views_stay_in_range(images, size):
    for view in sample_views(chain(NAMES, shuffle=True), images, size, (0,)):
        assert view.shape[2:] == size
        assert 0 <= view.min() <= view.max() <= 1


def test_resize_batch_on_paper():
    ramp = torch.arange(0, 160, 10, dtype=torch.uint8).expand(1, 1, 8, 16)
    # Halving weighs four pixels by 1, 3, 3 and 1; at an edge, one of them is missing.
    expected = torch.tensor([50 / 7, 25, 45, 65, 85, 105, 125, 150 - 50 / 7]) / 255
    torch.testing.assert_close(resize_batch(ramp, (8, 8))[0, 0], expected.expand(8, 8))


def test_nothing_is_left_behind_on_the_cpu(monkeypatch):
    """The meta device holds no values, but refuses a CPU tensor as an accelerator would."""
    monkeypatch.setattr(torch, "autocast", lambda *args, **options: contextlib.nullcontext())
    images = torch.empty(8, 3, 20, 28, dtype=torch.uint8, device="meta")
    policy = chain([name for name in NAMES if name != "blur"])  # blur reads its widest radius back
    assert [view.device.type for view in sample_views(policy, images, (16, 16), (0,))] == ["meta", "meta"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", NAMES)
def test_a_gpu_gives_the_cpus_pixels(images, name):
    on_gpu, on_cpu = (sample_views(chain([name]), x, (16, 16), (0,))[0] for x in (images.cuda(), images))
    assert_same_pixels(on_gpu.cpu(), on_cpu, [name])


def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    script = tmp_path / "kernel.py"
    script.write_text("from augsearch.augment.kernels.jit import entry\nprint(entry(lambda x: x + 1)(2))")
    (tmp_path / "__pycache__").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(script))
    result = subprocess.run(
        [sys.executable, script], env=os.environ | blocked, capture_output=True, text=True
    )
    assert result.stdout == "3\n", result.stderr


GAMMA = Operation("gamma", "gamma {amount}", "exponent", 1.0, (0.1, 10.0), (0.5, 2.0), anchor=1.0)


def gamma(images, exponents):
    return images.clamp_min(1e-6) ** exponents.view(-1, 1, 1, 1)


def test_a_users_operation_is_sampled_between_kernels(register, images):
    register(GAMMA, gamma)
    stages = [
        always(*step).views[0].stages[0] for step in [("brightness", 0.5), ("gamma", 2), ("solarize", 0)]
    ]
    (view,) = sample_views(Policy(views=[View(stages=stages)]), images, (20, 28), (0,))
    torch.testing.assert_close(view, 1 - (images / 510) ** 2)


def test_a_users_operation_is_searched(register, images):
    register(GAMMA, gamma)
    relaxed = RelaxedPolicy(bare_space().only(["gamma"]), 1, temperature=0.1, magnitudes="constant", seed=0)
    optimiser = torch.optim.Adam(relaxed.parameters(), lr=0.05)
    for step in range(150):
        optimiser.zero_grad()
        views = relaxed.blend(images / 255, relaxed.draw(8, (step,)))
        (views - (images / 255) ** 1.7).square().mean().backward()
        optimiser.step()
    ((choice,),) = relaxed.to_policy().views[0].stages
    assert choice.p > 0.95
    assert choice.ops[0].range == pytest.approx((1.7, 1.7), abs=0.05)


def test_a_users_random_operation_follows_the_seed_and_leaves_torchs_alone(register, images):
    register(Operation("speckle", "speckle"), lambda x, _: x * torch.rand_like(x))
    state = torch.get_rng_state()
    first, again, other = (
        sample_views(always("speckle"), images, (20, 28), (seed,))[0] for seed in (0, 0, 1)
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_wrong_user_operation_is_told_why(register, images):
    with pytest.raises(InputError, match="'hue' is a built-in"):
        register(dataclasses.replace(GAMMA, name="hue"), gamma)
    with pytest.raises(InputError, match="within its bounds"):
        register(dataclasses.replace(GAMMA, search_range=(0, 2)), gamma)
    register(GAMMA, lambda x, _: x[:, :1])
    with pytest.raises(InputError, match=r"'gamma' must return .*got \[8, 1, 20, 28\]"):
        apply_operation("gamma", images / 255, torch.ones(8), torch.arange(8))
