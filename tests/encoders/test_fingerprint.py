"""Trials of two encoders share a key only if the encoders are the same."""

import copy
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from augsearch.training.monitor import Monitor


class Net(nn.Module):
    def __init__(self, finish=lambda self, maps: maps.mean((2, 3)), initialise=lambda weight: None):
        super().__init__()
        self.layer, self.finish = nn.Conv2d(3, 4, 3), finish
        with torch.no_grad():
            initialise(self.layer.weight)

    def forward(self, images):
        return self.finish(self, self.layer(images))


def scaled_by(values):
    return lambda: Net(lambda self, maps: maps.mean((2, 3)) * torch.tensor(values))


def dropping(share):
    return lambda: Net(lambda self, maps: nn.functional.dropout(maps.mean((2, 3)), share, self.training))


FACTORIES = [
    Net,
    lambda: Net(lambda self, maps: maps.amax((2, 3))),
    lambda: Net(initialise=nn.init.orthogonal_),
    lambda: Net(initialise=lambda weight: weight[0, 0, 0, 0].fill_(1)),
    lambda: Net(initialise=lambda weight: weight.copy_(torch.tensor(np.random.rand(4, 3, 3, 3)))),  # noqa: NPY002
    lambda: Net(initialise=lambda weight: weight.copy_(torch.tensor(np.random.default_rng().random(3)))),
    lambda: Net(initialise=lambda weight: weight.requires_grad_(False)),
    *(scaled_by([1, 1, 1, last]) for last in (2, 3)),
    *(dropping(share) for share in (0.1, 0.2)),
]


def key_of(context):
    return context.validation_trial(context.space.base, "simclr", 2, 0, "search", "").key


def test_factories_that_print_alike_have_keys_of_their_own_that_repeat(context_for):
    assert len({repr(factory()) for factory in FACTORIES}) == 1
    first, again = ([key_of(context_for(factory)) for factory in FACTORIES] for _ in range(2))
    assert len(set(first)) == len(FACTORIES)
    assert first == again


def test_modules_with_equal_weights_differ_by_their_forward_pass(context_for):
    one = Net()
    same, other = copy.deepcopy(one), copy.deepcopy(one)
    other.finish = lambda self, maps: maps.relu().mean((2, 3))
    assert key_of(context_for(one)) == key_of(context_for(same)) != key_of(context_for(other))


@pytest.mark.filterwarnings("ignore:Lazy modules")
def test_another_process_with_other_threads_gets_the_same_fingerprint():
    script = """
import torch
from augsearch.encoders.fingerprint import fingerprint
def make():
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(768, 300), torch.nn.LazyLinear(4))
    torch.nn.init.orthogonal_(network[1].weight)
    return network
found = fingerprint(make, 3, (16, 16))
"""
    exec(script, here := {})
    there = [sys.executable, "-c", f"import torch; torch.set_num_threads(2){script}print(found)"]
    assert subprocess.run(there, capture_output=True, text=True, check=True).stdout.strip() == here["found"]


def test_a_factory_that_returns_one_module_never_has_it_trained(context_for):
    network = Net()
    before, context = copy.deepcopy(network.state_dict()), context_for(lambda: network)
    encoder, _ = context.pretraining(context.space.base, "simclr", 2, 0).run(torch.device("cpu"), Monitor())
    torch.testing.assert_close(network.state_dict(), before)
    assert not torch.equal(encoder.backbone.layer.weight, before["layer.weight"])
