"""What a run hands on: the policy that it recommends, and files that name nobody."""

import json
import shutil

import numpy as np
import pytest
from matplotlib.backends.backend_svg import FigureCanvasSVG
from PIL import Image

import augsearch
from augsearch import InputError, Policy, Run
from augsearch.experiment.finals import Standings
from augsearch.runs.folder import WEIGHTS, RunFolder
from tests.commands.conftest import QUICK


@pytest.fixture
def right(monkeypatch):
    """By a row's name, the share of the test images that its encoders get right. The others get half."""
    shares = {}

    def predictions(self, index):
        targets = self.finals.scoring.targets
        share = shares.get(self.finals.entrants[index].name, 0.5)
        is_right = np.arange(len(targets))[:, None] < share * len(targets)
        return np.stack([np.where(is_right, targets, 1 - targets)] * len(self.finals.seeds)).astype(
            np.float32
        )

    monkeypatch.setattr(Standings, "_predictions", predictions)
    return shares


def row_of_the_weights(folder, rows):
    kept = {folder.checkpoint(row.trials[0], WEIGHTS): row.policy for row in rows}
    return kept[folder.weights_path.read_bytes()]


def test_the_best_clear_winner_is_handed_on_until_an_extension_says_otherwise(
    quick, right, monkeypatch, capsys
):
    right |= {"simclr": 0.8, "crop": 0.9, "untrained": 1}
    run = quick("search")
    folder, found = RunFolder(run), (run.path / "found.json").read_bytes()

    assert (run.verdict.outcome, run.verdict.against, run.verdict.recommended) == ("worse", "simclr", "crop")
    assert run.policy == Policy.load(run.path) == Policy.load("crop") != run.found
    assert run.policy.origin["chosen_by"] == Policy.load(run.path).origin["chosen_by"] == "test"
    assert run.found == Policy.load(folder.found_path)
    assert row_of_the_weights(folder, run.rows) == "crop"
    capsys.readouterr()
    quick("pretrain", folder.policy_path, out="next")
    assert "policy.json and the weights are those of the crop preset" in capsys.readouterr().err

    del right["simclr"], right["crop"]
    with monkeypatch.context() as patch:
        patch.setattr(Standings, "rows", lambda self: 1 / 0)
        patch.setattr(Standings, "gain", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            quick("search", settings={"verdict.seeds": 4})
    assert (Policy.load(run.path), row_of_the_weights(folder, run.rows)) == (run.policy, "crop")

    longer = quick("search", settings={"verdict.seeds": 4})
    assert (longer.look, longer.verdict.recommended) == (2, "found")
    assert row_of_the_weights(folder, longer.rows) == "found"
    assert folder.policy_path.read_bytes() == folder.found_path.read_bytes() == found
    assert Run(run.path / "earlier" / "1").policy == Policy.load(run.path / "earlier" / "1") == run.policy


def test_a_crash_while_the_files_are_replaced_leaves_no_policy_beside_other_weights(tmp_path, monkeypatch):
    folder = RunFolder(tmp_path)
    folder.hand_on(Policy.load("crop"), b"of crop")
    monkeypatch.setattr(Policy, "save", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        folder.hand_on(Policy.load("byol"), b"of byol")
    assert not folder.policy_path.exists()


def test_looks_are_counted_without_the_earlier_folders_and_widen_a_comparison(quick, right):
    def extended(steps, **settings):
        return quick("compare", ["crop", "byol"], seeds=2, settings={"steps": steps} | settings)

    right["byol"] = 0.6
    runs = [extended(1, **{"explain.pictures": False}), extended(2)]
    shutil.rmtree(runs[0].path / "earlier")
    runs.append(extended(3))

    assert [run.look for run in runs] == [1, 2, 3]
    assert [path.name for path in runs[0].path.glob("earlier/*")] == ["2"]
    for ends in ([run.rows[1].gain_interval for run in runs], [run.rows[0].interval for run in runs]):
        widths = np.diff(ends)[:, 0]
        # Student's t on about 59 degrees of freedom, at 95%, 98.3% and 99.17%.
        assert widths / widths[0] == pytest.approx([1, 2.464 / 2.001, 2.730 / 2.001], rel=0.01)
    assert RunFolder(runs[0]).record().settings["explain"]["pictures"] is False


def test_only_the_private_file_names_anyone_and_the_run_does_without_it(stripes, tmp_path, monkeypatch):
    monkeypatch.setattr(FigureCanvasSVG, "print_svg", lambda self, file, **_: file.write(b"<svg/>"))
    monkeypatch.chdir(tmp_path)
    data, lines = tmp_path / "Varga ward", ["file,label,who"]
    data.mkdir()
    for index, (image, label) in enumerate(zip(*stripes(60, 0), strict=True)):
        Image.fromarray(image).save(data / f"Varga{index}.png")
        lines.append(f"Varga{index}.png,{'ab'[label]},Varga-{'ABCDEF'[index // 10]}")
    (tmp_path / "Varga.csv").write_text("\n".join(lines))
    given = {"labels": "Varga.csv", "group_by": "who"}
    settings = QUICK | {"steps": 2, "test_groups": "Varga-E,Varga-B", "explain.features": False}
    settings |= {"explain.landscapes": False}
    before = augsearch.pretrain(data, "crop", settings=settings, **given)
    settings |= {"baseline": str(before.path), "init": str(before.path)}
    run = augsearch.search(data, settings=settings, **given)
    augsearch.explain(before, run, out="both")

    assert (run.verdict.against, set(run.verdict.by_group)) == (str(before.path), {"Varga-B", "Varga-E"})
    files = [path for folder in (run.path, tmp_path / "both") for path in folder.rglob("*") if path.is_file()]
    for secret in (b"Varga", bytes(tmp_path)):
        assert [path.name for path in files if secret in path.read_bytes()] == ["private.npz"]
    assert b"image/png" not in run.report.read_bytes()
    assert json.loads((run.path / "run.json").read_text())["given"]["test_groups"] == ["group 1", "group 2"]
    with pytest.raises(InputError, match="would become part of your data"):
        augsearch.explain(run, out=data / "explained")

    (run.path / "private.npz").unlink()
    assert Run(run).verdict.by_group["group 1"] == run.verdict.by_group["Varga-E"]
    assert augsearch.search(data, settings=settings, **given).policy == run.policy
    assert "pictures are from the earlier report" in augsearch.explain(run)["report"].read_text("utf-8")
    assert "def " in augsearch.export(run, "torchvision")


def test_a_preview_never_becomes_one_of_the_images(stripes, tmp_path, monkeypatch):
    for index, image in enumerate(stripes(12, 0)[0]):
        Image.fromarray(image).save(tmp_path / f"{index}.png")
    monkeypatch.chdir(tmp_path)
    for out in (tmp_path, "deeper/look.jpg"):
        with pytest.raises(InputError, match="would become one of your images"):
            augsearch.preview(".", "crop", out=out)
    assert augsearch.preview(".", "crop").is_file()
    assert augsearch.inspect(".")["images"] == 12


def test_the_same_trainings_do_not_differ_even_where_a_class_is_rare(quick, stripes):
    (images, labels), (tested, truth) = stripes(60, 0), stripes(60, 1)
    kept = (truth == 0) | (np.arange(60) < 8)
    policies = ["crop", Policy.load("crop"), "simclr"]
    run = quick("compare", policies, data=images, labels=labels, test=(tested[kept], truth[kept]), seeds=2)
    _, same, other = run.rows
    assert same.gain_interval == (0, 0)
    assert other.gain_interval[0] < other.gain_interval[1]
