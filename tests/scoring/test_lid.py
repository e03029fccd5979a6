import math

import numpy as np
import pytest
import torch

from augsearch.errors import InputError
from augsearch.scoring import lid as lid_module
from augsearch.scoring.lid import (
    LOWEST_DIMENSION,
    dimension_from_distances,
    lid,
    local_dimension,
    near_in_time,
)


def normal(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)


def log_gradient(features, **options):
    features = features.clone().requires_grad_()
    local_dimension(features, 16, **options).log().sum().backward()
    return features.grad


def test_estimator_on_paper():
    assert dimension_from_distances(torch.tensor([1.0, 2.0, 3.0, 7.0])) == pytest.approx(2 / 5)


@pytest.mark.parametrize("dimension", [1, 2, 4, 8])
def test_recovers_the_dimension_of_a_sphere_in_a_wide_space(dimension):
    sphere = torch.nn.functional.normalize(normal(1500, dimension + 1))
    features = sphere @ torch.linalg.qr(normal(64, dimension + 1, seed=1)).Q.T
    assert lid(features.float()).log().mean().exp() == pytest.approx(dimension, rel=0.1)


def test_agrees_with_scikit_dimension():
    skdim = pytest.importorskip("skdim")
    features = normal(200, 5)
    theirs = skdim.id.MOM().fit_transform_pw(features.numpy(), n_neighbors=16)
    # Their mean takes in the k-th distance too, which turns d into (k d + 1) / (k - 1).
    np.testing.assert_allclose((16 * lid(features) + 1) / 15, theirs, rtol=1e-9)


def test_gradcheck():
    assert torch.autograd.gradcheck(lambda features: lid(features, k=4), normal(10, 3).requires_grad_())


def test_detached_neighbours_get_no_gradient():
    features = normal(30, 4).requires_grad_()
    for detach, rows_moved in [(True, 1), (False, 17)]:
        (gradient,) = torch.autograd.grad(
            local_dimension(features, 16, detach_neighbours=detach)[0], features
        )
        assert gradient.any(dim=1).sum() == rows_moved


@pytest.mark.parametrize(("scale", "shift"), [(1e-20, 0), (1e20, 0), (1, 1000)])
def test_ignores_scale_and_shift(scale, shift):
    features = normal(64, 32)
    torch.testing.assert_close(
        lid((features * scale + shift).float()), lid(features).float(), rtol=2e-3, atol=0
    )


def test_half_precision_and_autocast_lose_nothing_more():
    features = normal(64, 32).bfloat16()
    with torch.autocast("cpu"):
        assert torch.equal(lid(features), lid(features.double()).float())


@pytest.mark.parametrize("jitter", [0, 1e-7])
def test_repeated_rows_count_once(jitter):
    distinct = normal(40, 8)
    features = torch.cat([distinct, distinct[:1] + jitter * normal(30, 8, seed=1)])
    torch.testing.assert_close(lid(features)[:40], lid(distinct))
    torch.testing.assert_close(lid(features)[40:], lid(distinct)[0].expand(30), rtol=1e-4, atol=0)
    assert log_gradient(features).abs().max() < 31 * log_gradient(distinct).abs().max()


@pytest.mark.parametrize(
    "features",
    [
        torch.zeros(20, 4),
        torch.full((20, 4), 0.3),
        torch.eye(20),
        torch.eye(2).repeat(16, 1),
        torch.eye(2)[[0] + [1] * 19],
    ],
)
def test_equal_distances_earn_nothing(features):
    assert lid(features).tolist() == pytest.approx([LOWEST_DIMENSION] * len(features))
    assert not log_gradient(features).any()


def test_too_few_distinct_rows_stay_finite():
    features = normal(6, 4).repeat(4, 1)
    assert lid(features).max() < 10
    assert log_gradient(features).abs().max() < 100


def test_chunks_change_neither_values_nor_gradients(monkeypatch):
    features = normal(50, 6)[[*range(50), 3, 3, 40]]
    excluded = normal(53, 53, seed=1) > 1
    whole = local_dimension(features, 16, excluded=excluded), log_gradient(features)
    monkeypatch.setattr(lid_module, "_ELEMENTS_AT_ONCE", 500)
    torch.testing.assert_close(
        (local_dimension(features, 16, excluded=excluded), log_gradient(features)), whole
    )


def test_neighbours_in_time_hide_the_dimension_until_excluded():
    features = normal(100, 8).repeat_interleave(10, dim=0) + 0.01 * normal(1000, 8, seed=1)
    excluded = near_in_time(np.arange(1000) // 10, np.arange(1000.0) % 10, seconds=10)
    assert lid(features).median() < 1
    assert local_dimension(features, 16, excluded=excluded).median() > 5


def test_a_row_left_with_too_few_neighbours_ignores_its_exclusions():
    features, excluded = normal(20, 4), torch.zeros(20, 20, dtype=torch.bool)
    excluded[0, :10] = excluded[1, 17:] = True
    found = local_dimension(features, 16, excluded=excluded)
    assert found[0] == lid(features)[0]
    assert found[1] == pytest.approx(float(lid(torch.cat([features[:17], features[:1] + 100]))[1]))


def test_near_in_time_needs_one_group_and_known_times():
    near = near_in_time(np.array([0, 0, 0, 1, 0]), np.array([0, 2, 5, 0, math.nan]), seconds=2)
    assert near.triu(1).nonzero().tolist() == [[0, 1]]
    assert near_in_time(np.zeros(3, int), None, 2) is None
    assert near_in_time(np.zeros(3, int), np.full(3, math.nan), 2) is None


@pytest.mark.parametrize(
    ("features", "k", "message"),
    [
        (normal(17, 4), 16, "at least 18 images, got 17"),
        (normal(20, 4, 4), 16, r"got \[20, 4, 4\]"),
        (normal(20, 4), 1, "at least 2"),
        (normal(20, 4).numpy(), 16, "as_tensor"),
        (normal(20, 4).log(), 16, "NaN"),
    ],
)
def test_bad_input_names_its_cause(features, k, message):
    with pytest.raises(InputError, match=message):
        lid(features, k)


def test_one_broken_row_makes_a_search_see_nan():
    features = normal(30, 4)
    features[3, 0] = math.inf
    assert local_dimension(features, 16).isnan().all()
