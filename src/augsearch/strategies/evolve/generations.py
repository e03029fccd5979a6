"""How a search by generations went, and which chromosomes came out on top."""

from statistics import fmean

import numpy as np
import pandas as pd

from augsearch.analysis.history import History, fitness_of
from augsearch.runs.records import TrialRecord
from augsearch.strategies.evolve.genes import genes_in_words, ranked, replacements


def fitness_by_generation(history: History) -> pd.DataFrame:
    """Generation 0 is the first population. Survivors count again; trials without a fitness do not."""
    rows, seen, best_so_far = [], set[str](), np.nan
    for number, keys in enumerate(history.result.generations):
        values = [value for key in keys if (value := fitness_of(history.trials[key])) is not None]
        best = max(values, default=np.nan)
        best_so_far = float(np.fmax(best_so_far, best))
        rows.append(
            {
                "generation": number,
                "best": best,
                "mean": fmean(values) if values else np.nan,
                "best_so_far": best_so_far,
                "population": len(keys),
                "failed": len(keys) - len(values),
                "new_trials": len(set(keys) - seen),
            }
        )
        seen.update(keys)
    return pd.DataFrame(rows)


def best_by_method(history: History) -> pd.DataFrame:
    rows = []
    for method in history.settings["methods"] or [history.result.method]:
        tried = [trial for trial in history.searched if trial.method == method]
        scored = ranked(tried)
        rows.append(
            {
                "method": method,
                "best": scored[0].score if scored else np.nan,
                "mean": fmean(trial.score or 0.0 for trial in scored) if scored else np.nan,
                "trials": len(tried),
                "failed": len(tried) - len(scored),
                "chromosome": genes_in_words(scored[0]) if scored else None,
            }
        )
    return pd.DataFrame(rows)


def finalist_trials(history: History) -> pd.DataFrame:
    """One row for each retraining. Finalist 1 won."""
    rows = []
    for number, keys in enumerate(history.result.finalists, start=1):
        for trial in (history.trials[key] for key in keys):
            searched = as_searched(history, trial)
            rows.append(
                {
                    "finalist": number,
                    "chromosome": genes_in_words(trial),
                    "method": trial.method,
                    "search_fitness": searched and searched.score,
                    "seed": trial.seed,
                    "status": trial.status,
                    "fitness": fitness_of(trial),
                }
            )
    return pd.DataFrame(rows).astype({"search_fitness": float, "fitness": float})


def as_searched(history: History, retrained: TrialRecord) -> TrialRecord | None:
    """The short trial that made a finalist of its chromosome."""
    wanted = retrained.genes, retrained.method, retrained.design
    same = (t for t in history.searched if (t.genes, t.method, t.design) == wanted)
    return next(same, None)


def winner(history: History) -> TrialRecord:
    return history.trials[history.result.finalists[0][0]]


def retrained_replacements(history: History) -> pd.DataFrame | None:
    """What `explain.retrain` found for the run's present result, if it was ever asked to."""
    chosen, steps = winner(history), history.searched[0].steps
    latest = {t.genes: t for t in history.retrained if (t.method, t.steps) == (chosen.method, steps)}
    table = replacements(latest[chosen.genes], list(latest.values())) if chosen.genes in latest else None
    return None if table is None or table.empty else table
