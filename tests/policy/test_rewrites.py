"""A policy on another number of views."""

import pytest

from augsearch.methods.catalogue import SUPERVISED, gradient_method, method_names, method_views
from augsearch.policy.designs import Design
from augsearch.policy.presets import preset_names
from augsearch.policy.rewrites import laid_over, on_views_of, with_origin
from augsearch.policy.schema import Crop, Policy, View, preset

GENTLE, WIDE = Crop(scale=(0.7, 1)), Crop(scale=(0.3, 0.9), ratio=(1, 2))
STAGES = preset("simclr").views[0].stages


def fitted(policy, method):
    return on_views_of(policy, preset(gradient_method(method)), method_views(method).kept)


def layout(policy):
    return [(view.count, round(view.relative_size, 2), view.crop) for view in policy.views]


@pytest.mark.parametrize("crop", [GENTLE, None])
def test_large_views_keep_a_found_crop_and_the_small_ones_are_named(crop, capsys):
    laid = fitted(Policy(views=[View(count=2, crop=crop, stages=STAGES)]), "dino")
    assert layout(laid) == [(2, 1, crop), (6, 0.43, preset("dino").views[-1].crop)]
    assert {view.stages for view in laid.views} == {STAGES}
    assert "6 small ones take the method's" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize("method", [name for name in method_names() if name != SUPERVISED])
def test_many_views_and_their_heads_stay_as_they_are(method):
    policy = Design("local", colour="half", coloured="heads").policy()
    assert fitted(policy, method) is policy


def test_one_view_is_doubled_with_its_crop():
    assert layout(fitted(Policy(views=[View(crop=WIDE)]), "moco")) == [(2, 1, WIDE)]


def test_heads_come_along_with_the_stages_and_otherwise_stay():
    twice = Policy(views=[View(count=2, heads=["a", "b"], stages=STAGES)])
    assert fitted(twice, "swav").heads == dict.fromkeys("ab", tuple(range(8)))
    design = Design("local", colour="half", coloured="heads").policy()
    assert laid_over(preset("simclr"), design).heads == design.heads
    assert laid_over(design, preset("swav")).heads == {"all": tuple(range(8)), "colour": (0, 1, 2)}


def test_a_preset_that_a_search_chose_or_a_user_edited_keeps_its_crop():
    chosen = with_origin(preset("moco"), strategy="auto")
    edited = Policy(views=[View(count=2, crop=GENTLE)], origin=preset("moco").origin)
    for policy in (chosen, edited):
        assert fitted(policy, "swav").views[0].crop == policy.views[0].crop


@pytest.mark.parametrize("name", [name for name in preset_names() if preset(name).cost > 1])
def test_presets_take_the_methods_crops(name):
    policy = preset(name)
    has_two = sum(view.count for view in policy.views) == 2
    assert fitted(policy, "swav") == (laid_over(policy, preset("swav")) if has_two else policy)
