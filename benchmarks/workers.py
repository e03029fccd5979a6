"""One evolutionary search with one worker, with two, and killed again and again. All must end the same."""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import DATA_SETS, print_head, print_row

from augsearch import Run

COUNTS = {
    "steps": 60,
    "trial_steps": 40,
    "evolve.population": 12,
    "evolve.generations": 3,
    "evolve.finalist_steps": 40,
    "threads": 1,
    "checkpoint_every": "1s",
}


def start(data: Path, out: Path, workers: int) -> subprocess.Popen:
    options = ["--strategy", "evolve", "--method", "byol", "--workers", str(workers), "--out", str(out)]
    options += [word for key, value in COUNTS.items() for word in ("--set", f"{key}={value}")]
    command = [sys.executable, "-m", "augsearch", "search", str(data), *options]
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    )


def finish(data: Path, out: Path, workers: int) -> tuple[float, float]:
    """Seconds until the first trial of a new run began, and until the command ended."""
    started, process, first_trial = time.monotonic(), start(data, out, workers), 0.0
    while process.poll() is None:
        time.sleep(0.1)
        if not (out / "trials.jsonl").exists():
            first_trial = time.monotonic() - started
    if process.returncode:
        sys.exit(f"The search ended with status {process.returncode}.")
    return first_trial, time.monotonic() - started


def kill_repeatedly(data: Path, out: Path, times: int, latest: float) -> int:
    """Returns how many kills met a running command."""
    moments = random.Random(0)
    for killed in range(times):
        process = start(data, out, workers=2)
        try:
            process.wait(moments.uniform(0, latest))
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        else:
            return killed
    return times


def outcome(out: Path) -> tuple:
    """Counting the journal's lines shows a trial that ran twice."""
    run = Run(out)
    trials = run.trials.drop(columns="seconds").sort_values("key").to_csv(index=False)
    lines = (out / "trials.jsonl").read_bytes().count(b"\n")
    return trials, lines, run.policy, run.verdict, run.weights.read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--only-kills", action="store_true", help="skip the run with two workers")
    options = parser.parse_args()
    data = options.data / DATA_SETS["blood_cells"][0]
    print_head("run", "trials", "seconds", "trials a minute", "same trials, policy, verdict and weights")
    with tempfile.TemporaryDirectory() as scratch:
        for workers in (1,) if options.only_kills else (1, 2):
            out = Path(scratch, str(workers))
            first_trial, seconds = finish(data, out, workers)
            trials, same = len(Run(out).trials), outcome(out) == outcome(Path(scratch, "1"))
            print_row(f"--workers {workers}", trials, f"{seconds:.0f}", f"{60 * trials / seconds:.1f}", same)
        if options.kills:
            out = Path(scratch, "killed")
            # From start-up to a few trials in, so that the kills spread over the whole search.
            kills = kill_repeatedly(data, out, options.kills, first_trial + seconds / options.kills)
            before = (out / "trials.jsonl").read_bytes().count(b"\n")
            finish(data, out, workers=2)
            name = f"killed {kills} times, the last after {before} trials"
            print_row(name, len(Run(out).trials), "", "", outcome(out) == outcome(Path(scratch, "1")))


if __name__ == "__main__":
    main()
