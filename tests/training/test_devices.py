"""What a GPU would run, on the CPU; and on the GPU too where there is one."""

import io
from contextlib import ExitStack

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from augsearch.augment.batched import render_batched
from augsearch.augment.draws import draw_views
from augsearch.augment.functions import _called
from augsearch.encoders import recomputing
from augsearch.encoders.weights import serialise
from augsearch.errors import InputError
from augsearch.methods.learner import Learner
from augsearch.methods.registry import METHODS, hyperparameters
from augsearch.policy.operations import operations
from augsearch.policy.schema import Choice, Crop, Policy, Step, View
from augsearch.runs.folder import CURVES
from augsearch.settings.loading import load_settings
from augsearch.strategies.gradient.ascent import Ascent
from augsearch.strategies.gradient.dda import LidObjective
from augsearch.strategies.gradient.frozen import neighbourhoods
from augsearch.training.devices import working_on
from augsearch.training.feeding import Resident, Streamed
from augsearch.training.monitor import Monitor
from augsearch.training.optimisers import create_optimiser

CPU = torch.device("cpu")


def test_the_batched_path_never_reads_from_the_device():
    """Meta tensors hold no values, so any read raises."""
    steps = (Step(op=r.name, range=r.search_range if r.has_magnitude else None) for r in operations())
    policy = Policy(
        views=(View(count=2, crop=Crop(), stages=tuple((Choice(p=0.7, ops=(s,)),) for s in steps)),)
    )
    (draws,) = draw_views(policy, 8, (20, 20), (12, 12), (0,))

    views = render_batched(torch.empty(8, 3, 20, 20, dtype=torch.uint8, device="meta"), draws)

    assert set(draws.operations.ravel()) == set(range(len(operations()) + 1))
    assert (views.shape, views.is_meta) == ((16, 3, 12, 12), True)


