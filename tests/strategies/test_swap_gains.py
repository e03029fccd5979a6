import pytest
import torch

from augsearch.scoring.lid import local_dimension
from augsearch.strategies.gradient.swap_gains import drifts, swap_gains


@pytest.mark.parametrize("k", [2, 5, 16])
@pytest.mark.parametrize("excluding", [False, True])
def test_gains_and_gradients_equal_those_of_swapping_each_row_in_turn(k, excluding):
    generator = torch.Generator().manual_seed(k)
    features = torch.randn(24, 6, generator=generator) + 10
    alternatives = (features + torch.randn(24, 6, generator=generator)).requires_grad_()
    index = torch.arange(24)
    excluded = (index[:, None] - index).abs() <= 1 if excluding else None

    def total(points):
        return local_dimension(points, k, excluded=excluded).log().sum()

    one_by_one = torch.stack(
        [total(alternatives.where(index[:, None] == i, features)) for i in index]
    ) - total(features)
    gains = swap_gains(features, alternatives, k, excluded)
    torch.testing.assert_close(gains, one_by_one, atol=5e-3, rtol=5e-3)
    gradients = [torch.autograd.grad(each.sum(), alternatives)[0] for each in (gains, one_by_one)]
    torch.testing.assert_close(*gradients, atol=2e-2, rtol=2e-2)


def test_repeated_images_keep_it_finite():
    features = torch.ones(20, 4)
    alternatives = features.clone().requires_grad_()
    gains = swap_gains(features, alternatives, 16)
    gains.sum().backward()
    assert gains.tolist() == [0] * 20
    assert alternatives.grad.isfinite().all()


def test_drift_is_counted_in_neighbourhood_radii():
    line = torch.tensor([[0.0, 0], [2, 0], [4, 0], [6, 0]])
    moved = line + torch.tensor([[0.0, 0], [0, 3], [6, 0], [0, 1.5]])
    # The second neighbours lie at 4, 2, 2 and 4.
    assert drifts(line, moved, k=2).tolist() == pytest.approx([0, 1, 4, 0.25], abs=1e-5)
