"""How long the light commands take, and whether memory stays flat over a long search. Linux only."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import DATA_SETS, parser, print_head, print_row

COMMAND = [sys.executable, "-m", "augsearch"]
LIGHT = (["--help"], ["export", "simclr", "--to", "torchvision"])
COUNTS = {"steps": 10, "trial_steps": 10, "evolve.population": 22, "evolve.generations": 10, "sample": 1500}
AFTER_TRIALS = (10, 50, 100, 150, 200)


def seconds_of(words: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run([*COMMAND, *words], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def megabytes(process: int) -> int:
    return int(Path(f"/proc/{process}/status").read_text().partition("VmRSS:")[2].split()[0]) // 1000


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=["start", "memory"])
    options = arguments.parse_args()
    if options.only != "memory":
        print_head("command", "seconds, median of 9")
        for words in LIGHT:
            print_row(" ".join(words), f"{statistics.median(seconds_of(words) for _ in range(9)):.2f}")
    if options.only == "start":
        return
    print_head("after trials", "the command, MB", "its worker, MB")
    with tempfile.TemporaryDirectory() as scratch:
        words = [
            "search",
            options.data / DATA_SETS["blood_cells"][0],
            "--strategy",
            "random",
            "--workers",
            "1",
        ]
        words += ["--out", scratch, *(f"--set={key}={value}" for key, value in COUNTS.items())]
        search = subprocess.Popen([*COMMAND, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        journal = Path(scratch, "trials.jsonl")
        for trials in AFTER_TRIALS:
            while not journal.exists() or journal.read_bytes().count(b"\n") < trials:
                if search.poll() is not None:
                    sys.exit(f"The search ended before {trials} trials, with status {search.returncode}.")
                time.sleep(0.2)
            children = Path(f"/proc/{search.pid}/task/{search.pid}/children").read_text().split()
            print_row(trials, megabytes(search.pid), max(megabytes(int(child)) for child in children))
        search.wait()


if __name__ == "__main__":
    main()
