"""What the benchmarks of views share: their sizes, images, clock and table."""

import argparse
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

Pipeline = Callable[[], object]
"""Makes every view of every image of a batch."""
Timing = Callable[[float], float]
"""Works for so many seconds, and returns its calls a second."""


@dataclass(frozen=True)
class Case:
    source: tuple[int, int]
    size: tuple[int, int]
    batch: int

    @property
    def ratio(self) -> tuple[float, float]:
        aspect = self.size[1] / self.size[0]
        return 3 / 4 * aspect, 4 / 3 * aspect

    @property
    def sigma(self) -> tuple[float, float]:
        return 0.1 * min(self.size) / 224, 2 * min(self.size) / 224

    @property
    def kernel(self) -> int:
        """The width that the largest sigma needs, for the libraries whose kernel is fixed."""
        return 2 * round(3 * self.sigma[1]) + 1


CASES = {
    "32x32": Case(source=(32, 32), size=(32, 32), batch=64),
    "224x224": Case(source=(256, 256), size=(224, 224), batch=32),
    "480x854": Case(source=(480, 854), size=(480, 854), batch=8),
}


def parser(description: str | None, rounds: int, seconds: float) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    arguments.add_argument("--rounds", type=int, default=rounds)
    arguments.add_argument("--seconds", type=float, default=seconds, help="for each contestant in each round")
    return arguments


def smooth_images(case: Case) -> torch.Tensor:
    """Patches of colour with some grain. Pure noise would slow a library that branches on each pixel."""
    rng = np.random.default_rng(0)
    patches = torch.from_numpy(rng.uniform(8, 247, (case.batch, 3, 8, 8)))
    grain = torch.from_numpy(rng.uniform(-4, 4, (case.batch, 3, *case.source)))
    return (torch.nn.functional.interpolate(patches, case.source, mode="bilinear") + grain).byte()


def timing(pipeline: Pipeline, clock: Callable[[], float] = time.process_time) -> Timing:
    pipeline()

    def calls_a_second(seconds: float) -> float:
        start, calls = clock(), 0
        while (spent := clock() - start) < seconds:
            pipeline()
            calls += 1
        return calls / spent

    return calls_a_second


def in_turns(timings: Mapping[str, Timing], options: argparse.Namespace) -> dict[str, float]:
    """Each contestant's median over the rounds."""
    rounds = [{name: run(options.seconds) for name, run in timings.items()} for _ in range(options.rounds)]
    return {name: statistics.median(rates[name] for rates in rounds) for name in timings}


def print_table(corner: str, columns: Sequence[str], rows: Mapping[str, Sequence[str]]) -> None:
    for name, cells in {corner: columns, "---": ["---:"] * len(columns), **rows}.items():
        print(f"| {name:<34} | " + " | ".join(f"{cell:>9}" for cell in cells) + " |", flush=True)
