"""A gradient search that starts from published weights searches under them."""

import pytest
import safetensors.torch
import torch

import augsearch
from augsearch.encoders.convnets import small
from augsearch.strategies.registry import strategy_named

QUICK = {"inline": True, "steps": 2, "batch_size": 16, "device": "cpu", "threads": 1, "parts": False}
QUICK |= {"encoder": "small", "size": 16, "dda.steps": 3, "dda.batch_size": 20, "dda.stages": 2}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A file without augsearch's card counts as published."""
    path = tmp_path_factory.mktemp("published") / "weights.safetensors"
    torch.manual_seed(1)
    safetensors.torch.save_file(small(3).state_dict(), path)
    return str(path)


@pytest.mark.parametrize("strategy", ["dda", "selfaugment"])
@pytest.mark.parametrize(
    ("settings", "has_first_phase"),
    [({}, False), ({"dda.encoder_steps": 2}, True), ({"dda.first_augmentation": "rotation"}, True)],
)
def test_the_first_phase_is_planned_only_if_a_setting_asks(
    context_for, published, strategy, settings, has_first_phase
):
    context = context_for(init=published, encoder="small", **settings)
    assert ("dda.encoder_steps" in strategy_named(strategy).counts(context, 10)) == has_first_phase


def test_weights_that_were_trained_from_scratch_keep_the_first_phase(context_for, stripes_file, tmp_path):
    run = augsearch.pretrain(stripes_file, "crop", out=tmp_path / "run", settings=QUICK)
    assert strategy_named("dda").counts(context_for(init=str(run.path)), 10)["dda.encoder_steps"] == 10


def test_the_search_runs_under_the_weights_as_they_are_and_the_report_says_so(
    published, stripes_file, tmp_path
):
    def search(name, **settings):
        return augsearch.search(
            stripes_file, strategy="dda", no_labels=True, out=tmp_path / name, settings=QUICK | settings
        )

    def searching(run):
        return list(run.trials.query("phase in ('encoder', 'search')").key)

    started, given = search("started", init=published), search("given", **{"dda.encoder": published})

    assert len(searching(started)) == 1
    assert searching(started) == searching(given)
    assert started.policy.views == given.policy.views
    page = started.report.read_text("utf-8")
    assert "a frozen encoder with published weights" in page
    assert "pretrained with crops" not in page
    assert published not in page
