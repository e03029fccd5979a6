"""Exports draw the same distribution of pixels as Augmenter. `distance` states the tolerance."""

import functools
import itertools

import numpy as np
import pytest
import torch

from augsearch.policy.operations import operation, operations
from augsearch.policy.presets import preset_names
from augsearch.policy.schema import Choice, Crop, Policy, Step, View, digest_of
from tests.exporters.views import (
    DISTINCT_TARGETS,
    distance,
    draw,
    one_step,
    picture,
    reference,
    statistics,
    views_of,
)

SIZE = (20, 20)
IMAGE = picture(size=SIZE)
REFERENCE_DRAWS = 600
RANGES = {
    "rotate": (20, 30),
    **dict.fromkeys(
        ["shear_x", "shear_y", "translate_x", "translate_y", "brightness_add", "hue"], (0.2, 0.3)
    ),
    **dict.fromkeys(["brightness", "contrast", "saturation", "saturation_hsv", "sharpness"], (1.0, 1.5)),
    "solarize": (0.4, 0.6),
    "posterize": (2, 3.4),
    "blur": (0.04, 0.05),
    "noise": (0.1, 0.15),
}


def random_policy(seed, optional=False):
    """Of everything that the format has: choices, chains, shuffles, signs, constants, sizes and crops."""
    rng = np.random.default_rng(seed)
    records = (record for record in operations() if not record.is_own and record.replaceable == optional)
    names = itertools.cycle(rng.permutation([record.name for record in records]))

    def step():
        record = operation(str(next(names)))
        if not record.has_magnitude:
            return Step(op=record.name)
        low, high = sorted(rng.uniform(*record.search_range, 2).round(3).tolist())
        ends = (low, low) if rng.random() < 0.3 else (low, high)
        return Step(op=record.name, range=ends, random_sign=record.signed and rng.random() < 0.7)

    def stage():
        shares = np.floor(100 * rng.dirichlet(np.full(rng.integers(2, 5), 2)))[1:] / 100
        return [
            Choice(p=p, ops=[step() for _ in range(rng.integers(1, 4))], shuffle=rng.random() < 0.5)
            for p in shares.tolist()
        ]

    crop = Crop(scale=(round(rng.uniform(0.1, 0.6), 2), 1), ratio=(0.5, 1.5)) if seed % 2 else None
    return Policy(
        views=[
            View(count=2, relative_size=0.8 if seed % 2 else 1, crop=crop, stages=[stage() for _ in range(3)])
        ]
    )


# Presets that differ only in their origin, such as moco and simsiam, are drawn once.
POLICIES = dict({digest_of(Policy.load(name)): (name, Policy.load(name)) for name in preset_names()}.values())
POLICIES |= {f"random-{seed}": random_policy(seed) for seed in range(4)}
POLICIES["random-optional"] = random_policy(5, optional=True)


def by_entry(policy, views):
    """The statistics of each view entry, whose views are alike."""
    remaining = iter(views)
    return [statistics(torch.cat(list(itertools.islice(remaining, view.count)))) for view in policy.views]


@functools.cache
def wanted(policy):
    return by_entry(policy, reference(policy, SIZE, IMAGE, REFERENCE_DRAWS))


def a_fifth_lower(policy):
    fields = policy.model_dump()
    choices = (choice for view in fields["views"] for stage in view["stages"] for choice in stage)
    for step in (step for choice in choices for step in choice["ops"] if step["range"]):
        step["range"] = [0.8 * end for end in step["range"]]
    return Policy.model_validate(fields)


def off(found, policy):
    return max(map(distance, found, wanted(policy)))


@pytest.mark.parametrize("target", DISTINCT_TARGETS)
@pytest.mark.parametrize("name", POLICIES)
def test_presets_and_random_policies(exported, name, target):
    policy = POLICIES[name]
    calls = 100 if sum(view.count for view in policy.views) == 2 else 50
    found = by_entry(policy, draw(exported(policy, target, SIZE), target, IMAGE, calls))
    assert off(found, policy) < 1
    # Elsewhere a wide or a rare magnitude can hide in so few draws. The tests below take each one alone.
    if name.startswith("evolved") or name in ("byol", "dino", "simclr-half", "random-1"):
        assert off(found, a_fifth_lower(policy)) > 1


