import os
import subprocess
import sys

import pytest

from augsearch import InputError
from augsearch.data import parallel

SCRIPT = """
import os, time
from augsearch.data import parallel

parallel.cpu_count = lambda: 2
results = parallel.run_jobs(lambda seconds: time.sleep(seconds) or seconds, [0] + [90] * 50, heavy=True)
print(next(results), flush=True)
"""


def run(ending, **variables):
    """Returns only once every worker has ended too, since they share its output."""
    command = [sys.executable, "-c", SCRIPT + ending]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=60)


@pytest.mark.skipif(sys.platform == "win32", reason="loky needs no pgrep there")
def test_workers_are_stopped_where_there_is_no_pgrep(tmp_path):
    result = run("results.close()", PATH=str(tmp_path))
    assert (result.returncode, result.stdout, result.stderr) == (0, "0\n", "")


def test_workers_end_with_their_parent():
    assert run("os._exit(0)").stdout.startswith("0\n")


def test_a_worker_that_dies_gives_advice(monkeypatch):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 2)
    with pytest.raises(InputError, match="was killed"):
        list(parallel.run_jobs(os._exit, [1, 1], heavy=True))
