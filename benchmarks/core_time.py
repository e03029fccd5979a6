"""Where the cores' time goes in one default search, from the start of Python to its end.

A core counts as in a trial only for the CPU time that a worker spends there, less any imports and compilation.
The kernels and the data are first put into their caches, as they are for every command but a user's first.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import DATA_SETS, print_head, print_row
from timeline import CORES, SOURCE, USEFUL, Timeline, install, search


def print_shares(line: Timeline) -> None:
    whole, seconds = CORES * (line.end - line.start), line.cpu_seconds(line.start, line.end)
    periods = {
        "idle before the first trial": (line.start, line.first_trial),
        "idle between and beside trials": (line.first_trial, line.end_of_trials),
        "idle after the last trial, and Python's exit": (line.end_of_trials, line.end),
    }
    idle = {name: CORES * (b - a) - line.cpu_seconds(a, b).total() for name, (a, b) in periods.items()}
    rows = {"trials and encoding": sum(seconds.pop(name, 0) for name in USEFUL)}
    print_head(f"{line.end - line.start:.0f} s on {CORES} cores", "core-seconds", "share")
    for name, spent in (rows | dict(seconds.most_common()) | idle).items():
        print_row(name, f"{spent:.1f}", f"{spent / whole:.1%}")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path, help="the folder that holds the data sets")
    arguments.add_argument("--budget", default="3m")
    arguments.add_argument("--source", type=Path, default=SOURCE, help="the src/ of another version")
    options = arguments.parse_args()
    words = [options.data / DATA_SETS["blood_cells"][0], "--budget", options.budget]
    with TemporaryDirectory() as home:
        install(options.source, Path(home))
        # A tiny search meets every operation, and leaves no features that the real one could use.
        search(Path(home), [words[0], "--set=steps=1", "--set=sample=100", "--set=reference=none"])
        search(Path(home), words, until_first_trial=True)
        print_shares(search(Path(home), words))


if __name__ == "__main__":
    main()
