"""The analyses that hold for any run, as tables by the names of their CSV files."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from augsearch.analysis.history import History
from augsearch.analysis.landscapes import Landscapes, offsets
from augsearch.analysis.paired import paired_between, paired_within
from augsearch.analysis.setups import Setup
from augsearch.console import printable
from augsearch.runs.class_gains import ByClass, gains_by_class
from augsearch.runs.records import Part
from augsearch.runs.stored import cost_of_row

SUPERVISED = "supervised from scratch"
_FORMULA_STARTS = ("=", "+", "-", "@")


def run_tables(history: History) -> dict[str, pd.DataFrame]:
    tables = {"scores": scores(history), "trials": _trials(history), "losses": _training_losses(history)}
    if history.has_scores:
        tables["summary"] = _summary(history)
    if history.result.parts:
        tables["parts"] = worth_by_seed(history.result.parts)
    if history.result.baseline_parts:
        tables["baseline_parts"] = worth_by_seed(history.result.baseline_parts)
    if comparisons := gains_by_class(history.record):
        tables["classes"] = _classes(comparisons)
    if history.result.effects:
        tables["changes"] = pd.DataFrame([dict(each) for each in history.result.effects])
    return tables


def comparison_tables(runs: Mapping[str, History], setups: Sequence[Setup]) -> dict[str, pd.DataFrame]:
    every_score = pd.concat({name: scores(run) for name, run in runs.items()}, names=["run", None])
    return {
        "scores": every_score.reset_index("run"),
        "paired_tests": paired_within(setups),
        "paired_setups": paired_between(setups),
    }


def scores(history: History) -> pd.DataFrame:
    """One row for each final training. One that failed has no label-free measure."""
    rows = []
    for row in history.result.rows:
        for seed, key, score in zip(history.seeds, row.trials, row.scores, strict=True):
            trial = history.trials[key]
            value = score if history.has_scores else trial.measures.get("rankme", np.nan)
            rows.append((row.policy, seed, trial.status, history.result.metric, value))
    return pd.DataFrame(rows, columns=["policy", "seed", "status", "metric", "score"])


def as_csv(table: pd.DataFrame) -> bytes:
    text = table.map(_as_text).to_csv(index=False, na_rep="no data", float_format="%.6g", lineterminator="\n")
    return bytes(text.encode(errors="backslashreplace"))


def _as_text(value: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _trials(history: History) -> pd.DataFrame:
    columns = ["key", "phase", "name", "method", "seed", "steps", "status", "score", "seconds"]
    return pd.DataFrame([dict(trial) for trial in history.trials.values()], columns=columns)


def _summary(history: History) -> pd.DataFrame:
    """One row for each policy. A search gives the found policy's gain over it; a comparison, its own over the first."""
    verdict, gains = history.result.verdict, history.gains
    rows = []
    for row in history.result.rows:
        gain, ends = gains.get(row.policy, (None, None))
        rows.append((row.policy, row.mean, *(row.interval or (None, None)), gain, *(ends or (None, None))))
    gained = "gain_over_first" if verdict is None else "gain_of_found"
    table = pd.DataFrame(rows, columns=["policy", "mean", "low", "high", gained, "gain_low", "gain_high"])
    costs = [cost_of_row(history.result, name) for name in table["policy"]]
    return table.assign(metric=history.result.metric, cost=np.array(costs, float))


def _classes(comparisons: Sequence[ByClass]) -> pd.DataFrame:
    """One row for each comparison and each class that the test images can score."""
    return pd.DataFrame(
        {
            "policy": comparison.policy,
            "against": comparison.against,
            "class": each.name,
            "images": each.own.images,
            "groups": each.own.groups,
            "score": each.own.score,
            "score_against": each.score_against,
            "gain": each.gain,
            **dict(zip(("low", "high"), each.own.interval or (np.nan, np.nan), strict=True)),
            "p": each.own.p,
            "clear": each.is_clear,
            "covers_groups": each.own.covers_groups,
        }
        for comparison in comparisons
        for each in comparison.classes
    )


def _training_losses(history: History) -> pd.DataFrame:
    """Each loss is the mean over a stretch of a final training, and `step` is that stretch's middle."""
    rows = [
        (row.policy, trial.seed, (stretch + 0.5) * trial.steps / len(trial.losses), loss)
        for row in history.result.rows
        for trial in (history.trials[key] for key in row.trials)
        for stretch, loss in enumerate(trial.losses)
    ]
    return pd.DataFrame(rows, columns=["policy", "seed", "step", "loss"])


def worth_by_seed(parts: Sequence[Part]) -> pd.DataFrame:
    """One row for each part and pair of trials; a part that has no pair keeps one row."""
    rows = [
        (part.name, part.steps, part.worth, loss) for part in parts for loss in part.per_seed or (np.nan,)
    ]
    return pd.DataFrame(rows, columns=["part", "steps", "worth", "on_one_seed"]).astype({"worth": float})


def landscape_losses(landscapes: Landscapes) -> pd.DataFrame:
    along = offsets(landscapes.settings).round(12)
    rows = [
        (surface.policy or SUPERVISED, along[row], along[column], loss, landscapes.settings.images)
        for surface in landscapes.surfaces
        for row, losses in enumerate(surface.losses)
        for column, loss in enumerate(losses)
    ]
    return pd.DataFrame(rows, columns=["model", "alpha", "beta", "loss", "images"])
