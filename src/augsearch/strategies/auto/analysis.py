"""Successive halving in a finished run: who led each rung, and whether the ranking held."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from augsearch.analysis.history import History
from augsearch.runs.folder import CURVES
from augsearch.runs.records import Rung, TrialRecord
from augsearch.runs.stored import cost_of


def short_trials(history: History) -> list[TrialRecord]:
    """The pretrainings that picked the finalists."""
    return [each for each in history.trials.values() if each.phase == "search" and CURVES not in each.files]


def ran_a_gradient_search(history: History) -> bool:
    return any(CURVES in each.files for each in history.trials.values())


def chosen(history: History) -> str | None:
    """The candidate that became the found policy. It need not have the best score in the last round."""
    last, winners = history.result.rungs[-1].standings, history.result.finalists[:1]
    return next((each.name for each in last if each.trials in winners), None)


def standings(history: History) -> pd.DataFrame:
    """One row for each round and candidate. Equal scores share a place; one without a score has none."""
    rows = [
        (
            number,
            rung.steps,
            each.name,
            each.score,
            len(each.trials),
            next((cost_of(history.trials[key].policy) for key in each.trials if key in history.trials), None),
        )
        for number, rung in enumerate(history.result.rungs, start=1)
        for each in rung.standings
    ]
    table = pd.DataFrame(rows, columns=["round", "steps", "candidate", "score", "trials", "cost"])
    table = table.astype({"score": float, "cost": float})
    return table.assign(place=table.groupby("round")["score"].rank(method="min", ascending=False))


def by_success(rungs: Sequence[Rung]) -> list[str]:
    """The candidates of the last round from the best down, then those that ended a round earlier, and so on."""
    return list(dict.fromkeys(each.name for rung in reversed(rungs) for each in rung.standings))


def agreement(rungs: Sequence[Rung]) -> pd.DataFrame:
    """One row for each round but the last: of the pairs that it and the next both ordered, those that held."""
    rows = []
    for number, (shorter, longer) in enumerate(itertools.pairwise(rungs), start=1):
        before, after = (
            {each.name: each.score for each in rung.standings if each.score is not None}
            for rung in (shorter, longer)
        )
        signs = [
            np.sign((before[one] - before[other]) * (after[one] - after[other]))
            for one, other in itertools.combinations(before.keys() & after.keys(), 2)
        ]
        held, pairs = signs.count(1), len(signs) - signs.count(0)
        rows.append((number, shorter.steps, longer.steps, pairs, held, held / pairs if pairs else np.nan))
    return pd.DataFrame(rows, columns=["round", "steps", "next_steps", "pairs", "held", "share_held"])
