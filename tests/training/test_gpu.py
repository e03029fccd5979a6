import pytest
import torch

import augsearch
from augsearch.augment.sampled import sample_views
from augsearch.methods.registry import METHODS
from augsearch.policy.schema import Policy
from augsearch.settings.strategies import STRATEGIES
from augsearch.training.monitor import Monitor

pytestmark = pytest.mark.gpu

CPU, CUDA = torch.device("cpu"), torch.device("cuda")


@pytest.mark.parametrize("preset", ["simclr", "dino", "trivial", "dda-random", "surgical-manual"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16])
def test_views_are_those_of_the_cpu_and_need_no_wait(preset, dtype):
    images = torch.randint(
        torch.iinfo(dtype).max, (16, 3, 40, 56), generator=torch.Generator().manual_seed(0)
    ).to(dtype)
    policy, there = Policy.load(preset), images.to(CUDA)
    torch.cuda.set_sync_debug_mode("error")
    try:
        views = sample_views(policy, there, (32, 32), (0,))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    for ours, expected in zip(views, sample_views(policy, images, (32, 32), (0,)), strict=True):
        # A pixel on a step of solarize, posterize or equalize may fall to either side.
        assert ((ours.cpu() - expected).abs() > 2e-3).float().mean() < 0.01


@pytest.mark.parametrize("method", METHODS)
def test_a_methods_first_loss_is_that_of_the_cpu(context_for, method):
    context = context_for(method=method, size=32, precision="fp32")
    training = context.pretraining(context.space.base, method, 2, 0)
    here, there = (training.run(device, Monitor())[1] for device in (CPU, CUDA))
    # A queue starts from random numbers, which differ between devices.
    assert there[0] == pytest.approx(here[0], abs=0.5 if METHODS[method].has_queue else 0.02)


@pytest.mark.parametrize("compilation", ["on", "graphs"])
def test_compiling_keeps_the_losses(context_for, compilation):
    benches = (context_for(compile=each, precision="fp32") for each in ("off", compilation))
    losses = [
        context.pretraining(context.space.base, "simclr", 4, 0).run(CUDA, Monitor())[1] for context in benches
    ]
    torch.testing.assert_close(*losses, atol=0.05, rtol=0)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_search_with_several_trials_on_one_gpu_learns(stripes_file, tmp_path, strategy):
    settings = {"steps": 40, "batch_size": 32, "device": "cuda"}
    run = augsearch.search(stripes_file, strategy=strategy, settings=settings, out=tmp_path / "run")
    assert next(row.mean for row in run.rows if row.policy == "simclr") > 65
