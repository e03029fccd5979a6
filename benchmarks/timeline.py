"""Run `augsearch search`, and learn what each of its processes did when. Linux only, and the machine must be idle."""

import compileall
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

SOURCE = Path(__file__).parents[1] / "src"
CORES = len(os.sched_getaffinity(0))
USEFUL = ("trials", "encoding")


class Stretch(NamedTuple):
    """A time in which one process kept to one activity."""

    activity: str
    following: str
    start: float
    end: float
    cpu: float


@dataclass(frozen=True)
class Timeline:
    start: float
    end: float
    stretches: list[Stretch]

    @property
    def first_trial(self) -> float | None:
        return min((each.end for each in self.stretches if each.following in USEFUL), default=None)

    @property
    def end_of_trials(self) -> float:
        return max(each.end for each in self.stretches if each.activity in USEFUL)

    def cpu_seconds(self, start: float, end: float) -> Counter[str]:
        """By activity. A stretch that lies partly within these times counts in proportion."""
        seconds = Counter()
        for each in self.stretches:
            if (overlap := min(each.end, end) - max(each.start, start)) > 0:
                seconds[each.activity] += each.cpu * overlap / (each.end - each.start)
        return seconds


def install(source: Path, home: Path) -> None:
    """As pip leaves it: with Python's bytecode compiled, and with no kernel and no image in a cache."""
    shutil.copytree(source / "augsearch", home / "augsearch", ignore=shutil.ignore_patterns("__pycache__"))
    compileall.compile_dir(home / "augsearch", quiet=1)


def search(home: Path, words: list, *, until_first_trial: bool = False) -> Timeline:
    """By the augsearch that is installed in `home`, which also holds its caches."""
    with TemporaryDirectory() as scratch:
        log = Path(scratch, "timeline.csv")
        log.touch()
        environment = os.environ | {
            "PYTHONPATH": f"{Path(__file__).with_name('timeline_hook').absolute()}:{home}",
            "NUMBA_CACHE_DIR": str(home / "kernels"),
            "AUGSEARCH_CACHE": str(home / "cache"),
            "TIMELINE": str(log),
        }

        def so_far() -> Timeline:
            rows = (line.split(",") for line in log.read_text().split("\n")[:-1])
            return Timeline(start, time.time(), [Stretch(*row[:2], *map(float, row[2:])) for row in rows])

        command = [sys.executable, "-m", "augsearch", "search", *words, "--out", Path(scratch, "run")]
        start = time.time()
        with subprocess.Popen(command, env=environment, stdout=sys.stderr) as process:
            while until_first_trial and process.poll() is None:
                if so_far().first_trial:
                    process.send_signal(signal.SIGINT)
                    process.wait()
                    return so_far()
                time.sleep(0.5)
        if process.returncode:
            sys.exit(f"The search ended with status {process.returncode}.")
        return so_far()
