from collections import Counter

import numpy as np
import pytest
import torch
from scipy import stats
from torchvision.transforms import v2

from augsearch.augment.draws import draw_views
from augsearch.policy.schema import Choice, Crop, Policy, Step, View


def boxes_of(policy, batch=16, source=(40, 40), size=(32, 32), seed=(0,)):
    return np.concatenate([draws.boxes for draws in draw_views(policy, batch, source, size, seed)])


@pytest.mark.parametrize("source", [(64, 64), (48, 170), (170, 48)])
def test_crops_are_distributed_as_torchvisions(source):
    torch.manual_seed(0)
    crop, image = v2.RandomResizedCrop(32), [torch.empty(3, *source)]
    theirs = np.array([list(crop.make_params(image).values()) for _ in range(1500)])
    ours = boxes_of(Policy(views=[View(crop=Crop())]), 10_000, source)
    for side in range(4):
        assert stats.ks_2samp(ours[:, side], theirs[:, side]).statistic < 0.05
    assert (ours[:, :2] + ours[:, 2:]).max(axis=0).tolist() == list(source)


def test_a_relative_ratio_covers_wide_frames():
    def largest_share(policy):
        return boxes_of(policy, 2000, (480, 854), (480, 854))[:, 2:].prod(axis=1).max() / (480 * 854)

    assert largest_share(Policy(views=[View(crop=Crop())])) < 0.751
    assert largest_share(Policy.load("crop")) > 0.97


def test_policies_with_one_crop_get_the_same_crops_and_flips():
    crop, simclr, byol = (Policy.load(name) for name in ("crop", "simclr", "byol"))
    assert boxes_of(crop).tolist() == boxes_of(simclr).tolist() == boxes_of(byol).tolist()
    flips = [
        draw_views(policy, 16, (40, 40), (32, 32), (0,))[0].operations[0].tolist()
        for policy in (crop, simclr)
    ]
    assert flips[0] == flips[1]
    assert boxes_of(crop)[:16].tolist() != boxes_of(crop)[16:].tolist()
    assert boxes_of(crop, seed=(0, 1, 0)).tolist() != boxes_of(crop, seed=(0, 0, 1)).tolist()


def test_threads_change_no_draw():
    alone, together = (draw_views(Policy.load("dino"), 600, (40, 40), (32, 32), (0,), n) for n in (1, 3))
    for one, other in zip(alone, together, strict=True):
        np.testing.assert_equal(vars(one), vars(other))


def test_a_stage_draws_one_choice_with_uniform_magnitudes_and_even_signs():
    rotate = Choice(p=0.6, ops=[Step(op="rotate", range=(10, 30), random_sign=True)])
    pair = Choice(p=0.1, ops=[Step(op="grey"), Step(op="brightness", range=(0.5, 0.5))])
    policy = Policy(views=[View(stages=[[rotate, Choice(p=0, ops=[Step(op="flip_y")]), pair], []])])
    (draws,) = draw_views(policy, 20_000, (8, 8), (8, 8), (0,))
    names = np.array(["", *draws.names])[draws.operations]
    shares = {steps: count / 20_000 for steps, count in Counter(map(tuple, names.T)).items()}
    assert shares == pytest.approx(
        {("rotate", ""): 0.6, ("grey", "brightness"): 0.1, ("", ""): 0.3}, abs=0.01
    )
    degrees = draws.magnitudes[names == "rotate"]
    assert np.mean(degrees < 0) == pytest.approx(0.5, abs=0.015)
    assert stats.kstest(degrees[degrees < 0], "uniform", (-30, 20)).statistic < 0.025
    assert set(draws.magnitudes[names == "brightness"]) == {0.5}


def test_colour_jitter_is_one_gate_in_any_order():
    (draws,) = draw_views(Policy.load("simclr"), 10_000, (8, 8), (8, 8), (0,))
    orders = Counter(map(tuple, draws.operations[1:5].T))
    assert orders.pop((0, 0, 0, 0)) / 20_000 == pytest.approx(0.2, abs=0.01)
    assert len(orders) == 24
    assert stats.chisquare(list(orders.values())).pvalue > 0.001
    hues = draws.magnitudes[draws.operations == 1 + draws.names.index("hue")]
    assert stats.kstest(hues, "uniform", (-0.2, 0.4)).statistic < 0.015
