"""The analyses of one search, pooled over the seeds of each setup."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from augsearch.analysis.setups import Setup
from augsearch.runs.records import TrialRecord
from augsearch.strategies.evolve import genes
from augsearch.strategies.evolve.generations import fitness_by_generation

PANEL = ["data", "batch_size", "fitness"]
"""Results that share these columns can share a figure."""


def pooled_generations(setups: Sequence[Setup]) -> pd.DataFrame:
    """The mean over seeds of each generation's best and mean fitness, as far as the shortest search went."""
    tables = []
    for setup in _by_generations(setups):
        runs = [fitness_by_generation(run) for run in setup.runs.values()]
        length = min(map(len, runs))
        table = (
            pd.concat(run[:length] for run in runs)
            .groupby("generation", as_index=False)
            .agg(
                best=("best", "mean"),
                lowest_best=("best", "min"),
                highest_best=("best", "max"),
                mean=("mean", "mean"),
                runs=("best", "count"),
                new_trials=("new_trials", "sum"),
            )
        )
        tables.append(_labelled(table, setup, setup.name(without=PANEL)))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def pooled_operations(setups: Sequence[Setup]) -> pd.DataFrame:
    """Sensitivity and importance for each method. Trials are ranked and compared only within their own run."""
    tables = []
    for setup in _by_generations(setups):
        for series, runs in _by_method(setup):
            each = pd.concat(_counts(trials) for trials in runs)
            sums = each.groupby("operation").sum()
            genes_in_top = sums["count"].sum()
            table = pd.DataFrame(
                {
                    "sensitivity": sums["sensitivity"] / sums["chromosomes"].replace(0, np.nan),
                    "gap": sums["gap"] / sums["chromosomes"].replace(0, np.nan),
                    "compared_trials": sums["trials"],
                    "importance": (sums["count"] / genes_in_top).where(sums["scored"] > 0),
                    "top_trials": sum(min(genes.TOP, len(genes.ranked(trials))) for trials in runs),
                    "all_trials": sum(len(genes.ranked(trials)) for trials in runs),
                }
            )
            tables.append(_labelled(table.reset_index(), setup, series))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _counts(trials: Sequence[TrialRecord]) -> pd.DataFrame:
    """One run's results in a form that can be summed."""
    table = genes.sensitivity(trials).merge(genes.importance(trials), on="operation")
    for mean in ("sensitivity", "gap"):
        table[mean] *= table["chromosomes"]
    return table.assign(scored=table["importance"].notna())


def _by_generations(setups: Sequence[Setup]) -> list[Setup]:
    return [setup for setup in setups if any(trial.genes for trial in setup.first.searched)]


def _by_method(setup: Setup) -> Iterator[tuple[str, list[list[TrialRecord]]]]:
    methods = sorted({trial.method for run in setup.runs.values() for trial in run.searched})
    name = setup.name(without=PANEL)
    for method in methods:
        runs = [[trial for trial in run.searched if trial.method == method] for run in setup.runs.values()]
        yield name if len(methods) == 1 else f"{method} in {name}", [trials for trials in runs if trials]


def _labelled(table: pd.DataFrame, setup: Setup, series: str) -> pd.DataFrame:
    about = {"data": setup.factors["data"], "batch_size": setup.factors["batch_size"]}
    about |= {"fitness": setup.first.result.fitness or "", "setup": series}
    return table.assign(**about)[[*about, *table.columns]]
