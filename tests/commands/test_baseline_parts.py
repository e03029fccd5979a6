"""A mirror turns one made-up class into another. Nothing but the scores can tell the run so."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import torch
from torchvision.transforms import v2

import augsearch
from augsearch import Policy
from augsearch.experiment.budget import planned, rehearse
from augsearch.experiment.finals import Entrant
from augsearch.experiment.removals import take_apart
from augsearch.policy.schema import operations_in
from augsearch.policy.words import part_in_words
from augsearch.report.details import details
from augsearch.runs.folder import RunFolder
from augsearch.trials.trial import Outcome, TrialResult
from tests.report.pages import Page

FLIP = [{"p": 0.95, "ops": [{"op": "flip_x"}]}]
"""At one half, so short a training would give either class to either label, by its seed."""
LIGHT = [{"p": 0.8, "ops": [{"op": "brightness", "range": [0.9, 1.1]}]}]
MINE = Policy(views=[{"stages": [LIGHT, FLIP]}])
CLASSES = ("down", "left", "right")


def ramps(count, seed):
    """Images that brighten towards one side."""
    ramp, labels = np.linspace(-40, 40, 16) * np.ones((16, 1)), np.arange(count) % 3
    noise = np.random.default_rng(seed).normal(128, 10, (count, 16, 16))
    return (np.stack([ramp.T, -ramp, ramp])[labels] + noise).astype(np.uint8), np.array(CLASSES)[labels]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ramps")
    MINE.save(folder / "mine.json")
    (images, labels), (test_images, test_labels) = ramps(90, 0), ramps(90, 1)
    np.savez(
        folder / "ramps.npz",
        train_images=images,
        train_labels=labels,
        test_images=test_images,
        test_labels=test_labels,
    )
    settings = {
        "steps": 16,
        "batch_size": 16,
        "trial_steps": 16,
        "auto.finalist_steps": 2,
        "inline": True,
        "verdict.seeds": 3,
    }
    settings |= {"device": "cpu", "threads": 1, "precision": "fp32", "baseline": str(folder / "mine.json")}
    return augsearch.search(folder / "ramps.npz", method="supervised", settings=settings, out=folder / "run")


def test_the_verdict_names_the_flip_and_only_the_classes_that_it_hurts(run):
    removal = run.verdict.removals[0]
    means = {row.policy: row.mean for row in run.rows}
    assert removal.row == "yours, without flip left to right"
    assert removal.gain == pytest.approx(means[removal.row] - means[run.verdict.against])
    assert removal.interval[0] > 10

    table = pd.read_csv(run.path / "tables" / "classes.csv").query("against == @removal.row")
    assert table["gain"].mean() == pytest.approx(-removal.gain, abs=1e-3)
    assert table.set_index("class").loc["down", "gain"] == 0
    hurt = set(table.query("clear")["class"])
    assert hurt == {"left", "right"}

    line = details(RunFolder(run.path).record())[0]
    assert '"flip left to right" out of your baseline gives +' in line
    assert all(f" {name} (-" in line.partition("clearly hurts")[2] for name in hurt)
    assert line in Page(run.report.read_bytes()).text


def test_a_supervised_report_speaks_of_no_pretraining(run):
    explained = augsearch.explain(
        run, settings={"landscape.points": 3, "finetune.steps": 2, "explain.feature_images": 20}
    )
    text = Page(explained["report"].read_bytes()).text.partition("Every setting that has a value")[0].lower()
    assert "trained with a classifier on the labels" in text
    assert [
        each for each in ("pretrain", "probe", "two-views", "untrained", "protocol") if each in text
    ] == []


def test_the_budget_plans_for_every_removal_unless_parts_is_off(search_for):
    def trimmed_rows(**settings):
        command, context = search_for(method="supervised", **settings)
        command = replace(command, baseline=Entrant("mine", MINE))
        finals = rehearse(command, planned(command, context, 40)).rounds[-1]
        return {trial.name for trial in finals if trial.name.startswith("yours")}

    assert len(trimmed_rows()) == 2
    assert trimmed_rows(parts=False) == set()


@pytest.mark.parametrize(
    ("worths", "parts"),
    [
        ({"flip_x": -9, "brightness": 1}, ["flip left to right", "brightness"]),
        ({"flip_x": 9, "brightness": -1}, ["brightness"]),
        ({"flip_x": 9, "brightness": 9}, []),
    ],
)
def test_validation_scores_alone_choose_what_goes(context_for, worths, parts):
    def run_trials(trials):
        assert not any(trial.task.scoring.split.startswith("test") for trial in trials)
        scores = (50 + sum(worths[name] for name in operations_in(trial.policy)) for trial in trials)
        return [
            TrialResult(trial.record(Outcome(score=score), 0, 0), None)
            for trial, score in zip(trials, scores, strict=True)
        ]

    context = context_for(method="supervised").with_counts({"steps": 4})
    apart = take_apart(context, MINE, "supervised", run_trials)
    assert [each.part for each in apart.trimmed] == parts
    assert apart.translated is None


def blanked(image):
    return image.mean((1, 2), keepdim=True).expand_as(image)


def test_what_a_translation_lacks_is_not_blamed_on_the_flip(stripes_file, tmp_path, no_reports):
    """The pipeline blanks every image, so it only guesses. Stripes do not mind a flip."""
    pipeline = v2.Compose(
        [v2.RandomHorizontalFlip(), v2.ToImage(), v2.ToDtype(torch.float32, scale=True), blanked]
    )
    settings = {
        "steps": 1,
        "verdict.steps": 20,
        "batch_size": 16,
        "inline": True,
        "device": "cpu",
        "threads": 1,
    }
    with (
        mock.patch("augsearch.experiment.search_command.baseline_presets", return_value=()),
        mock.patch("augsearch.experiment.removals._SURELY_HELPS", 100),
    ):
        run = augsearch.search(
            stripes_file, method="supervised", baseline=pipeline, settings=settings, out=tmp_path / "run"
        )
    (removal,), means = run.verdict.removals, {row.policy: row.mean for row in run.rows}
    assert means[removal.row] - means["pipeline"] > 30
    assert removal.gain == pytest.approx(means[removal.row] - means["yours, translated"])
    assert abs(removal.gain) < 15


def test_a_part_of_many_operations_gets_a_short_name():
    assert part_in_words("grey, hue, blur, noise, rotate") == "turn grey, hue, blur and 2 more operations"
