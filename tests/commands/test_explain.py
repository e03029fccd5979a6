import html
import json
import re
import shlex
import shutil
from statistics import geometric_mean

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_svg import FigureCanvasSVG
from torch import nn
from typer.testing import CliRunner

import augsearch
from augsearch.cli.app import app
from augsearch.experiment.explaining import explainer
from augsearch.runs.folder import RunFolder
from tests.analysis.stored import stored_run
from tests.report.pages import Page

QUICK = {"strategy": "dda", "inline": True, "steps": 2, "batch_size": 16}
SEARCH = QUICK | {"evolve.population": 3, "evolve.generations": 1, "evolve.finalists": 1, "evolve.genes": 2}
SEARCH |= {"exclude": "shear_x,shear_y,translate_x,translate_y,flip_x,flip_y,solarize,sharpness"}
SMALL = {"landscape.points": 3, "landscape.images": 8, "finetune.steps": 2, "explain.features": False}
NOTHING_MEASURED = {"explain.landscapes": False, "explain.features": False}
# The four batches on which such a search checks its policy.
AS_CHECKED = {"explain.feature_images": 80, "explain.landscapes": False}
GRADIENT = QUICK | {"strategy": "dda", "dda.steps": 3, "dda.batch_size": 20, "dda.stages": 1}


@pytest.fixture(scope="module")
def searched(stripes_file, tmp_path_factory):
    return augsearch.search(
        stripes_file, strategy="evolve", settings=SEARCH, out=tmp_path_factory.mktemp("run")
    )


@pytest.fixture
def run(searched, tmp_path):
    return RunFolder(shutil.copytree(searched.path, tmp_path / "run"))


@pytest.fixture
def undrawn(monkeypatch):
    """Charts are put together but not rendered, which is most of an explanation's time."""
    monkeypatch.setattr(FigureCanvasSVG, "print_svg", lambda self, file, **_: file.write(b"<svg/>"))


def table(result, name):
    return pd.read_csv(result["tables"][name], na_values="no data")


def assert_lid_is_the_searchs_own(run, result):
    checks = run.trials.query("phase == 'check'").set_index("name")["score"]
    means = table(result, "lid_by_policy").groupby("policy")["lid"].agg(geometric_mean)
    assert means[["found", "crop"]].tolist() == pytest.approx(checks[["found", "crop"]].tolist(), rel=1e-4)
    assert means["found"] != means["simclr"] != means["crop"]


def point_at(run, data):
    names = run.private().names
    run.save_private(names.model_copy(update={"source": names.source.model_copy(update={"data": str(data)})}))


@pytest.mark.parametrize("policy", ["local-heads", "patches-heads"])
def test_a_policy_with_heads_is_explained(quick, undrawn, policy):
    run = quick("compare", ["crop", policy], settings={"size": 16})
    result = augsearch.explain(run.path, settings=SMALL | {"explain.features": True})
    assert table(result, "lid_by_policy").query("policy == @policy")["lid"].between(1, 256).mean() > 0.9
    assert table(result, "landscapes")["loss"].nunique() > 3


def test_explaining_adds_landscapes_once_and_changes_nothing_but_the_report(run, stripes_file, monkeypatch):
    kept = (run.record_path, run.journal_path, run.policy_path, run.weights_path)
    before = {path: path.read_bytes() for path in (*kept, *run.path.glob("checkpoints/*"))}
    result = augsearch.explain(run.path, settings=SMALL | {"landscape.extent": 0.05})
    assert {path: path.read_bytes() for path in before} == before

    losses = table(result, "landscapes")
    assert losses["model"].unique().tolist() == ["found", "simclr", "supervised from scratch"]
    assert losses["alpha"].unique().tolist() == [-0.05, 0, 0.05]
    # The table has six digits, so two points may meet.
    assert len(losses) == 27
    assert losses["loss"].nunique() >= 24
    # Two steps leave two classes near chance.
    assert losses["loss"].to_numpy() == pytest.approx(np.log(2), abs=0.15)
    assert table(result, "scores")["score"].tolist() == pytest.approx(
        [score for row in augsearch.Run(run.path).rows for score in row.scores], abs=1e-3
    )
    page = Page(run.report_path.read_bytes())
    assert "Supervised from scratch" in page.images
    assert page.beside == ["pictures/crops.png"] * 2 + [f"pictures/views-{place}.png" for place in (1, 2, 3)]

    # Neither the data nor another measurement is needed to draw them again.
    point_at(run, "gone.npz")
    monkeypatch.delattr(explainer, "measure_landscapes")
    again = augsearch.explain(run.path, settings=SMALL | {"landscape.extent": 0.05})
    pd.testing.assert_frame_equal(table(again, "landscapes"), losses)


def test_the_settings_of_explain_do_not_make_a_repeated_search_differ(run, stripes_file):
    settings = SEARCH | {"landscape.points": 3, "explain.retrain": True}
    assert augsearch.search(stripes_file, strategy="evolve", settings=settings, out=run.path).path == run.path


