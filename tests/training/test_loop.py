import copy

import numpy as np
import pytest
import torch
from lightly.utils.lars import LARS

from augsearch.policy.schema import Policy
from augsearch.settings.tuning import Optimisation
from augsearch.training.loop import DivergedError, train
from augsearch.training.monitor import Monitor
from augsearch.training.optimisers import create_optimiser, rate_factor

CPU = torch.device("cpu")


class Scalar(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))

    def forward(self, factor):
        return factor * self.weight**2


def descend(factors):
    module = Scalar()
    optimiser = torch.optim.SGD(module.parameters(), lr=0.25)
    options = {"schedule": "constant", "seed": 0, "monitor": Monitor(), "stage": ""}
    return train(module, factors.__getitem__, optimiser, steps=len(factors), **options)


def test_gradient_descent_worked_on_paper():
    assert descend([1, 1, 1]).tolist() == [1, 1 / 4, 1 / 16]


def test_a_loss_that_is_not_finite_ends_the_training_and_names_the_step():
    with pytest.raises(DivergedError, match="step 2"):
        descend([1, float("nan"), 1])


def test_the_cosine_schedule_warms_up_and_then_decays():
    assert [rate_factor("cosine", step, 100) for step in (0, 9, 10, 55)] == pytest.approx([0.1, 1, 1, 0.5])


def test_an_epoch_shows_each_image_at_most_once_in_a_new_order(context_for):
    context = context_for(batch_size=119)
    batches = context.pretraining(context.space.base, "simclr", 2, 0).batches(CPU)
    first, second = batches.positions(0), batches.positions(1)
    assert len(set(first)) == len(set(second)) == 119
    assert not np.array_equal(first, second)
    assert np.array_equal(batches.positions(0), first)


def test_two_policies_share_weights_order_and_crops(context_for):
    context = context_for()
    never = context.space.base.model_dump()
    never["views"][0]["stages"] += ([{"p": 0, "ops": [{"op": "flip_y"}]}],)
    losses = [
        context.pretraining(policy, "simclr", 3, seed).run(CPU, Monitor())[1]
        for policy, seed in (
            (context.space.base, 0),
            (Policy.model_validate(never), 0),
            (context.space.base, 1),
        )
    ]
    assert torch.equal(losses[0], losses[1])
    assert not torch.equal(losses[0], losses[2])


def test_lars_keeps_its_trust_ratio_without_decay():
    layer = torch.nn.Linear(1, 1, bias=False)
    layer.weight.data, layer.weight.grad = torch.tensor([[2.0]]), torch.tensor([[50.0]])
    optimisation = Optimisation(optimiser="lars", learning_rate=1, weight_decay=0, schedule="constant")
    create_optimiser(layer, optimisation).step()
    assert layer.weight.item() == pytest.approx(2 - 0.001 * 2)


def test_lars_takes_the_steps_of_lightlys():
    torch.manual_seed(0)
    ours, images = torch.nn.Linear(4, 3), torch.randn(6, 4)
    theirs = copy.deepcopy(ours)
    optimisation = Optimisation(optimiser="lars", learning_rate=0.5, weight_decay=0.1, schedule="constant")
    groups = [{"params": [theirs.weight], "weight_decay": 0.1}, {"params": [theirs.bias]}]
    pairs = (ours, create_optimiser(ours, optimisation)), (theirs, LARS(groups, 0.5, momentum=0.9))
    for layer, optimiser in pairs * 3:
        optimiser.zero_grad()
        layer(images).square().mean().backward()
        optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_checkpoint_is_no_larger_than_its_tensors():
    saved, weights = [], torch.randn(250_000)
    Monitor(save=saved.append, save_every=0).stepped("stage", 1, 2, lambda: {"weights": weights})
    assert len(saved[0]) < 1.01 * weights.nbytes
    assert torch.equal(Monitor(saved[0]).restore("stage")["weights"], weights)
