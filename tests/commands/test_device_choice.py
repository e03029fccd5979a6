"""Devices that cannot do the work. This build of torch has no kernel for those that the tests claim."""

import json
from contextlib import nullcontext

import numpy as np
import pytest
import torch

import augsearch
from augsearch import InputError
from augsearch.augment import functions
from augsearch.experiment import machine, running
from augsearch.trials.executors import base as executor
from augsearch.trials.executors import worker

pytestmark = pytest.mark.skipif(
    torch.cuda.is_available() or torch.backends.mps.is_available(), reason="needs a machine without a GPU"
)
CHOSEN_BY_US = {"device": None, "precision": "fp32"}


def stored(run):
    return json.loads((run.path / "run.json").read_text())["settings"]


@pytest.fixture(params=["cuda", "mps"])
def broken(request, monkeypatch):
    monkeypatch.setattr(machine, "best_device", lambda: request.param)
    monkeypatch.setattr(machine, "check_device", lambda name: name)
    return request.param


def test_the_cpu_takes_over_with_its_own_defaults_and_says_why(quick, broken, capsys):
    images = np.random.default_rng(0).integers(256, size=(20, 70, 70, 3), dtype=np.uint8)
    run = quick("pretrain", "crop", data=images, settings={"device": None})
    assert f"failed on {broken}, so the CPU is used instead (" in capsys.readouterr().err
    on_cpu = quick("pretrain", "crop", data=images, out="cpu")
    assert stored(run) == stored(on_cpu)
    assert run.rows == on_cpu.rows


def test_evaluate_and_features_follow_the_same_rule(stripes_file, broken, capsys):
    on_cpu = augsearch.evaluate(stripes_file, "untrained", settings={"device": "cpu"})
    assert augsearch.evaluate(stripes_file, "untrained")["score"] == on_cpu["score"]
    augsearch.features(stripes_file, "untrained")
    assert capsys.readouterr().err.count(f"failed on {broken}") == 2


def test_a_device_that_the_user_named_is_not_replaced(quick, broken, tmp_path):
    with pytest.raises(InputError, match=f"failed on {broken} .*Set device=cpu"):
        quick("pretrain", "crop", settings={"device": broken})
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("lacks", [None, "swap gains", "shear_x"])
def test_the_try_covers_the_search_and_every_operation(quick, monkeypatch, lacks):
    """The CPU stands in for MPS, which trains an encoder but lacks something that only the search needs."""
    perform = executor.perform

    def fail(*arguments):
        raise NotImplementedError(lacks)

    def on_mps(task, device, monitor):
        with monkeypatch.context() as patch:
            if device == "mps" and lacks == "shear_x":
                patch.setitem(functions._FUNCTIONS, "shear_x", fail)
            elif device == "mps" and lacks:
                patch.setattr("augsearch.strategies.gradient.dda.swap_gains", fail)
            # Only the CPU has fused kernels.
            patch.setattr("augsearch.augment.fused.can_fuse", lambda *arguments: False)
            return perform(task, "cpu", monitor)

    monkeypatch.setattr(machine, "best_device", lambda: "mps")
    monkeypatch.setattr(executor, "perform", on_mps)
    short = {"steps": 2, "dda.steps": 1, "dda.encoder_steps": 2}
    assert stored(quick("search", settings=CHOSEN_BY_US | short))["device"] == ("cpu" if lacks else "mps")


def test_on_ray_a_node_tries_and_a_gpu_without_cuda_gives_way(quick, monkeypatch, capsys):
    cluster = pytest.importorskip("augsearch.trials.executors.ray_cluster", exc_type=ImportError)

    class Node(executor.InlineExecutor):
        def run(self, job, listener):
            events = []
            worker.run_and_report(lambda: job, events.append)
            assert events[-1][0] == "raised"
            raise events[-1][1][0]

    monkeypatch.setattr(cluster, "has_gpus", lambda: True)
    monkeypatch.setattr(cluster, "ask_a_node", lambda question, with_gpu: question())
    monkeypatch.setattr(running, "attached", lambda address: nullcontext())
    nodes = iter([Node(), executor.InlineExecutor()])
    monkeypatch.setattr(cluster, "RayExecutor", lambda *arguments: next(nodes))

    run = quick("compare", ["crop"], seeds=1, cluster="the test's own", settings=CHOSEN_BY_US)

    said = capsys.readouterr().err
    assert stored(run)["device"] == "cpu"
    assert "failed on cuda" in said
    assert "Traceback" not in said
