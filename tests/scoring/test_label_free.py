import math

import numpy as np
import pytest
import torch
from torch import nn

from augsearch.scoring.label_free import is_collapsed, rankme


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def test_rankme_on_paper():
    assert rankme(torch.eye(7)) == pytest.approx(7)
    assert rankme(torch.diag(torch.tensor([2.0, 1, 1, 0]))) == pytest.approx(2**1.5)
    assert rankme(torch.ones(5, 3)) == pytest.approx(1)
    assert rankme(torch.zeros(5, 3)) == 0


@pytest.mark.parametrize("jitter", [0, 1e-6, 1e-3, 1e-2])
@pytest.mark.parametrize("shape", [(32, 512), (500, 64)])
@pytest.mark.parametrize("size", [0, 1, 50])
def test_a_constant_with_jitter_is_collapsed(jitter, shape, size):
    assert is_collapsed(size * np.abs(normal(shape[1], seed=1)) + jitter * normal(*shape))


def test_features_that_are_not_finite_are_collapsed_and_have_no_measure():
    features = normal(30, 4)
    features[2, 1] = np.nan
    assert is_collapsed(features)
    assert math.isnan(rankme(features))


@pytest.mark.parametrize("contrast", [1, 0.1, 0.01])
@pytest.mark.parametrize("scale", [1, 1e-8])
def test_an_untrained_encoder_on_faint_images_is_not_collapsed(contrast, scale):
    torch.manual_seed(0)
    layers = [
        layer for sizes in [(3, 32), (32, 64), (64, 128)] for layer in (nn.Conv2d(*sizes, 3, 2, 1), nn.ReLU())
    ]
    images = nn.functional.interpolate(torch.rand(32, 3, 4, 4) - 0.5, size=32, mode="bilinear")
    assert not is_collapsed(scale * nn.Sequential(*layers)(0.5 + contrast * images).mean(dim=(2, 3)))


def test_spread_out_or_low_rank_features_are_not_collapsed():
    assert not is_collapsed(10 + normal(100, 32))
    assert not is_collapsed(10 + 0.01 * normal(100, 1) * normal(1, 32))
