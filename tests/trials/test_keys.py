"""A changed key makes every stored trial run again. Only a raised `NUMERICS` is a reason to change these."""

from dataclasses import replace

import pytest

from augsearch.policy.schema import preset
from augsearch.scoring.finetune import CROP_AND_FLIP
from augsearch.scoring.mask_probe import MaskProbe
from augsearch.scoring.segmentation import Segmentation
from augsearch.strategies.registry import strategy_named


@pytest.fixture
def fixed_bench(bench_for):
    """Without what follows the data's pixels or the machine."""

    def make(**settings):
        bench = bench_for(
            normalise=False, precision="fp32", **{"dda.steps": 2, "dda.encoder_steps": 2} | settings
        )
        return replace(bench, fingerprint="data")

    return make


def key_of_training(bench):
    return bench.validation_trial(preset("simclr"), "simclr", 5, 0, "search", "").key


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({}, "863d79bfa9b99e00e3ba"),
        ({"protocol": "finetune"}, "965788a198e26b8cf075"),
        ({"probe.trained": True}, "5cbb4e64c327f6415e2d"),
    ],
)
def test_the_keys_of_trainings(fixed_bench, settings, key):
    assert key_of_training(fixed_bench(**settings)) == key


def test_the_keys_of_trainings_scored_on_masks(fixed_bench):
    bench = fixed_bench()
    protocols = MaskProbe(), Segmentation(bench.settings.segment, CROP_AND_FLIP)
    keys = [
        key_of_training(replace(bench, scoring=replace(bench.scoring, protocol=each))) for each in protocols
    ]
    assert keys == ["9739046caa78f2368ce9", "bdc3d448e3817102f97a"]


@pytest.mark.parametrize(
    ("strategy", "ascent"), [("dda", "facb7b43f84340a86328"), ("selfaugment", "bfdc8ebbc2545127adfe")]
)
def test_the_keys_of_gradient_searches(fixed_bench, strategy, ascent):
    keys = [trials[0].key for trials in strategy_named(strategy).rounds(fixed_bench())]
    assert keys == ["9db0a657ee7c4e9a4ecf", ascent, "ca34b07a2f4d1878777d"]
