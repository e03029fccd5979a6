"""A call from Python leaves the caller's generators, threads and flags as they were."""

# ruff: noqa: NPY002

import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

import augsearch


def state():
    generators = torch.get_rng_state().numpy(), np.random.get_state(), random.getstate()
    if torch.cuda.is_available():
        generators += (torch.cuda.get_rng_state().numpy(),)
    return pickle.dumps(generators), torch.get_num_threads(), torch.backends.cudnn.deterministic


def own():
    share = 0.1 + 0 * random.random() * np.random.rand()
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.Dropout(share), nn.AdaptiveAvgPool2d(1))


def test_no_entry_point_changes_them(quick, stripes_file, tmp_path, monkeypatch, device):
    reseeded, here = [], {"device": device.type}
    monkeypatch.setattr(torch.cuda, "manual_seed_all", reseeded.append)
    monkeypatch.setattr(torch.mps, "manual_seed", reseeded.append)
    tuned = here | {"finetune.steps": 1}
    measured = tuned | {"landscape.points": 3, "landscape.images": 8, "explain.feature_images": 20}
    run, short = tmp_path / "run", {"steps": 2, "threads": 2}
    calls = {
        "pretrain": lambda: quick("pretrain", "crop", encoder=own, settings=here | short),
        "evaluate": lambda: augsearch.evaluate(
            stripes_file, own, protocol="finetune", settings=tuned, out=tmp_path / "scored"
        ),
        "features": lambda: augsearch.features(stripes_file, "untrained", settings=here),
        "load_encoder": lambda: augsearch.load_encoder(run, own),
        "explain": lambda: augsearch.explain(run, encoder=own, settings=measured),
        "preview": lambda: augsearch.preview(stripes_file, "simclr", out=tmp_path / "views.png"),
        "inspect": lambda: augsearch.inspect(stripes_file),
        "export": lambda: augsearch.export(run, "torchvision"),
    }
    for name, call in calls.items():
        before = state()
        call()
        assert (name, state(), reseeded) == (name, before, [])


@pytest.mark.skipif(not hasattr(torch.backends.cudnn, "fp32_precision"), reason="needs torch 2.9")
def test_the_callers_choice_of_tf32_holds_during_a_training():
    """In a process of its own, since torch cannot return to having made no choice."""
    script = """
from torch.backends import cudnn
from augsearch.training.devices import repeatable_convolutions
cudnn.benchmark, cudnn.allow_tf32 = True, False
with repeatable_convolutions():
    assert cudnn.deterministic and not cudnn.benchmark and not cudnn.allow_tf32
cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision = "ieee", "tf32"
with repeatable_convolutions():
    assert cudnn.conv.fp32_precision == "ieee"
assert cudnn.benchmark and not cudnn.deterministic
"""
    subprocess.run([sys.executable, "-c", script], check=True)
