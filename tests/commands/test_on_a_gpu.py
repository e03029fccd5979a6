"""Each command on CUDA gives what it gives on the CPU, within rounding."""

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import timm
import torch

import augsearch

pytestmark = pytest.mark.gpu

SHORT = {"inline": True, "precision": "fp32", "size": 32, "batch_size": 16, "steps": 8}


def on_both(command, *arguments, settings, **options):
    return [
        command(*arguments, settings=SHORT | settings | {"device": device}, **options)
        for device in ("cpu", "cuda")
    ]


@pytest.fixture(params=["resnet10t", "test_vit"])
def start(request, tmp_path):
    torch.manual_seed(0)
    safetensors.torch.save_file(timm.create_model(request.param).state_dict(), tmp_path / "start.safetensors")
    return {"encoder": request.param, "init": str(tmp_path / "start.safetensors")}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_closed_form_scores_alike(stripes_file, start, no_reports):
    here, there = on_both(augsearch.search, stripes_file, settings=start | {"auto.continued_steps": 4})
    assert [row.mean for row in there.rows] == pytest.approx([row.mean for row in here.rows], abs=8)
    assert augsearch.evaluate(stripes_file, there)["score"] == pytest.approx(there.rows[0].mean, abs=10)


@pytest.mark.parametrize("protocol", ["linear", "knn", "finetune"])
def test_a_protocol_scores_alike(stripes_file, protocol):
    settings = {"finetune.steps": 100}
    here, there = on_both(augsearch.evaluate, stripes_file, "untrained", protocol=protocol, settings=settings)
    assert there["score"] == pytest.approx(here["score"], abs=8)


@pytest.mark.parametrize("protocol", ["linear", "segment"])
def test_masks_score_alike(protocol):
    rng, masks = np.random.default_rng(0), np.zeros((40, 32, 32), np.uint8)
    for mask, (top, left) in zip(masks, rng.integers(16, size=(40, 2)), strict=True):
        mask[top : top + 14, left : left + 14] = 1
    images = (rng.integers(100, size=(40, 32, 32, 3)) + 150 * masks[..., None]).astype(np.uint8)
    settings = {"segment.steps": 40, "segment.batch_size": 8}
    here, there = on_both(
        augsearch.evaluate, images, "untrained", masks=masks, protocol=protocol, settings=settings
    )
    assert there["score"] == pytest.approx(here["score"], abs=5)


def test_explain_measures_a_run_of_the_gpu(stripes_file):
    run = augsearch.compare(stripes_file, ["crop", "local-heads"], settings=SHORT | {"device": "cuda"})
    result = augsearch.explain(run, settings={"landscape.points": 3, "landscape.images": 8})
    losses = pd.read_csv(result["tables"]["landscapes"])["loss"]
    assert np.isfinite(losses).all()
    assert np.ptp(losses) > 0
