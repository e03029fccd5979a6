"""A user's pipeline through the commands."""

import json
from pathlib import Path

import albumentations as A
import numpy as np
import pytest
import torch
import torchvision.transforms as T
from PIL import Image

import augsearch
from augsearch import InputError, Policy
from augsearch.augment.pipelines.trying import Examples, tried, untried
from augsearch.data.dataset import Samples
from augsearch.policy.rewrites import on_views_of
from augsearch.policy.schema import preset
from augsearch.policy.view_counts import TWO_VIEWS
from augsearch.training.batches import Batches

SHORT = {"inline": True, "steps": 3, "batch_size": 8, "device": "cpu", "threads": 1, "reference": "none"}
MIRROR = Policy(views=[{"stages": [[{"p": 1, "ops": [{"op": "flip_x"}]}]]}])
FILE = """
import pathlib
import torchvision.transforms as T
pathlib.Path(__file__).with_name("imported").touch()
train = T.Compose([T.RandomVerticalFlip({p}), T.RandomPerspective(), T.ToTensor()])
"""


def losses(run):
    lines = map(json.loads, (run.path / "trials.jsonl").read_text().splitlines())
    return {each["name"]: each["losses"] for each in lines if each["phase"] == "final"}


def test_a_pipeline_trains_as_the_policy_that_gives_its_pixels(quick):
    normalised = T.Compose([T.RandomHorizontalFlip(1), T.ToTensor(), T.Normalize([0.2], [0.1])])
    policies = [lambda image: normalised(image), MIRROR, "none"]
    found = losses(quick("compare", policies, method="supervised", seeds=1, settings=SHORT))
    assert found["pipeline"] == pytest.approx(found["policy"], abs=0.01)
    assert found["pipeline"] != pytest.approx(found["none"], abs=0.01)


def test_a_worker_trains_as_the_caller_would(quick):
    inner = A.Compose([A.Rotate(p=1), A.GaussNoise(), A.Normalize()])
    runs = (
        quick("pretrain", lambda x: inner(image=x), out=str(inline), settings=SHORT | {"inline": inline})
        for inline in (True, False)
    )
    assert losses(next(runs)) == losses(next(runs))


