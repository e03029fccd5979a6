from itertools import product

import numpy as np
import pytest

from augsearch.methods.catalogue import method_views
from augsearch.policy.design_space import DesignSpace
from augsearch.policy.designs import CHOICES, LAYOUTS, Design
from augsearch.policy.portfolio import PORTFOLIO, SUPERVISED_PORTFOLIO, SUPERVISED_PRESETS
from augsearch.policy.rewrites import first_view
from augsearch.policy.schema import operations_in, preset
from augsearch.policy.space import build_space

EVERY = sorted({Design(*values).canonical() for values in product(*CHOICES.values())})


def designs_for(method="simclr", grey=False, exclude=(), bounds=None, layouts=tuple(LAYOUTS)[1:]):
    space = build_space(
        standard=preset(method),
        channels=3,
        grey=grey,
        size=(32, 32),
        exclude=exclude,
        bounds=bounds or {},
        kept_views=method_views(method).kept,
    )
    return DesignSpace(space.model_copy(update={"layouts": layouts}))


def test_no_design_costs_more_than_two_views_or_much_less():
    costs = {name: Design(name).policy().cost for name in LAYOUTS}
    assert costs == {
        "single": 1,
        "pair": 2,
        "local": 2,
        "patches": 2,
        "medium": 1.8125,
        "two medium": 1.875,
        "tiles": 1.984375,
    }


def test_designs_with_different_names_are_different_policies():
    assert len({each.name for each in EVERY}) == len({each.policy() for each in EVERY}) == len(EVERY)


def test_two_presets_and_the_portfolio_are_designs():
    assert Design(large_crop=0.08).policy() == preset("crop")
    assert Design(large_crop=0.08, colour="half").policy() == preset("simclr-half")
    assert all(design.policy() == preset(name) for name, design in PORTFOLIO.items())


def test_the_presets_of_supervised_training_are_designs():
    named = dict(zip(("none", "crop", "randaugment", "trivial"), SUPERVISED_PRESETS, strict=True))
    for name, design in (named | dict(SUPERVISED_PORTFOLIO)).items():
        assert design.policy() == first_view(preset(name))


def test_the_second_head_compares_just_the_views_that_keep_their_colours():
    policy = Design("local", colour="half", coloured="heads").policy()
    coloured = [len(view.stages) > 1 for view in policy.views for _ in range(view.count)]
    assert coloured == [False, False, False, True, True]
    assert policy.heads == {"all": (0, 1, 2, 3, 4), "colour": (0, 1, 2)}


def test_on_grey_images_half_colour_is_light_colour():
    designs = designs_for(grey=True)
    assert designs.choices["colour"] == ("none", "light", "full")
    assert designs.nearest(Design("local", colour="half")) == Design("local", colour="light")


@pytest.mark.parametrize(
    "limit", [{"exclude": ["flip_y"]}, {"exclude": ["rotate"]}, {"bounds": {"rotate": (0, 5)}}]
)
def test_someone_who_keeps_images_upright_gets_no_quarter_turns(limit):
    assert operations_in(designs_for(**limit).policy(Design("local", orientation="turns"))) == {"flip_x"}


def test_designs_keep_within_the_bounds_of_the_crop():
    designs, rng = designs_for(bounds={"crop": (0.3, 0.9)}), np.random.default_rng(0)
    scales = [view.crop.scale for _ in range(30) for view in designs.policy(designs.random(rng)).views]
    assert (np.min(scales), np.max(scales)) == (0.3, 0.9)


def test_a_multi_crop_method_keeps_its_views_and_takes_a_designs_colours_and_large_crop():
    designs = designs_for("swav", layouts=("pair",))
    large, small = designs.policy(designs.nearest(Design("local", colour="light"))).views

    assert [(view.count, view.relative_size) for view in (large, small)] == [
        (view.count, view.relative_size) for view in preset("swav").views
    ]
    assert (large.crop.scale, small.crop) == ((0.25, 1), preset("swav").views[1].crop)
    assert large.stages == small.stages == Design(colour="light").policy().views[0].stages


def test_neighbours_differ_in_one_choice():
    neighbours = set(designs_for(layouts=("pair",)).neighbours(Design()))
    assert {each.name.removeprefix("pair, ") for each in neighbours} == {
        *("crops from 8%", "crops from 25%", "crops from 80%"),
        *("light colour", "half colour", "full colour", "upright", "flips", "turns"),
    }
