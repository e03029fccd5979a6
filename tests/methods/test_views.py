"""The views that methods take. The expected losses are worked out one image at a time."""

import math
from itertools import permutations
from statistics import mean

import pytest
import torch
from lightly.loss import NTXentLoss
from torch import nn
from torch.nn.functional import cosine_similarity
from torch.utils.flop_counter import FlopCounterMode

from augsearch import InputError
from augsearch.encoders.convnets import small
from augsearch.methods.catalogue import method_names, method_views
from augsearch.methods.registry import METHODS, hyperparameters
from augsearch.methods.simclr import multi_positive_nt_xent
from augsearch.policy.schema import Crop, Policy, View, preset
from augsearch.settings.loading import load_settings
from augsearch.training.monitor import Monitor

CPU, BATCH, TEMPERATURE = torch.device("cpu"), 5, 0.2
PAIRWISE = ["simclr", "moco", "byol", "simsiam", "nnclr"]
SIX = Policy(views=[View(count=2, crop=Crop()), View(count=4, relative_size=0.5, crop=Crop())])


def built(name, encoder=None, width=12):
    torch.manual_seed(0)
    encoder = encoder or nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten())
    return METHODS[name](encoder, width, hyperparameters(name, load_settings(), encoder="small", images=40))


def views_of(*sides):
    return [torch.randn(BATCH, 3, side, side) for side in sides]


def cos(x, y):
    return float(cosine_similarity(x, y, dim=0))


def contrast(anchor, positive, negatives):
    own, *others = (math.exp(cos(anchor, each) / TEMPERATURE) for each in (positive, *negatives))
    return -math.log(own / (own + sum(others)))


def others(i, *views):
    return [view[j] for view in views for j in range(BATCH) if j != i]


def expected_loss(name, method, views, key):
    pairs = [(a, b, i) for a, b in permutations(range(len(views)), 2) for i in range(BATCH)]
    z = [(method.student if name in ("moco", "byol") else method.network)(view) for view in views]
    if name == "simclr":
        return mean(contrast(z[a][i], z[b][i], others(i, *z)) for a, b, i in pairs)
    if name == "moco":
        keys, queue = method.teacher(views[key]), method.criterion.memory_bank.bank
        return mean(contrast(z[a][i], keys[i], queue) for a, b, i in pairs if b == key)
    p = [method.predictor(each) for each in z]
    if name == "nnclr":
        n = [
            [max(method.queue.bank, key=lambda entry, row=row: cos(entry, row)) for row in each] for each in z
        ]
        both_ways = (((n[a], p[b], i), (p[b], n[a], i)) for a, b, i in pairs)
        return mean(contrast(x[i], y[i], others(i, x, y)) for ways in both_ways for x, y, i in ways)
    targets = [method.teacher(view) for view in views] if name == "byol" else z
    return mean(-cos(p[a][i], targets[b][i]) for a, b, i in pairs)


@pytest.mark.parametrize(("sides", "key"), [((8, 4), 1), ((8, 4, 4), 0), ((4, 8, 6, 8), 3)])
@pytest.mark.parametrize("name", PAIRWISE)
@torch.no_grad()
def test_the_loss_of_any_views(name, sides, key):
    # In eval mode batch norm treats each image alone, however the views are joined.
    method = built(name).eval()
    for parameter in method.parameters():
        parameter += 0.05 * torch.randn_like(parameter)
    views = views_of(*sides)
    expected = expected_loss(name, method, views, key)
    assert float(method(views)) == pytest.approx(expected, abs=1e-5)


def test_on_two_views_the_loss_with_many_positives_has_lightlys_gradient():
    torch.manual_seed(0)
    z = torch.randn(2, 7, 4, requires_grad=True)
    ours, theirs = multi_positive_nt_xent(z, 0.3), NTXentLoss(0.3)(*z)
    torch.testing.assert_close(torch.autograd.grad(ours, z), torch.autograd.grad(theirs, z))


@pytest.mark.parametrize("name", ["moco", "nnclr"])
def test_a_queue_gains_one_large_view_of_each_image(name):
    method, views = built(name).eval(), views_of(8, 4, 4)
    queue, network = (
        (method.queue, method.network) if name == "nnclr" else (method.criterion.memory_bank, method.teacher)
    )
    method(views)
    assert queue.bank_ptr == BATCH
    torch.testing.assert_close(cosine_similarity(queue.bank[:BATCH], network(views[0])), torch.ones(BATCH))


@pytest.mark.parametrize("name", PAIRWISE)
def test_small_views_cost_what_their_pixels_cost(name):
    def convolution_flops(*sides):
        method = built(name, small(3), 256)
        with FlopCounterMode(display=False) as counter:
            method(views_of(*sides))
        return counter.get_flop_counts()["Global"][torch.ops.aten.convolution]

    assert convolution_flops(32, 16, 16, 16, 16) == convolution_flops(32, 32)


@pytest.mark.parametrize("name", PAIRWISE)
def test_six_views_can_train_but_a_users_six_are_laid_over_two(context_for, name):
    context = context_for(method=name)
    assert [(view.count, view.relative_size) for view in context.space.fitted(SIX).views] == [(2, 1)]
    start, _ = context.pretraining(SIX, name, 0, 0).run(CPU, Monitor())
    end, losses = context.pretraining(SIX, name, 2, 0).run(CPU, Monitor())
    assert losses.isfinite().all()
    assert not torch.equal(start.backbone[0].weight, end.backbone[0].weight)


@pytest.mark.parametrize("name", method_names())
def test_a_method_keeps_its_own_preset_and_refuses_one_view(context_for, name):
    assert sum(view.count for view in preset(name).views) in method_views(name).kept
    with pytest.raises(InputError, match=f"{name} cannot train on 1 view"):
        context_for().pretraining(Policy(views=[View()]), name, 1, 0).run(CPU, Monitor())


@pytest.mark.parametrize("name", ["swav", "dino"])
def test_multi_crop_methods_keep_six_views(context_for, name):
    assert context_for(method=name).space.fitted(SIX) == SIX
