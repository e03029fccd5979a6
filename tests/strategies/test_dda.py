import io

import numpy as np
import pytest
from torch import nn

from augsearch.data.dataset import Samples
from augsearch.policy.schema import Choice, Step
from augsearch.runs.folder import CURVES
from augsearch.strategies.gradient.ascent import Ascent
from augsearch.strategies.gradient.dda import LidObjective
from augsearch.strategies.gradient.sampled_lid import MeasureLid, Neighbourhoods
from augsearch.training.monitor import Monitor
from augsearch.trials.trial import perform


class MeanColour(nn.Module):
    def forward(self, images):
        return images.mean(dim=(2, 3))


class FlatColours:
    """Red and green vary and blue does not, so mean colours fill a plane."""

    shape = (256, 3, 4, 4)

    def take(self, rows):
        colours = np.random.default_rng(0).uniform((0.3, 0.3, 0.5), (0.7, 0.7, 0.5), (256, 3))
        return np.tile(colours[rows, :, None, None], (1, 1, 4, 4)).astype(np.float32)


@pytest.fixture
def ascend(context_for):
    def run(operations, **settings):
        context = context_for(own=MeanColour, size=4, normalise=False, **{"dda.stages": 1} | settings)
        space = context.space.only(operations)
        among = Neighbourhoods(Samples(FlatColours(), np.arange(256)), (4, 4), context.settings.dda)
        outcome, _ = perform(
            Ascent(LidObjective, context.encoder, space, among, steps=150, seed=0), "cpu", Monitor()
        )

        def lid(*stages):
            task = MeasureLid(context.encoder, space.policy(stages), among, 40, seed=7)
            return perform(task, "cpu", Monitor())[0].score

        return outcome, lid

    return run


def test_the_search_finds_the_operation_that_adds_a_dimension(ascend):
    outcome, lid = ascend(["grey", "band_gain", "flip_y", "sharpness"], **{"dda.drift_penalty": 0})

    stage = outcome.found.views[0].stages[-1]
    assert stage[0].ops[0].op == "band_gain"
    assert stage[0].p > 0.8
    assert lid() == pytest.approx(2, abs=0.25)
    assert lid(stage) > lid() + 0.5


def test_the_search_reaches_the_best_chance_on_a_grid(ascend):
    outcome, lid = ascend(["grey"], **{"dda.drift_penalty": 0})

    grid = [lid([Choice(p=p, ops=(Step(op="grey"),))]) for p in np.linspace(0.1, 1, 10)]
    found = lid(outcome.found.views[0].stages[-1])
    assert found > max(grid) - 0.05
    assert found > grid[4]


def test_a_price_on_drift_keeps_images_near_where_they_were(ascend):
    free, priced = (ascend(["band_gain"], **{"dda.drift_penalty": price})[0].found for price in (0, 1))

    spreads = [policy.views[0].stages[-1][0].ops[0].range[1] for policy in (free, priced)]
    assert spreads[1] < spreads[0] / 2


def test_only_groups_that_fill_a_batch_get_batches_of_their_own(context_for):
    groups = np.repeat([0, 1, 2], [100, 63, 93])
    samples = Samples(FlatColours(), np.arange(256), groups=groups)

    alone = Neighbourhoods(samples, (4, 4), context_for().settings.dda).by_group()

    assert [each.samples.rows.tolist() for each in alone] == [[*range(100)], [*range(163, 256)]]


@pytest.mark.parametrize("gradient", ["counterfactual", "paper"])
def test_every_step_is_logged_from_even_chances(ascend, gradient):
    outcome, _ = ascend(["grey", "band_gain", "contrast"], **{"dda.gradient": gradient})

    curves = np.load(io.BytesIO(outcome.files[CURVES]))
    assert curves["operations"].tolist() == ["contrast", "grey", "band_gain"]
    np.testing.assert_allclose(curves["probabilities"][0], 0.25)
    np.testing.assert_allclose(curves["probabilities"].sum(axis=2), np.ones((150, 1)), rtol=1e-5)
    assert curves["probabilities"][-1].max() > 0.4
    assert not np.allclose(curves["ranges"][0], curves["ranges"][-1])
    assert (curves["lid"] > 1).all()
