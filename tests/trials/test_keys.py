"""A changed key makes every stored trial run again. Only a raised `NUMERICS` is a reason to change these."""

from dataclasses import replace

import pytest

from augsearch.policy.schema import preset
from augsearch.scoring.finetune import CROP_AND_FLIP
from augsearch.scoring.mask_probe import MaskProbe
from augsearch.scoring.segmentation import Segmentation
from tests.strategies.rehearsed import rounds_of

PINNED = [
    "brightness",
    "brightness_add",
    "contrast",
    "saturation",
    "saturation_hsv",
    "hue",
    "grey",
    "solarize",
    "posterize",
    "sharpness",
    "blur",
    "noise",
    "stain",
    "band_gain",
    "autocontrast",
    "equalize",
]


@pytest.fixture
def fixed_context(context_for):
    """Without what follows the data's pixels or the machine."""

    def make(**settings):
        context = context_for(
            normalise=False, precision="fp32", **{"dda.steps": 2, "dda.encoder_steps": 2} | settings
        )
        return replace(context, fingerprint="data")

    return make


def key_of_training(context):
    return context.validation_trial(preset("simclr"), "simclr", 5, 0, "search", "").key


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({}, "4eb107de184ec0135ca0"),
        ({"protocol": "finetune"}, "199063edf674847c9c30"),
        ({"probe.trained": True}, "f7284b8bddf57aeca5f2"),
    ],
)
def test_the_keys_of_trainings(fixed_context, settings, key):
    assert key_of_training(fixed_context(**settings)) == key


def test_the_keys_of_trainings_scored_on_masks(fixed_context):
    context = fixed_context()
    protocols = MaskProbe(), Segmentation(context.settings.segment, CROP_AND_FLIP)
    keys = [
        key_of_training(replace(context, scoring=replace(context.scoring, protocol=each)))
        for each in protocols
    ]
    assert keys == ["4b73c2bc01b5f0b10b7a", "3350a38684b68f12edac"]


@pytest.mark.parametrize(
    ("strategy", "ascent"), [("dda", "ec04fb097417580ac426"), ("selfaugment", "81e4e0cc0371b36d92c6")]
)
def test_the_keys_of_gradient_searches(fixed_context, strategy, ascent):
    context = fixed_context()
    # The key names the searched operations, so one that is added later stays out.
    context = replace(context, spaces={"simclr": context.space.only(PINNED)})
    keys = [trials[0].key for trials in rounds_of(strategy, context)]
    assert keys == ["b3ac4eb79b5d1ba58ac3", ascent, "e68d2f93336f0fe7e175"]