@pytest.mark.parametrize("name", POLICIES)
def test_lightly_draws_what_torchvision_draws(exported, name):
    found, same = (draw(exported(POLICIES[name], t, SIZE), t, IMAGE, 2) for t in ("lightly", "torchvision"))
    torch.testing.assert_close(found, same, atol=0, rtol=0)


@pytest.mark.parametrize("target", DISTINCT_TARGETS)
@pytest.mark.parametrize("name", RANGES)
def test_a_range_passes_and_one_off_by_a_fifth_fails(exported, name, target):
    low, high = RANGES[name]
    policy = one_step(name, (low, high))
    found = by_entry(policy, draw(exported(policy, target, SIZE), target, IMAGE, 60))
    assert off(found, policy) < 1 < off(found, one_step(name, (1.2 * low, 1.2 * high)))


@pytest.mark.parametrize("target", DISTINCT_TARGETS)
@pytest.mark.parametrize("name", ["stain", "band_gain"])
def test_a_spread_passes_and_one_off_by_a_fifth_fails(exported, name, target):
    """A spread only bounds further draws, so it is read from how far the views stray."""

    def stray(views):
        return float((views[0] - IMAGE / 255).abs().mean())

    policy = one_step(name, (0.1, 0.1))
    views = draw(exported(policy, target, SIZE), target, IMAGE, 400)
    assert off(by_entry(policy, views), policy) < 1
    right, wrong = (reference(one_step(name, (s, s)), SIZE, IMAGE, REFERENCE_DRAWS) for s in (0.1, 0.12))
    assert stray(views) == pytest.approx(stray(right), rel=0.08)
    assert stray(views) != pytest.approx(stray(wrong), rel=0.08)


@pytest.mark.parametrize("target", DISTINCT_TARGETS)
def test_choices_orders_and_signs_come_as_often_as_the_policy_says(exported, target):
    def add(amount, **fields):
        return Step(op="brightness_add", range=(amount, amount), **fields)

    double = Step(op="brightness", range=(2, 2))
    stage = [
        Choice(p=0.4, ops=[add(0.1), double], shuffle=True),
        Choice(p=0.3, ops=[add(0.05, random_sign=True)]),
        Choice(p=0.1, ops=[add(0.2), double]),
        Choice(p=0.0, ops=[add(0.7)]),
        Choice(p=0.1, ops=[]),
    ]
    transform = exported(Policy(views=[View(stages=[stage])]), target, (3, 3))
    (views,) = draw(transform, target, torch.full((3, 3, 3), 0.2), 600)
    levels, counts = (100 * views[:, 0, 0, 0]).round().unique(return_counts=True)
    shares = dict(zip(levels.tolist(), (counts / 600).tolist(), strict=True))
    assert shares == pytest.approx({60: 0.2, 50: 0.2, 25: 0.15, 15: 0.15, 80: 0.1, 20: 0.2}, abs=0.05)


@pytest.mark.parametrize("target", DISTINCT_TARGETS)
def test_stages_and_views_draw_apart_from_each_other(exported, target):
    """Seeding albumentations in the plain way would give both flips the same random numbers."""
    flips = [[Choice(p=0.5, ops=[Step(op=name)])] for name in ("flip_x", "flip_y")]
    transform = exported(Policy(views=[View(count=2, stages=flips)]), target, (2, 2), channels=1)
    corners = torch.tensor([[[0, 1], [2, 3]]], dtype=torch.uint8)
    first, second = draw(transform, target, corners, 200)
    assert len(torch.cat([first, second], dim=1).unique(dim=0)) == 16
    assert len(views_of(transform, target, corners)) == 2
