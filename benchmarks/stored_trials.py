"""Validation trials whose scores are kept in results/trials.csv, so that any machine resumes or replays a search."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd
from harness import RESULTS, open_runner

from augsearch.policy.schema import digest_of
from augsearch.runs.records import TrialRecord
from augsearch.trials.objectives import Objective
from augsearch.trials.trial import Outcome, RunTrials, Trial, TrialResult

TRIALS = RESULTS / "trials.csv"
USUAL = "usual"
"""The setup of a trial under the default settings."""
_KEY = ["data", "setup", "digest", "steps", "seed"]


def stored() -> pd.DataFrame:
    return pd.read_csv(TRIALS, dtype={"digest": str, "folds": str}).fillna({"folds": ""})


def store(data: str, setup: str, records: Sequence[TrialRecord], digests: Sequence[str]) -> None:
    rows = [
        {"data": data, "setup": setup, "digest": digest}
        | {name: getattr(record, name) for name in ("steps", "seed", "name", "status", "score")}
        | {name: record.measures.get(name) for name in ("agreement", "rankme")}
        | {"folds": " ".join(f"{each:.2f}" for each in record.folds)}
        for record, digest in zip(records, digests, strict=True)
    ]
    pd.DataFrame(rows).round(2).to_csv(TRIALS, mode="a", header=not TRIALS.exists(), index=False)


def digest(trial: Trial) -> str:
    return digest_of(trial.policy)[:10]


@contextmanager
def remembered(data: str, setup: str, workers: int) -> Iterator[RunTrials]:
    """`setup` names whatever else decides a trial: the encoder, the method, the labels and the scoring."""

    def key(trial: Trial) -> tuple:
        return data, setup, digest(trial), trial.steps, trial.seed

    def run_trials(trials: Sequence[Trial]) -> list[TrialResult]:
        if not all(isinstance(trial.task, Objective) and trial.task.scoring for trial in trials):
            return runner.run(trials)
        known = stored().set_index(_KEY).index
        if missing := list({key(trial): trial for trial in trials if key(trial) not in known}.values()):
            store(data, setup, [result.record for result in runner.run(missing)], list(map(digest, missing)))
        rows = stored().set_index(_KEY)
        return [_result(trial, rows.loc[key(trial)]) for trial in trials]

    with open_runner(f"{data}-{setup}", workers) as runner:
        yield run_trials


def _result(trial: Trial, row: pd.Series) -> TrialResult:
    measures, folds = row[["agreement", "rankme"]].dropna().to_dict(), tuple(map(float, row.folds.split()))
    outcome = Outcome(row.status, None if pd.isna(row.score) else row.score, measures, folds)
    return TrialResult(trial.record(outcome, 0, 0), lambda kind: None)
