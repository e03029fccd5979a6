"""Paired t-tests over seeds, within and between setups."""

import itertools
import math
from collections import ChainMap
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr as t_distribution
from scipy.special import stdtrit as t_quantile

from augsearch.analysis.history import History
from augsearch.analysis.setups import Setup
from augsearch.runs.records import FIRST_LEVEL, Row

_COLUMNS = [
    "data",
    "metric",
    "setup",
    "candidate",
    "against",
    "gain",
    "low",
    "high",
    "p",
    "n",
    "unit",
    "trials",
    "level",
]
# Scores on other images, or of another kind, cannot be subtracted.
_UNPAIRABLE = ("data", "metric", "policies")
_NO_SPREAD = 1e-9

Side = tuple[Setup, int]
"""One of a setup's rows, by position: a multi-method search names its standard policy after its winner."""


class _Scored(NamedTuple):
    key: str
    score: float


def t_test(differences: Sequence[float], level: float = FIRST_LEVEL) -> dict[str, float]:
    """The mean with its interval and two-sided p. NaN for what too few, or equal, differences cannot give."""
    count = len(differences)
    gain = fmean(differences) if count else np.nan
    if count < 2 or stdev(differences) < _NO_SPREAD:
        return {"gain": gain, "low": np.nan, "high": np.nan, "p": np.nan, "n": count}
    error = stdev(differences) / math.sqrt(count)
    margin = error * t_quantile(count - 1, (1 + level) / 2)
    return {
        "gain": gain,
        "low": gain - margin,
        "high": gain + margin,
        "p": 2 * t_distribution(count - 1, -abs(gain) / error),
        "n": count,
    }


def paired_within(setups: Sequence[Setup]) -> pd.DataFrame:
    """A search's found policy against each baseline; in a comparison, each policy against the first."""
    rows = []
    for setup in setups:
        for other in range(1, len(setup.first.result.fixed_rows) if setup.first.has_scores else 0):
            candidate, against = (0, other) if setup.is_search else (other, 0)
            names = {"candidate": _row_name(setup, candidate), "against": _row_name(setup, against)}
            rows.append(
                _test((setup, candidate), (setup, against), _level(setups)) | names | {"setup": setup.name()}
            )
    return pd.DataFrame(rows, columns=_COLUMNS)


def paired_between(setups: Sequence[Setup]) -> pd.DataFrame:
    """The first rows of each two setups that differ in exactly one factor."""
    rows = []
    for first, second in itertools.combinations([each for each in setups if each.first.has_scores], 2):
        factor, *more = first.differences(second)
        if not more and factor not in _UNPAIRABLE:
            names = {"candidate": second.factor_in_words(factor), "against": first.factor_in_words(factor)}
            shared = first.name(without=[factor])
            rows.append(_test((second, 0), (first, 0), _level(setups)) | names | {"setup": shared})
    return pd.DataFrame(rows, columns=_COLUMNS)


def _level(setups: Sequence[Setup]) -> float:
    """That of the run which looked at its test split most often."""
    runs = (run for setup in setups for run in setup.runs.values())
    return max(run.result.level for run in runs if run.has_scores)


def _row_name(setup: Setup, position: int) -> str:
    names = {
        row.policy for run in setup.runs.values() for row in run.result.fixed_rows[position : position + 1]
    }
    return " or ".join(sorted(names))


def _test(candidate: Side, against: Side, level: float) -> dict[str, object]:
    """Repeated searches find different policies, so there the run is the unit. Otherwise the training seed is."""
    setup = candidate[0]
    runs = []
    for run in sorted(setup.runs.keys() & against[0].runs.keys()):
        ours, theirs = (_by_seed(each.runs[run], position) for each, position in (candidate, against))
        runs.append({seed: (ours[seed], theirs[seed]) for seed in ours if seed in theirs})
    trials = {side.key for run in runs for pair in run.values() for side in pair}
    gaps = [{seed: own.score - other.score for seed, (own, other) in run.items()} for run in runs]
    about = {
        "data": setup.factors["data"],
        "metric": setup.first.result.metric,
        "trials": len(trials),
        "level": level,
    }
    if setup.is_search and len(runs) > 1:
        return {**t_test([fmean(run.values()) for run in gaps], level), **about, "unit": "search"}
    return {**t_test(list(ChainMap(*gaps).values()), level), **about, "unit": "seed"}


def _by_seed(history: History, position: int) -> dict[int, _Scored]:
    rows: Sequence[Row] = history.result.fixed_rows[position : position + 1]
    return {
        seed: _Scored(key, score)
        for row in rows
        for seed, key, score in zip(history.seeds, row.trials, row.scores, strict=True)
    }
