"""What the training benchmarks share. Their trials go through a journal under runs/, so they resume."""

import argparse
import os
import shutil
import statistics
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd

from augsearch.experiment.machine import choose_hardware
from augsearch.experiment.resolving import make_context, sized_for
from augsearch.experiment.session import Session, open_session
from augsearch.experiment.sources import source_of
from augsearch.runs.folder import RunFolder
from augsearch.settings.loading import load_settings
from augsearch.settings.plan import CPU
from augsearch.trials.context import SearchContext
from augsearch.trials.executors.processes import ProcessExecutor
from augsearch.trials.runner import Runner

RESULTS = Path(__file__).with_name("results")
RUNS = Path("runs/benchmarks").absolute()
DEVICE = os.environ.get("BENCHMARK_DEVICE", "cpu")
"""Where trials run. Sizes and counts stay those of a CPU."""
DATA_SETS = {
    "blood_cells": ("blood_cells/blood_32.npz", None, None),
    "m2cai16_tool": ("m2cai16_tool", "m2cai16_tool/tools.csv", "video"),
    "cifar10_12k": ("cifar10/cifar10_12k.npz", None, None),
    "pneumoniamnist": ("pneumoniamnist/pneumoniamnist_balanced.npz", None, None),
    "kvasir_seg": ("kvasir_seg", None, None),
}
DOMAINS = {
    "elpv": "group",
    "flowers": None,
    "gtsrb": "group",
    "ham10000": "group",
    "pcam": None,
    "plankton": None,
    "ucmerced": None,
}
"""The archives in domains/, with their columns of groups."""
ALL_SETS = (*DATA_SETS, *DOMAINS)


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that holds the data sets")
    arguments.add_argument("--workers", type=int, default=2)
    return arguments


def located(root: Path, name: str) -> tuple[Path, Path | None, str | None]:
    """A set's images, its label table and its column of groups. An archive is unpacked under runs/."""
    if name in DATA_SETS:
        data, labels, group_by = DATA_SETS[name]
        return root / data, labels and root / labels, group_by
    folder = RUNS / "data" / name
    if not folder.exists():
        shutil.unpack_archive(root / "domains" / f"{name}.zip", partial := folder.with_suffix(".partial"))
        partial.rename(folder)
    return folder, folder / "labels.csv", DOMAINS[name]


def open_context(
    root: Path, name: str, no_labels: bool = False, label_count: int | None = None, **settings: object
) -> tuple[Session, SearchContext]:
    """With a `label_count`, about so many images outside the test split keep their labels."""
    if label_count:
        _, whole = open_context(root, name, **settings)
        settings["label_fraction"] = min(1, label_count / len(whole.development.labelled()))
    data, labels, group_by = located(root, name)
    source = source_of(data, labels, no_labels, group_by=group_by)
    chosen = load_settings(overrides={"device": DEVICE, "threads": 1} | settings)
    hardware = choose_hardware(chosen)
    session = open_session(source, *sized_for(chosen, None, CPU), hardware)
    return session, make_context(session, None)


@contextmanager
def open_runner(name: str, workers: int) -> Iterator[Runner]:
    folder = RunFolder(RUNS / name)
    settings = load_settings(overrides={"device": DEVICE, "threads": 1})
    with folder.locked(), closing(ProcessExecutor(workers, settings.hang_timeout, [DEVICE])) as executor:
        yield Runner(folder, executor, settings, CPU)


def spread(values: Sequence[float], digits: int = 1) -> str:
    return f"{statistics.mean(values):.{digits}f} ± {statistics.stdev(values):.{digits}f}"


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_head(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_gains(heading: str, by_set: dict) -> None:
    """A row of gains by name for each set, and then their means."""
    table = pd.DataFrame(by_set).T
    print_head(heading, *table)
    for data, row in table.iterrows():
        print_row(data, *(f"{gain:+z.1f}" for gain in row))
    print_row("mean ± SE", *(f"{table[name].mean():+z.1f} ± {table[name].sem():.1f}" for name in table))