class NoMasks(TorchFunctionMode):
    """On a GPU these wait for the host, and on meta tensors they pass."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        assert function.__name__ != "trace"
        if function.__name__ == "__getitem__":
            assert not any(getattr(each, "dtype", None) == torch.bool for each in tree_leaves(args[1]))
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("views", [2, 3])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("where", ["meta", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_training_step_never_reads_from_the_device(where, method, views):
    hyper = hyperparameters(
        method, load_settings(overrides={"optimiser": "lars"}), encoder="small", images=40
    )
    encoder = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(4, 4))
    learner = Learner(METHODS[method], encoder, 4, hyper, [range(views)])
    optimiser, images = (
        create_optimiser(learner.to(where), hyper),
        torch.randn(views, 6, 1, 2, 2, device=where),
    )
    with ExitStack() as stack, NoMasks():
        if where == "cuda":
            stack.callback(torch.cuda.set_sync_debug_mode, "default")
            torch.cuda.set_sync_debug_mode("error")
        learner(list(images)).backward()
        optimiser.step()
        learner.after_step()
    assert learner.encoder[1].weight.grad.device.type == where


@pytest.mark.parametrize("feed", [Resident, Streamed])
def test_a_feed_gives_the_rows_asked_for_whatever_was_announced(context_for, feed, device):
    pixels = context_for().development.pixels
    fed, (first, second, third) = feed(pixels, device), np.random.default_rng(0).integers(120, size=(3, 9))
    for rows, coming in ((first, second), (second, first), (third, None)):
        np.testing.assert_array_equal(fed.take(rows, coming).cpu(), pixels.take(rows))


def test_bf16_trains_nearly_as_fp32_does_with_its_loss_in_fp32(context_for, device):
    losses = {}
    for precision in ("fp32", "bf16"):
        context = context_for(precision=precision)
        encoder, losses[precision] = context.pretraining(context.space.base, "simclr", 3, 0).run(
            device, Monitor()
        )
    assert encoder.train()(torch.rand(2, 3, 16, 16, device=device)).dtype == torch.float32
    assert not torch.equal(*losses.values())
    torch.testing.assert_close(*losses.values(), atol=0.1, rtol=0)


def test_recomputing_changes_no_weight_and_no_statistic(context_for):
    states = []
    for recompute in (False, True):
        context = context_for(encoder="test_resnet", size=32, recompute=recompute)
        states.append(
            context.pretraining(context.space.base, "simclr", 2, 0).run(CPU, Monitor())[0].state_dict()
        )
    torch.testing.assert_close(*states, atol=1e-6, rtol=0)


@pytest.mark.parametrize("gradient", ["paper", "counterfactual"])
def test_searching_in_chunks_finds_the_same_policy(context_for, monkeypatch, gradient):

    context = context_for(**{"dda.batch_size": 20, "dda.stages": 2, "dda.gradient": gradient})
    encoder, _ = context.pretraining(context.space.base, "simclr", 20, 0).run(CPU, Monitor())
    frozen = context.encoder.starting_from(serialise(encoder.backbone))
    space = context.space.only(["brightness", "blur", "hue", "noise"])
    ascent = Ascent(LidObjective, frozen, space, neighbourhoods(context, context.train), 3, 0)

    whole = np.load(io.BytesIO(ascent.run(CPU, Monitor()).files[CURVES]))
    monkeypatch.setattr(recomputing, "_PIXELS_AT_ONCE", 7 * 16 * 16)
    chunked = np.load(io.BytesIO(ascent.run(CPU, Monitor()).files[CURVES]))

    assert np.ptp(whole["probabilities"][-1]) > 0.01
    for name in ("lid", "probabilities", "ranges"):
        np.testing.assert_allclose(chunked[name], whole[name], rtol=2e-3, atol=1e-4)


def test_running_out_of_memory_gives_advice(device):
    with (
        pytest.raises(InputError, match=r"ran out of memory\. Lower workers=, batch_size"),
        working_on(str(device)),
    ):
        torch.empty(2**50, device=device)


def test_bf16_gradients_hold_where_a_map_is_one_pixel_wide(context_for):
    images, gradients = torch.rand(32, 3, 7, 7, generator=torch.Generator().manual_seed(0)), []
    for precision in ("fp32", "bf16"):
        torch.manual_seed(0)
        encoder = context_for(precision=precision).encoder.build(CPU)
        (encoder(images) * torch.randn(32, 256)).sum().backward()
        gradients.append(encoder.backbone[9].weight.grad)
    assert (gradients[0] - gradients[1]).norm() < 0.2 * gradients[0].norm()


class AsOnGpu(torch.Tensor):
    """Answers as a CUDA tensor does, until `.cpu()`."""

    is_cpu, is_cuda = False, True

    def numpy(self):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    def cpu(self):
        return self.as_subclass(torch.Tensor).clone()


def test_a_frozen_encoder_computes_in_fp32_whatever_it_trains_in(context_for, device):
    images, features = torch.rand(8, 3, 16, 16, device=device), []
    for precision in ("fp32", "bf16"):
        torch.manual_seed(0)
        encoder = context_for(precision=precision).encoder.build(device).eval()
        features.append(encoder(images.as_subclass(AsOnGpu)).cpu())
    torch.testing.assert_close(*features, atol=1e-6, rtol=0)


@pytest.mark.parametrize("needs_gradient", [False, True])
def test_an_operation_that_calls_numpy_runs_on_any_device(needs_gradient):
    def lift(images, amounts):
        return torch.from_numpy(images.numpy() + amounts.numpy()[:, None, None, None])

    images = torch.zeros(2, 1, 2, 2, requires_grad=needs_gradient)
    result = _called(lift, images.as_subclass(AsOnGpu), torch.tensor([0.25, 0.5]).as_subclass(AsOnGpu))
    assert result.mean((1, 2, 3)).tolist() == [0.25, 0.5]
    if needs_gradient:
        assert torch.autograd.grad(result.sum(), images)[0].eq(1).all()
