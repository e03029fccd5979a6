import copy

import numpy as np
import pytest
import torch
from torch import nn

from augsearch.analysis.landscapes import Surface, filter_normalised_direction, loss_grid
from augsearch.settings.explain import LandscapeSettings

SETTINGS = LandscapeSettings(points=5, extent=0.4)


@pytest.fixture
def network():
    torch.manual_seed(0)
    layers = nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(16, 3)
    return nn.Sequential(*layers).double()


def output_size(network):
    images = torch.randn(8, 2, 4, 4, generator=torch.Generator().manual_seed(1)).double()
    return float(network(images).square().mean())


def test_each_filter_of_a_direction_has_its_own_filters_norm_and_only_weights_move(network):
    with torch.no_grad():
        network[0].weight.mul_(torch.tensor([100, 1, 0.01, 0]).view(4, 1, 1, 1))
    direction = filter_normalised_direction(network, torch.Generator().manual_seed(0))
    assert direction.keys() == {"0.weight", "4.weight"}
    for name, drawn in direction.items():
        for ours, theirs in zip(drawn, network.get_parameter(name).detach(), strict=True):
            assert float(ours.norm()) == pytest.approx(float(theirs.norm()))


def test_the_grid_of_a_quadratic_bowl_on_paper():
    # One weight of 3 has directions of 3 or -3, so the loss is 9 (alpha +- beta)^2.
    layer = nn.Linear(1, 1)
    nn.init.constant_(layer.weight, 3)
    grid = loss_grid(
        layer, lambda each: float((each.weight - 3) ** 2), LandscapeSettings(points=3, extent=1), 0
    )
    bowl = [[36, 9, 0], [9, 0, 9], [0, 9, 36]]
    assert grid.tolist() in (bowl, bowl[::-1])
    assert Surface(policy="p", centre=0, losses=bowl).rise == (2 * 36 + 4 * 9) / 8


def test_rescaling_that_keeps_the_function_keeps_the_landscape(network):
    rescaled = copy.deepcopy(network)
    with torch.no_grad():
        for values in (rescaled[0].weight, rescaled[0].bias):
            values.mul_(50)
        rescaled[1].running_var.mul_(50**2)
    grid, same = (loss_grid(each, output_size, SETTINGS, 0) for each in (network, rescaled))
    np.testing.assert_allclose(grid, same, rtol=1e-4)
    assert grid.max() > 1.2 * grid.min()


def test_the_centre_is_the_network_in_eval_mode_and_nothing_in_it_changes(network):
    before = copy.deepcopy(network.state_dict())
    grid = loss_grid(network, output_size, SETTINGS, 0)
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)
    with torch.no_grad():
        assert grid[2, 2] == output_size(network.eval())
