"""Which operations mattered to a search by generations (Barrett et al., 2023, section 6)."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import pandas as pd

from augsearch.analysis.history import fitness_of
from augsearch.policy.designs import Design
from augsearch.runs.records import TrialRecord

TOP = 50
"""The paper's N: how many of the fittest trials importance counts in."""
BEST = 10
"""A narrower top, which still says something when a search has no more than `TOP` trials."""


def ranked(trials: Sequence[TrialRecord]) -> list[TrialRecord]:
    """The trials that have a fitness, fittest first; among equals, the earlier."""
    return sorted((trial for trial in trials if fitness_of(trial) is not None), key=lambda t: -_fitness(t))


def sensitivity(trials: Sequence[TrialRecord]) -> pd.DataFrame:
    """Algorithm 1: how far a chromosome's fitness lies from that of its neighbours without the operation.

    Neighbours have the same method and the same other operations, in any order and at any intensity.
    `sensitivity` is the mean absolute gap over the chromosomes that have neighbours, and `gap` keeps the
    sign: above 0, the operation did better than its replacements. Both are NaN where no chromosome has any.
    """
    families: dict[tuple[str, frozenset[str]], list[tuple[str, TrialRecord]]] = defaultdict(list)
    for trial in ranked(trials):
        for name in _operations(trial):
            families[trial.method, frozenset(_operations(trial)) - {name}].append((name, trial))
    gaps: dict[str, list[float]] = defaultdict(list)
    compared: dict[str, set[str]] = defaultdict(set)
    for members in families.values():
        for name, trial in members:
            if neighbours := [other for its_own, other in members if its_own != name]:
                gaps[name].append(_fitness(trial) - fmean(map(_fitness, neighbours)))
                compared[name].update(each.key for each in (trial, *neighbours))
    table = pd.DataFrame(
        {
            "operation": name,
            "sensitivity": fmean(map(abs, gaps[name])) if gaps[name] else np.nan,
            "gap": fmean(gaps[name]) if gaps[name] else np.nan,
            "chromosomes": len(gaps[name]),
            "trials": len(compared[name]),
        }
        for name in _all_operations(trials)
    )
    return table.sort_values("sensitivity", ascending=False, kind="stable", ignore_index=True)


def importance(trials: Sequence[TrialRecord]) -> pd.DataFrame:
    """Algorithm 2: an operation's share of the genes of the fittest trials, beside its share among all."""
    everyone = ranked(trials)
    top, best, overall = (
        Counter(name for trial in everyone[:count] for name in _operations(trial))
        for count in (TOP, BEST, None)
    )

    def share(counts: Counter[str], name: str) -> float:
        return counts[name] / counts.total() if overall[name] else np.nan

    table = pd.DataFrame(
        {
            "operation": name,
            "importance": share(top, name),
            "count": top[name],
            "top_trials": min(TOP, len(everyone)),
            "share_of_best": share(best, name),
            "share_of_all": share(overall, name),
            "all_trials": len(everyone),
        }
        for name in _all_operations(trials)
    )
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def intensities(trials: Sequence[TrialRecord]) -> pd.DataFrame:
    """One row for each gene of each trial that has a fitness. Rank 1 is the fittest."""
    return pd.DataFrame(
        {
            "rank": rank,
            "trial": trial.key,
            "method": trial.method,
            "fitness": trial.score,
            "position": position,
            "operation": name,
            "intensity": intensity,
        }
        for rank, trial in enumerate(ranked(trials), start=1)
        for position, (name, intensity) in enumerate(trial.genes or (), start=1)
    )


def replacements(original: TrialRecord, retrained: Sequence[TrialRecord]) -> pd.DataFrame:
    """The trials that differ from `original` in one gene's operation. A `gap` above 0 favours the original."""
    rows = []
    for trial in retrained:
        changed = [
            (old, new) for old, new in zip(original.genes or (), trial.genes or (), strict=True) if old != new
        ]
        if len(changed) != 1 or changed[0][0][0] == changed[0][1][0]:
            continue
        (operation, _), (replacement, intensity) = changed[0]
        own, other = fitness_of(original), fitness_of(trial)
        gap = np.nan if own is None or other is None else own - other
        rows.append(
            (operation, replacement, intensity, trial.status, np.nan if other is None else other, gap)
        )
    return pd.DataFrame(rows, columns=["operation", "replacement", "intensity", "status", "fitness", "gap"])


def genes_in_words(trial: TrialRecord) -> str:
    genes = ", ".join(f"{name} {intensity:.3g}" for name, intensity in trial.genes or ())
    return f"{Design(**trial.design).name}; {genes}" if trial.design else genes


def _operations(trial: TrialRecord) -> list[str]:
    return [name for name, _ in trial.genes or ()]


def _all_operations(trials: Sequence[TrialRecord]) -> list[str]:
    return sorted({name for trial in trials for name in _operations(trial)})


def _fitness(trial: TrialRecord) -> float:
    assert trial.score is not None
    return trial.score