@pytest.mark.usefixtures("undrawn")
def test_without_its_data_the_rest_is_drawn_and_the_pictures_stay(run, stripes, tmp_path):
    picture = (run.path / "pictures" / "views-1.png").read_bytes()
    np.savez(tmp_path / "other.npz", images=stripes(60, 5)[0], labels=stripes(60, 5)[1])
    point_at(run, tmp_path / "other.npz")
    result = augsearch.explain(run.path, settings={"explain.embed_pictures": True})
    page = Page(run.report_path.read_bytes())
    assert page.images["The found policy"] == picture
    assert "Fitness by generation" in page.images
    assert "No loss landscapes: the run's data could not be found" in page.text
    assert "landscapes" not in result["tables"]
    augsearch.explain(run.path)
    assert b"image/png" not in run.report_path.read_bytes()
    assert (run.path / "pictures" / "views-1.png").read_bytes() == picture
    with pytest.raises(augsearch.InputError, match="not those of the run"):
        augsearch.explain(run.path, data=tmp_path / "other.npz")


@pytest.mark.usefixtures("undrawn")
def test_moved_data_is_taken_up_and_a_missing_checkpoint_costs_one_landscape(run, stripes_file, tmp_path):
    point_at(run, "gone.npz")
    run.checkpoint_path(run.record().result.rows[1].trials[0], "safetensors").unlink()
    result = augsearch.explain(
        run.path, data=shutil.copy(stripes_file, tmp_path / "moved.npz"), settings=SMALL
    )
    assert table(result, "landscapes")["model"].unique().tolist() == ["found", "supervised from scratch"]
    assert (
        "simclr preset no data No landscape: the weights are missing"
        in Page(run.report_path.read_bytes()).text
    )


@pytest.mark.usefixtures("undrawn")
def test_landscapes_past_the_budget_are_left_out_with_the_budget_that_they_need(run):
    result = augsearch.explain(run.path, budget="1s", settings={"explain.features": False})
    assert 'with budget="1m"' in result["summary"][-1]


def test_retraining_tries_every_replacement_apart_from_the_runs_journal_and_is_remembered(run):
    journal = run.journal_path.read_bytes()
    augsearch.explain(run.path, settings=NOTHING_MEASURED | {"explain.retrain": True})
    result = augsearch.explain(run.path, settings=NOTHING_MEASURED)
    held = {name for name, _ in run.trials()[run.record().result.finalists[0][0]].genes}
    others = {"brightness", "contrast", "saturation", "rotate"} - held
    retrained = table(result, "retraining")
    assert sorted(zip(retrained["operation"], retrained["replacement"], strict=True)) == sorted(
        (old, new) for old in held for new in others
    )
    assert run.journal_path.read_bytes() == journal


@pytest.mark.usefixtures("undrawn")
def test_a_gradient_search_without_labels_and_then_without_checkpoints(stripes_file, tmp_path):
    settings = GRADIENT | {"explain.pictures": False}
    run = augsearch.search(stripes_file, no_labels=True, settings=settings, out=tmp_path)
    result = augsearch.explain(run, settings=AS_CHECKED)
    assert not (run.path / "pictures").exists()
    assert_lid_is_the_searchs_own(run, result)
    assert table(result, "tsne")["label"].isna().all()
    assert table(result, "choices").groupby("step")["probability"].sum().tolist() == pytest.approx(
        [1] * 3, abs=1e-4
    )
    assert "no class labels" in result["summary"][-1]
    assert "LID over the search" in Page(run.report.read_bytes()).images
    shutil.rmtree(tmp_path / "checkpoints")
    augsearch.explain(run)
    assert "the search's log is missing" in Page(run.report.read_bytes()).text
    assert not result["tables"]["choices"].exists()
    assert not result["figures"]["lid-over-the-search"].exists()


@pytest.mark.usefixtures("undrawn")
def test_lid_is_measured_under_the_encoder_that_was_given_and_no_other(
    run, stripes_file, tmp_path, no_reports
):
    given = shutil.copy(run.weights_path, tmp_path / "given.safetensors")
    settings = GRADIENT | {"strategy": "selfaugment", "dda.encoder": str(given)}
    settings |= {"verdict.encoder": "six-conv", "verdict.size": 24}
    searched = augsearch.search(stripes_file, no_labels=True, settings=settings, out=tmp_path / "under")

    shutil.copy(run.checkpoint_path(run.record().result.rows[1].trials[0], "safetensors"), given)
    assert "lid_by_policy" not in augsearch.explain(searched, settings=AS_CHECKED)["tables"]
    assert "no longer holds the weights" in searched.report.read_text("utf-8")
    result = augsearch.explain(searched, settings=AS_CHECKED | {"dda.encoder": str(run.weights_path)})
    assert_lid_is_the_searchs_own(searched, result)
    assert table(result, "tsne")["policy"].unique().tolist() == ["found", "simclr"]
    page = searched.report.read_text("utf-8")
    assert "SelfAugment used a given, frozen encoder (given.safetensors)." in page
    assert str(tmp_path) not in page


