"""A policy on another number of views."""

import pytest

from augsearch.methods.catalogue import method_views
from augsearch.policy.presets import preset_names
from augsearch.policy.rewrites import laid_over, on_views_of, with_origin
from augsearch.policy.schema import Crop, Policy, View, preset

GENTLE, WIDE = Crop(scale=(0.7, 1)), Crop(scale=(0.3, 0.9), ratio=(1, 2))
STAGES = preset("simclr").views[0].stages


def fitted(policy, method):
    return on_views_of(policy, preset(method), method_views(method).kept)


def layout(policy):
    return [(view.count, round(view.relative_size, 2), view.crop) for view in policy.views]


@pytest.mark.parametrize("crop", [GENTLE, None])
def test_large_views_keep_a_found_crop_and_the_small_ones_are_named(crop, capsys):
    laid = fitted(Policy(views=[View(count=2, crop=crop, stages=STAGES)]), "dino")
    assert layout(laid) == [(2, 1, crop), (6, 0.43, preset("dino").views[-1].crop)]
    assert {view.stages for view in laid.views} == {STAGES}
    assert "6 small ones take the method's" in " ".join(capsys.readouterr().err.split())


def test_two_views_take_the_crops_of_the_large_ones():
    small = View(count=4, relative_size=0.4, crop=Crop(scale=(0.05, 0.1)))
    unlike, single = (
        Policy(views=[*large, small]) for large in ([View(crop=GENTLE), View(crop=WIDE)], [View(crop=WIDE)])
    )
    assert layout(fitted(unlike, "moco")) == [(1, 1, GENTLE), (1, 1, WIDE)]
    assert layout(fitted(single, "moco")) == [(2, 1, WIDE)]


def test_a_preset_that_a_search_chose_or_a_user_edited_keeps_its_crop():
    chosen = with_origin(preset("moco"), strategy="auto")
    edited = Policy(views=[View(count=2, crop=GENTLE)], origin=preset("moco").origin)
    for policy in (chosen, edited):
        assert fitted(policy, "swav").views[0].crop == policy.views[0].crop


@pytest.mark.parametrize("name", preset_names())
def test_presets_take_the_methods_crops(name):
    policy = preset(name)
    method = "swav" if sum(view.count for view in policy.views) == 2 else "simclr"
    assert fitted(policy, method) == laid_over(policy, preset(method))
