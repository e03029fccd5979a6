import json
import os
import subprocess
import sys

import pytest
import torch

from augsearch import InputError, Run
from augsearch.training.ranks import ALONE, Ranks
from tests.training import rank_scenario


def test_two_ranks_have_the_gradients_of_one_and_one_writes_the_run(stripes_file, tmp_path):
    counts = ["steps=2", "batch_size=16", "dda.batch_size=24", "device=cpu"]
    command = [
        "search",
        stripes_file,
        "--strategy",
        "dda",
        "--no-labels",
        "--json",
        "--out",
        tmp_path / "run",
    ]
    command += [word for count in counts for word in ("--set", count)]
    processes = [
        subprocess.Popen(
            [sys.executable, rank_scenario.__file__, rank, tmp_path, stripes_file, *command],
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "RANK": rank, "WORLD_SIZE": "2"},
            stdout=subprocess.PIPE,
        )
        for rank in "01"
    ]
    try:
        alone = rank_scenario.gradients(stripes_file, ALONE)
        printed = [process.communicate(timeout=400)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()

    assert [process.returncode for process in processes] == [0, 0]
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in "01")
    for name, expected in alone.items():
        assert torch.equal(first[name], second[name]), name
        assert (first[name] - expected).norm() < 1e-3 * expected.norm(), name
    assert json.loads(printed[0])["trials"] == len((tmp_path / "run/trials.jsonl").read_text().splitlines())
    assert printed[1] == b""
    assert set(Run(tmp_path / "run").trials.status) == {"ok"}


def test_a_batch_is_shared_evenly_or_refused():
    assert Ranks(2, 4).share(64) == slice(32, 48)
    with pytest.raises(InputError, match="multiples of 3"):
        Ranks(0, 3).share(64)