@pytest.mark.usefixtures("undrawn")
def test_features_are_mapped_with_their_labels_and_kept_and_the_pictures_can_go(run, context_for):
    settings = {"explain.landscapes": False}
    points = table(augsearch.explain(run.path, settings=settings), "tsne")
    labels = context_for().validation.targets.argmax(axis=1).tolist()
    assert points.groupby("policy")["label"].agg(list).to_dict() == {"found": labels, "simclr": labels}
    assert list(run.path.glob("pictures/*"))

    point_at(run, "gone.npz")
    again = augsearch.explain(run.path, settings=settings | {"explain.pictures": False})
    pd.testing.assert_frame_equal(table(again, "tsne"), points)
    assert not list(run.path.glob("pictures/*"))
    assert "the encoder pretrained with the crop preset encoded" in run.report_path.read_text("utf-8")


def test_the_code_on_the_page_is_what_its_command_writes(searched, monkeypatch, tmp_path):
    shutil.copytree(searched.path, tmp_path / "RUN")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall('<pre class="code.*?>(.*?)</pre>', searched.report.read_text("utf-8"), re.DOTALL)
    source, command = map(html.unescape, blocks)
    assert CliRunner().invoke(app, shlex.split(command)[1:]).exit_code == 0
    assert (tmp_path / "augmentation.py").read_text("utf-8") == source
    assert "Normalize" in source


def test_the_command_compares_runs_in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, gain in ((0, 1), (10, 3)):
        stored_run(tmp_path / f"s{seed}", {"found": [70 + gain] * 3, "simclr": [70] * 3}, seed=seed)
    done = CliRunner().invoke(app, ["explain", "s0", "s10", "./s0", "--json"])
    result = json.loads(done.stdout)
    assert table(result, "paired_tests")[["gain", "n"]].to_numpy().tolist() == [[2, 2]]
    assert (
        "found policy - simclr preset +2.00 -10.71 to +14.71 0.3 2 searches"
        in Page((tmp_path / result["report"]).read_bytes()).text
    )
    assert [each["report"] for each in result["runs"]] == ["s0/report.html", "s10/report.html"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "no run.json"),
        (["run", "--set", "steps=9"], "steps cannot change"),
        (["run", "--set", "landscape.point=9"], "landscape.points"),
        (["run", "--out", "mine"], "explain did not write"),
        (["run", "--out", "mine/tables/scores.csv"], "is a file"),
        (["run", "--out", "other"], "is a run folder"),
    ],
)
def test_wrong_input_is_refused_with_its_cause(run, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    stored_run(tmp_path / "other", {"crop": [70]}, command="compare")
    (tmp_path / "mine" / "tables").mkdir(parents=True)
    (tmp_path / "mine" / "tables" / "scores.csv").write_text("mine")
    done = CliRunner().invoke(app, ["explain", *arguments])
    assert done.exit_code == 2
    assert cause in done.stderr
    assert (tmp_path / "mine" / "tables" / "scores.csv").read_text() == "mine"


@pytest.mark.usefixtures("undrawn")
def test_out_receives_a_copy_and_a_read_only_run_is_left_alone(tmp_path, monkeypatch):
    run = stored_run(tmp_path / "run", {"found": [71, 72], "simclr": [70, 70]}).folder
    monkeypatch.setattr("os.access", lambda path, mode: path != run.path)
    for _ in range(2):
        result = augsearch.explain(run.path, out=tmp_path / "out")
    assert result["report"] == tmp_path / "out" / "report.html"
    assert "+1.5 points" in Page(result["report"].read_bytes()).text
    assert table(result, "scores")["score"].tolist() == [71, 72, 70, 70]
    assert not run.report_path.exists()


@pytest.mark.usefixtures("undrawn")
def test_an_encoder_of_ones_own_must_be_given_again(stripes_file, tmp_path):
    def mine():
        return nn.Sequential(nn.Conv2d(3, 4, 3), nn.AdaptiveAvgPool2d(2))

    run = augsearch.pretrain(stripes_file, "crop", encoder=mine, settings=QUICK, out=tmp_path)
    assert "encoder=" in augsearch.explain(run, settings=SMALL)["summary"][-1]
    models = table(augsearch.explain(run, encoder=mine, settings=SMALL), "landscapes")["model"]
    assert models.unique().tolist() == ["crop", "supervised from scratch"]


@pytest.mark.usefixtures("undrawn")
def test_features_under_a_slow_encoder_wait_to_be_asked_for(run, monkeypatch):
    monkeypatch.setattr("augsearch.experiment.explaining.embeddings.seconds_for_an_image", lambda *_: 1.0)
    result = augsearch.explain(run.path, settings={"explain.landscapes": False})
    assert "about 5m20s or more" in result["summary"][-2]
    assert '"explain.feature_images": 64' in result["summary"][-2]
    assert "tsne" not in result["tables"]


@pytest.mark.usefixtures("undrawn")
def test_a_run_on_masks_has_no_landscapes_and_says_so(tmp_path):
    stored_run(tmp_path, {"found": [61], "simclr": [60]}, data={"task": "segmentation"})
    assert augsearch.explain(tmp_path)["summary"][-1].endswith("this run was judged on masks.")