def test_the_same_file_resumes_and_an_edited_one_is_another_run(quick, tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(FILE.format(p=0.5))
    journal = quick("pretrain", f"{path}:train").path / "trials.jsonl"
    before = journal.read_text()
    quick("pretrain", f"{path}:train")
    assert journal.read_text() == before
    path.write_text(FILE.format(p=0.6))
    with pytest.raises(InputError, match="policies"):
        quick("pretrain", f"{path}:train")


def test_a_search_that_yours_wins_says_so_and_nothing_later_imports_it(
    stripes_file, tmp_path, monkeypatch, capsys
):
    (path := tmp_path / "secret" / "mine.py").parent.mkdir()
    path.write_text(FILE.format(p=0.5))
    monkeypatch.setattr("augsearch.experiment.verdict._recommended", lambda gains: gains[0].name)
    settings = SHORT | {"parts": False, "steps": 2, "sample": 60}
    run = augsearch.search(
        stripes_file, method="supervised", baseline=f"{path}:train", settings=settings, out=tmp_path / "run"
    )
    assert run.verdict.against == f"{path}:train"
    assert "Keep your pipeline" in capsys.readouterr().err
    page = run.report.read_text()
    assert "Your pipeline itself made them" in page
    assert "leaves out RandomPerspective" in page
    assert [each.name for each in run.path.rglob("*.*") if b"secret" in each.read_bytes()] == ["private.npz"]

    path.with_name("imported").unlink()
    assert run.policy.describe()[-1] == "  50%: flip upside down"
    augsearch.export(run, "torchvision")
    assert "only a translation" in capsys.readouterr().err
    monkeypatch.setattr("augsearch.experiment.running.write_report", lambda *arguments: None)
    again = augsearch.pretrain(stripes_file, run, settings=settings, out=tmp_path / "again")
    assert "pipeline" not in again.policy.origin
    shown = {"features": False, "landscapes": False, "retrain": True, "pictures": False}
    augsearch.explain(run, settings={"explain": shown})
    assert not path.with_name("imported").exists()
    assert not list(run.path.glob("pictures/*"))


def test_a_callable_is_a_baseline_among_the_settings_too(quick):
    settings = {"strategy": "auto", "steps": 1, "sample": 40, "parts": False, "baseline": T.ColorJitter(0.5)}
    run = quick("search", method="supervised", settings=SHORT | settings)
    assert run.verdict.against == "pipeline"
    by_name = run.trials.groupby("name")["policy"].first()
    assert by_name["baseline"]["views"] == by_name["pipeline"]["views"]
    assert by_name["baseline"]["origin"] == {}


def test_a_batchs_masks_are_those_of_its_views(stripes):
    class InMemory:
        def __init__(self, values):
            self.shape, self.take = values.shape, lambda rows: values[rows]

    masks = (stripes(8, 0)[0][:, None, :, :, 0] > 128).astype(np.uint8)
    samples = Samples(InMemory(255 * masks), np.arange(8), masks=InMemory(masks))
    examples = Examples(torch.from_numpy(255 * masks), (16, 16), (16, 16), classes=2)
    pipeline = tried("pipeline", untried(A.Compose([A.D4()])), examples)
    batches = Batches(samples, pipeline, (16, 16), 4, 0, torch.device("cpu"))
    for step in (0, 1, 0):
        assert torch.equal(batches.masks(step).float(), batches.views(step)[0][:, 0])
        assert not np.array_equal(batches.masks(step), masks[batches.positions(step), 0])


def test_segmentation_refuses_a_pipeline_without_masks_before_it_writes(quick, stripes, tmp_path):
    images = stripes(40, 0)[0]
    options = {"data": images, "masks": np.uint8(images[..., 0] > 128), "method": "supervised"}
    with pytest.raises(InputError, match="must move the mask"):
        quick("pretrain", T.RandomHorizontalFlip(), settings=SHORT, **options)
    assert not (tmp_path / "run").exists()


def test_the_closed_form_damps_what_the_pipeline_itself_moves(quick, stripes):
    images = torch.from_numpy(stripes(32, 5)[0]).permute(0, 3, 1, 2) / 255
    settings = SHORT | {"strategy": "auto", "size": 16, "init": quick("pretrain", "crop").weights}

    def moved_by_darkening(name, policy):
        run = quick("pretrain", policy, out=name, method="closed-form", settings=settings)
        plain, dark = map(augsearch.load_encoder(run), (images, images / 2))
        return float((plain - dark).detach().square().mean() / plain.detach().var(dim=0).mean())

    darker = Policy(views=[{"stages": [[{"p": 1, "ops": [{"op": "brightness", "range": [0.5, 0.5]}]}]]}])
    own = moved_by_darkening("own", lambda image: image / 2)
    assert own == pytest.approx(moved_by_darkening("policy", darker), rel=0.3)
    assert own < moved_by_darkening("idle", lambda image: image) / 3


def test_a_pipelines_steps_are_timed_apart_from_its_translations(context_for):
    context = context_for()
    examples = Examples(torch.from_numpy(context.train.images(np.arange(2))), (16, 16), (16, 16))
    pipeline = on_views_of(
        tried("pipeline", untried(T.ColorJitter(0.5)), examples), preset("simclr"), TWO_VIEWS
    )
    own, plain = (
        context.validation_trial(each, "simclr", 2, 0, "search", "")
        for each in (pipeline, Policy(views=pipeline.views))
    )
    assert own.key != plain.key
    assert own.task.work()[0].pace != plain.task.work()[0].pace


def test_preview_shows_the_real_views(stripes_file, tmp_path):
    red = np.array([255, 0, 0], np.uint8)
    path = augsearch.preview(
        stripes_file,
        lambda image: np.where(np.arange(3) == 0, 255, image // 200).astype(np.uint8),
        out=tmp_path,
    )
    assert (np.abs(np.asarray(Image.open(path), int) - red).max(axis=2) < 3).mean() > 0.4


def test_the_guides_example_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "guides" / "own-pipeline.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("augsearch.experiment.running.write_report", lambda *arguments: None)
    source = page.split("```python\n")[1].split("```")[0]
    short = f"settings={SHORT | {'steps': 1, 'sample': 40, 'parts': False}}"
    exec(source.replace('budget="5m"', short), names := {})
    assert names["run"].verdict.against == "pipeline"
