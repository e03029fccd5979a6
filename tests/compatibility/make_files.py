"""Store files of today's format, made from scikit-learn's digits: `python -m tests.compatibility.make_files DIR`.

Each later version must open them, so a released format's folder is never made again.
"""

import gzip
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

import augsearch
from augsearch.policy.schema import Choice, Crop, Policy, Step, View

SMALL = {
    "sample": 60,
    "steps": 2,
    "batch_size": 16,
    "device": "cpu",
    "threads": 1,
    "precision": "fp32",
    "inline": True,
}
# Statistics of the pixels enter a run's digests, and their last bit may follow the processor.
PORTABLE = SMALL | {"normalise": False, "parts": False}
_FEW = {"evolve.population": 3, "evolve.generations": 1, "evolve.elites": 1, "evolve.finalists": 1}
_ONE_ROUND = {"auto.rounds": 1, "parts": True}
COMMANDS = {
    "auto": lambda out: augsearch.search("demo", strategy="auto", settings=PORTABLE | _ONE_ROUND, out=out),
    "dda": lambda out: augsearch.search("demo", strategy="dda", settings=PORTABLE, out=out),
    "evolve": lambda out: augsearch.search("demo", strategy="evolve", settings=PORTABLE | _FEW, out=out),
    "compare": lambda out: augsearch.compare(
        "demo", ["crop", "untrained"], seeds=2, settings=PORTABLE, out=out
    ),
    "pretrain": lambda out: augsearch.pretrain("demo", "crop", settings=PORTABLE, out=out),
}
_KEPT = ("run.json", "trials.jsonl", "policy.json", "found.json", "checkpoints/*.curves.npz")

_JITTER = (Step(op="brightness", range=(0.6, 1.4)), Step(op="hue", range=(0, 0.1), random_sign=True))
EVERY_FIELD = Policy(
    views=(
        View(
            crop=Crop(scale=(0.3, 0.9), ratio=(0.5, 2), relative_ratio=True),
            stages=((Choice(p=0.6, ops=_JITTER, shuffle=True), Choice(p=0.2, ops=(Step(op="grey"),))),),
        ),
        View(count=2, relative_size=0.5),
    ),
    origin={"strategy": "dda", "method": "simclr"},
)
WITH_HEADS = Policy(views=(View(heads=("all", "colour"), count=2), View(count=3, relative_size=0.5)))
"""Stored beside the folders, since a policy's format rises apart from a run's."""


def first_features(weights):
    """Their sum, for each of the first images."""
    features = augsearch.features("demo", weights, settings={"device": "cpu", "precision": "fp32"})[
        "features"
    ]
    return features[:8].sum(axis=1)


def store_weights(folder, scratch, **settings):
    """Each tensor repeats its first values, so that the file packs into a few kilobytes."""
    trained, path = (
        augsearch.pretrain("demo", "crop", settings=SMALL | settings, out=scratch).weights,
        scratch / "w.safetensors",
    )
    tensors = safetensors.numpy.load_file(trained)
    with safetensors.safe_open(trained, "numpy") as file:
        repeating = {name: np.resize(values.ravel()[:127], values.shape) for name, values in tensors.items()}
        safetensors.numpy.save_file(repeating, path, file.metadata())
    (folder / "encoder.safetensors.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
    (folder / "features.json").write_text(json.dumps(first_features(path).tolist()) + "\n")


def make(folder):
    folder.mkdir()
    EVERY_FIELD.save(folder / "policy.json")
    with tempfile.TemporaryDirectory() as scratch:
        store_weights(folder, Path(scratch, "weights"))
        for name, command in COMMANDS.items():
            run = command(Path(scratch, name)).path
            for path in (path for pattern in _KEPT for path in run.glob(pattern)):
                target = folder / name / path.relative_to(run)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, target)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
