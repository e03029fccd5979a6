"""Searches on a frozen encoder. Random weights without a card stand in for published ones."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch
from typer.testing import CliRunner

import augsearch
from augsearch.cli.app import app
from augsearch.encoders.convnets import small
from augsearch.encoders.weights import read_weights
from augsearch.experiment.closed_form_search import _with_note_on_folds
from augsearch.experiment.folds import folds_of
from augsearch.experiment.judging import held_back_scoring
from augsearch.experiment.resolving import make_context
from augsearch.experiment.session import open_session
from augsearch.experiment.sources import source_of
from augsearch.policy.changes import UNCHANGED
from augsearch.policy.schema import operations_in
from augsearch.runs.folder import RunFolder
from augsearch.scoring.frozen import FrozenEncoder
from augsearch.settings.loading import load_settings
from augsearch.strategies.auto.closed_form import Choice
from augsearch.training.monitor import Monitor

CPU = torch.device("cpu")
FROZEN = "frozen start.safetensors"


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    path = tmp_path_factory.mktemp("published") / "start.safetensors"
    torch.manual_seed(1)
    safetensors.torch.save_file(small(3).state_dict(), path)
    return {
        "init": str(path),
        "encoder": "small",
        "size": 16,
        "steps": 8,
        "inline": True,
        "device": "cpu",
        "threads": 1,
    }


@pytest.fixture(scope="module")
def run(stripes_file, start, tmp_path_factory):
    return augsearch.search(stripes_file, settings=start, out=tmp_path_factory.mktemp("closed") / "run")


def test_a_search_from_init_takes_the_closed_form_and_is_judged_against_the_frozen_weights(run):
    result = RunFolder(run.path).record().finished

    assert (result.method, result.folds, run.verdict.against) == ("closed-form", 1, FROZEN)
    assert [row.policy for row in run.rows] == ["found", "simclr", FROZEN]
    assert run.verdict.gain == pytest.approx(run.rows[0].mean - run.rows[2].mean)
    assert set(run.trials["steps"]) == {0}


def test_its_report_hands_on_the_encoder_and_gives_the_frozen_weights_no_cost(run):
    assert "augsearch.load_encoder(" in run.report.read_text("utf-8")
    costs = pd.read_csv(run.path / "tables" / "summary.csv", na_values="no data")["cost"]
    np.testing.assert_array_equal(costs, [2, 2, np.nan])


def test_it_learns_that_turns_hide_the_label_and_colour_does_not(run):
    effects = {each.name: each for each in RunFolder(run.path).record().finished.effects}

    assert effects["quarter turns"].gain < 0 == effects["quarter turns"].weight
    assert "rotate90" not in operations_in(run.found)
    assert "What each augmentation does" in run.report.read_text("utf-8")


def test_its_weights_give_the_verdicts_score_and_the_same_features_everywhere(run, stripes_file, stripes):
    handed_on = next(row for row in run.rows if row.policy == run.verdict.recommended)
    result = augsearch.evaluate(stripes_file, run)
    images = torch.from_numpy(stripes(120, 0)[0]).permute(0, 3, 1, 2) / 255
    arrays = augsearch.features(stripes_file, run)

    assert result["score"] == pytest.approx(handed_on.scores[0])
    assert result["interval"][0] <= result["score"] <= result["interval"][1]
    np.testing.assert_allclose(
        augsearch.load_encoder(run)(images).detach(), arrays["features"][arrays["split"] != "test"], atol=2e-3
    )


def test_its_weights_do_not_pass_for_a_plain_backbone_which_they_hold_unchanged(run, start):
    backbone, card = read_weights(run.weights)

    assert card.format == 2
    torch.testing.assert_close(backbone, safetensors.torch.load_file(start["init"]))
    with pytest.raises(RuntimeError, match="Missing key"):
        small(3).load_state_dict(safetensors.torch.load_file(run.weights))


def test_a_training_from_its_weights_takes_the_backbone_alone(run, quick):
    later = quick("pretrain", "crop", settings={"init": str(run.path), "steps": 1})
    assert (read_weights(later.weights)[1].format, augsearch.load_encoder(later).layers) == (1, ())


def test_repeating_it_changes_nothing_and_explain_reads_it(run, stripes_file, start):
    before = (run.path / "run.json").read_bytes()
    augsearch.search(stripes_file, settings=start, out=run.path)
    assert (run.path / "run.json").read_bytes() == before

    augsearch.explain(run, settings={"explain.landscapes": False})
    assert (run.path / "tables" / "changes.csv").read_text().startswith("name,scatter,gain")


def test_compare_and_pretrain_fit_the_same_encoder_to_a_policy(stripes_file, start, tmp_path, no_reports):
    given = {"method": "closed-form", "settings": start}
    compared = augsearch.compare(stripes_file, ["crop", "untrained"], seeds=2, out=tmp_path / "a", **given)
    fitted = augsearch.pretrain(stripes_file, "crop", out=tmp_path / "b", **given)

    assert augsearch.evaluate(stripes_file, fitted)["score"] == pytest.approx(compared.rows[0].scores[0])


def test_a_comparison_scores_the_frozen_weights_as_the_search_does(
    run, stripes_file, start, tmp_path, no_reports
):
    compared = augsearch.compare(
        stripes_file,
        ["untrained", "crop"],
        seeds=2,
        method="closed-form",
        settings=start,
        out=tmp_path / "run",
    )

    scores = {row.policy: row.mean for row in compared.rows}
    assert scores["untrained"] == scores[FROZEN] == pytest.approx(run.rows[-1].mean)


def test_the_commands_that_an_unverified_search_suggests_run(
    stripes_file, start, tmp_path, no_reports, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    options = [word for key, value in start.items() for word in ("--set", f"{key}={value}")]
    said = CliRunner().invoke(
        app, ["search", str(stripes_file), "--no-labels", *options, "--out", str(tmp_path / "run")]
    )
    features, again = (
        shlex.split(line)[1:] for line in said.stdout.splitlines() if line.startswith("  augsearch")
    )

    assert (features[0], CliRunner().invoke(app, features).exit_code) == ("features", 0)
    searched = CliRunner().invoke(app, [*again, "--set", "steps=2", "--json"])
    assert json.loads(searched.stdout)["verdict"]["outcome"] != "unverified"


def test_a_training_under_the_frozen_weights_policy_is_warned_of(quick, capsys):
    quick("pretrain", UNCHANGED, settings={"steps": 1})
    assert "nothing to compare" in capsys.readouterr().err


def test_without_labels_it_takes_the_usual_changes(stripes_file, start, tmp_path):
    found = augsearch.search(stripes_file, no_labels=True, settings=start, out=tmp_path / "run")

    assert found.verdict.outcome == "unverified"
    assert (found.policy.views[0].crop.scale, "grey" in operations_in(found.policy)) == ((0.4, 1), False)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"init": None}, "none is given"),
        ({"strategy": "evolve"}, "searched by auto alone"),
        ({"protocol": "finetune"}, "frozen probe"),
        ({"verdict.size": 32}, "judged on the encoder"),
    ],
)
def test_what_the_closed_form_cannot_do_is_refused(stripes_file, start, tmp_path, settings, message):
    with pytest.raises(augsearch.InputError, match=message):
        augsearch.search(stripes_file, method="closed-form", settings=start | settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("groups", [None, np.arange(100) // 5])
def test_every_label_is_tested_once_by_a_search_that_holds_nothing_of_its_fold(stripes, start, groups):
    images, labels = stripes(100, 3)
    session = open_session(source_of(images, labels, group_by=groups), load_settings(overrides=start))
    folds = folds_of(session, held_back_scoring(session))

    assert sorted(folds.pooled.judged.rows) == list(range(100))
    assert len(folds.scorings) == 5
    for context, scoring in zip(folds.contexts(make_context(session, None)), folds.scorings, strict=True):
        seen = (context.development, context.scoring.fit, context.scoring.judged, scoring.fit)
        unit = np.arange(100) if groups is None else groups
        assert set(unit[np.concatenate([each.rows for each in seen])]).isdisjoint(unit[scoring.judged.rows])


@pytest.mark.parametrize("groups", [None, np.arange(100) // 5])
def test_images_that_give_no_label_away_serve_every_fold(stripes, start, groups):
    images, labels = stripes(100, 3)
    labels[50:] = labels[::5] = -1
    session = open_session(source_of(images, labels, group_by=groups), load_settings(overrides=start))
    folds = folds_of(session, held_back_scoring(session))

    assert sorted(folds.pooled.judged.rows) == list(np.flatnonzero(labels >= 0))
    unit = np.arange(100) if groups is None else groups
    for each, scoring in zip(folds.sessions, folds.scorings, strict=True):
        others = np.flatnonzero(~np.isin(unit, unit[scoring.judged.rows]))
        np.testing.assert_array_equal(each.dataset.development.rows, others)


def test_a_baseline_is_not_tested_on_the_labels_that_chose_it(stripes, start, tmp_path, no_reports):
    (images, labels), settings = stripes(40, 5), start | {"steps": 3}
    first = augsearch.search(images, labels=labels, settings=settings, out=tmp_path / "a")

    settings["baseline"] = str(first.path)
    second = augsearch.search(images, labels=labels, settings=settings, out=tmp_path / "b")

    before, after = (RunFolder(each.path).record() for each in (first, second))
    assert (before.finished.folds, after.finished.folds) == (5, 1)
    assert after.data.fingerprint == before.data.fingerprint


def test_frozen_weights_are_not_credited_with_the_gain_of_other_folds():
    frozen, cropped = Choice(UNCHANGED), Choice(augsearch.Policy.load("crop"))

    assert "2 did find changes" in _with_note_on_folds([frozen, cropped, frozen, cropped]).notes[-1]
    assert _with_note_on_folds([frozen, frozen]).notes == _with_note_on_folds([cropped, frozen]).notes == ()


def test_random_labels_stay_at_chance_in_folds_and_the_weights_never_saw_the_test(stripes, start, tmp_path):
    images, labels = stripes(150, 4)[0], np.random.default_rng(0).integers(2, size=150)

    folded = augsearch.search(images, labels=labels, settings=start | {"steps": 3}, out=tmp_path / "run")

    result = json.loads((folded.path / "run.json").read_text())["result"]
    assert (result["folds"], result["tested"]) == (5, 150)
    assert all(row.interval[0] < 50 < row.interval[1] for row in folded.rows)
    assert augsearch.evaluate(images, folded, labels=labels)["split"]["pretrained_on_test"] != "yes"


def test_continued_pretraining_moves_the_last_blocks_alone(context_for, start):
    context = context_for(**start | {"method": "closed-form"})
    fit = context.closed_form(augsearch.Policy.load("crop"), 0, None, continued_steps=10)

    trained = safetensors.torch.load(fit.fit(CPU, Monitor()).weights())

    before = safetensors.torch.load_file(start["init"])
    moved = [
        name for name in small(3).state_dict() if not torch.equal(trained[f"backbone.{name}"], before[name])
    ]
    parameters = [name for name, _ in small(3).named_parameters()]
    assert parameters[-1] in moved
    assert not set(parameters[: len(parameters) // 2]) & set(moved)


def test_continued_pretraining_that_does_not_help_stands_down(stripes_file, start, tmp_path, no_reports):
    settings = start | {"auto.continued_steps": 4, "learning_rate": 1e-12, "batch_size": 16}

    result = (
        RunFolder(augsearch.search(stripes_file, settings=settings, out=tmp_path / "run").path)
        .record()
        .finished
    )

    assert "did not help" in result.notes[0]
    assert result.verdict.trained.steps == 0


def test_cached_features_follow_the_image_and_not_its_batch(context_for, start, monkeypatch):
    context, policy = context_for(**start), augsearch.Policy.load("local")
    samples, encoder = context.development, FrozenEncoder(context.encoder, CPU, Monitor())
    uncached = FrozenEncoder(context.encoder, CPU, Monitor(), context.encoder.build(CPU))
    whole, some = encoder.of_views(samples, policy, (7,)), samples.select(np.array([9, 2, 50]))

    np.testing.assert_allclose(uncached.of_views(some, policy, (7,)), whole[[9, 2, 50]], atol=1e-5)
    assert not np.allclose(encoder.of_views(some, policy, (8,)), whole[[9, 2, 50]])
    other = replace(context.encoder, card=context.encoder.card.model_copy(update={"size": (24, 24)}))
    assert not np.allclose(
        FrozenEncoder(other, CPU, Monitor()).of_views(some, policy, (7,)), whole[[9, 2, 50]]
    )
    monkeypatch.setattr(FrozenEncoder, "network", None)
    again = FrozenEncoder(context.encoder, CPU, Monitor())
    np.testing.assert_array_equal(again.of_views(some, policy, (7,)), whole[[9, 2, 50]])
