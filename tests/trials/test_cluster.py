import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import augsearch
from augsearch import InputError, Run
from augsearch.encoders.convnets import small
from augsearch.encoders.weights import serialise
from augsearch.trials.executors.ray_attaching import _check_listening

SETTINGS = {
    "steps": 3,
    "trial_steps": 12,
    "batch_size": 16,
    "threads": 1,
    "checkpoint_every": 0.01,
    "evolve.population": 6,
    "evolve.generations": 1,
    "evolve.finalists": 2,
    "evolve.finalist_steps": 3,
}


@pytest.fixture
def offline(tmp_path):
    """Runs a command that can reach loopback alone, in the only environment in which Ray stays on it."""
    isolated = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if shutil.which("unshare") is None or subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace")
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    # Ray's sockets lie in this folder, and their paths must be short.
    with tempfile.TemporaryDirectory(prefix="ray") as short:
        environment = os.environ | {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_TMPDIR": short,
            "HOME": str(tmp_path),
            "AUGSEARCH_CACHE": str(tmp_path / "cache"),
        }
        yield lambda *words: subprocess.run([*isolated, *words], env=environment, check=True, timeout=400)


def test_a_search_that_loses_one_of_two_nodes_ends_as_a_local_one(
    offline, stripes_file, tmp_path, monkeypatch
):
    (tmp_path / "start.safetensors").write_bytes(serialise(small(3)))
    settings = SETTINGS | {"init": str(tmp_path / "start.safetensors")}
    scenario = Path(__file__).with_name("cluster_scenario.py")
    offline(sys.executable, scenario, stripes_file, tmp_path, json.dumps(settings))
    monkeypatch.setattr("augsearch.experiment.running.write_report", lambda *arguments: None)
    local = augsearch.search(
        stripes_file, strategy="evolve", settings=settings | {"inline": True}, out=tmp_path / "local"
    )

    spread, seen = Run(tmp_path / "run"), json.loads((tmp_path / "seen.json").read_text())
    assert (seen["removed"], seen["compressed"]) == (True, True)
    assert 1 <= len(seen["losses"]) <= 2
    assert (spread.policy, spread.verdict) == (local.policy, local.verdict)
    assert spread.weights.read_bytes() == local.weights.read_bytes()
    scores = [dict(zip(run.trials.key, run.trials.score.fillna(-1), strict=True)) for run in (spread, local)]
    assert scores[0] == scores[1]


@pytest.mark.parametrize("address", ["local", "", "ray://127.0.0.1:10001", "head", "head:99999"])
def test_only_the_address_of_a_running_cluster_is_taken(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        _check_listening(address)


def test_an_address_where_nothing_listens_is_refused_at_once():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Ray cluster answers"):
            _check_listening(f"127.0.0.1:{unused.getsockname()[1]}")


def test_a_store_that_other_jobs_have_filled_gets_a_message(monkeypatch):
    ray = pytest.importorskip("ray")
    from augsearch.trials.executors.ray_object_store import store

    def full(block):
        raise ray.exceptions.ObjectStoreFullError("full")

    monkeypatch.setattr(ray, "put", full)
    pixels = SimpleNamespace(shape=(4, 1, 8, 8), take=lambda rows: np.zeros((len(rows), 1, 8, 8), np.uint8))
    with pytest.raises(InputError, match="no room left"):
        store(pixels, room=1e6)
