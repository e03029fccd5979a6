"""The exported forms of the operations that draw a place or a direction, measured as Augmenter's are."""

import numpy as np
import pytest
import torch
from scipy import stats

from tests.exporters.views import DISTINCT_TARGETS, draw, one_step, reference

SIZE = (24, 32)
Y, X = torch.from_numpy(np.indices(SIZE)).float()
POINT = ((Y == 12) & (X == 16)).float()


def of_boxes(views):
    erased = 1 - views[:, 0]
    return [erased.amax(2).sum(1), erased.sum((1, 2)), *((erased * ramp).sum((1, 2)) for ramp in (X, Y))]


def of_shifts(views):
    shifts = (32 * views - torch.stack([X, Y]))[..., 4:-4, 4:-4]
    return [*shifts.std((2, 3)).T, shifts.diff(dim=2).std((1, 2, 3)), shifts[:, 0, 5, 5]]


def of_lines(views):
    x, y = X - 16, Y - 12
    return [(views[:, 0] * moment).sum((1, 2)) for moment in (x * x, x * y, x * x + y * y)]


@pytest.mark.parametrize("target", DISTINCT_TARGETS)
@pytest.mark.parametrize(
    ("name", "magnitude", "image", "measures"),
    [
        ("erase", 0.3, torch.ones(2, *SIZE), of_boxes),
        ("elastic", 0.08, torch.stack([X, Y]) / 32, of_shifts),
        ("motion_blur", 0.25, POINT.expand(2, -1, -1), of_lines),
    ],
    ids=["erase", "elastic", "motion_blur"],
)
def test_draws_are_augmenters_and_a_fifth_less_shows(exported, target, name, magnitude, image, measures):
    def distance(found, magnitude):
        (wanted,) = reference(one_step(name, (magnitude, magnitude)), SIZE, image, 600)
        pairs = zip(measures(found), measures(wanted), strict=True)
        return max(stats.ks_2samp(*pair, method="asymp").statistic for pair in pairs)

    transform = exported(one_step(name, (magnitude, magnitude)), target, SIZE, channels=2)
    (views,) = draw(transform, target, image, 150)
    assert distance(views, magnitude) < 0.2 < distance(views, 0.8 * magnitude)
