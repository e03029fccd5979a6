"""The log of a gradient search."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from augsearch.analysis.history import History
from augsearch.analysis.setups import Setup
from augsearch.policy.operations import operations
from augsearch.runs.folder import CURVES
from augsearch.runs.records import TrialRecord

NOTHING = "nothing"
"""The choice that leaves an image as it is."""


@dataclass(frozen=True)
class AscentLog:
    operations: tuple[str, ...]
    lid: NDArray[np.float32]
    spread: NDArray[np.float32]
    probabilities: NDArray[np.float32]
    """[steps, stages, 1 + operations]."""
    ranges: NDArray[np.float32]
    """[steps, stages, operations, 2]."""

    @property
    def choices(self) -> tuple[str, ...]:
        return (NOTHING, *self.operations)

    @property
    def has_magnitude(self) -> NDArray[np.bool_]:
        """[operations]."""
        without = {record.name for record in operations() if not record.has_magnitude}
        return np.array([name not in without for name in self.operations])

    def by_step(self) -> pd.DataFrame:
        return pd.DataFrame({"step": np.arange(len(self.lid)), "lid": self.lid, "spread": self.spread})

    def by_choice(self) -> pd.DataFrame:
        """One row for each step, stage and choice. A choice that has no magnitude has no range."""
        steps, stages, _ = self.probabilities.shape
        ends = np.full((*self.probabilities.shape, 2), np.nan, np.float32)
        ends[:, :, 1:] = np.where(self.has_magnitude[:, None], np.sort(self.ranges), np.nan)
        index = pd.MultiIndex.from_product(
            [range(steps), range(1, stages + 1), self.choices], names=["step", "stage", "operation"]
        )
        columns = {"probability": self.probabilities, "low": ends[..., 0], "high": ends[..., 1]}
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index).reset_index()

    def by_stage(self) -> pd.DataFrame:
        """`by_choice` at the last step."""
        last = replace(self, probabilities=self.probabilities[-1:], ranges=self.ranges[-1:])
        return last.by_choice().drop(columns="step")

    def shares(self) -> pd.DataFrame:
        """Each choice's share of all draws at the last step, the largest first, and its chance to reach a view."""
        last = self.probabilities[-1].astype(float)
        table = pd.DataFrame(
            {
                "operation": self.choices,
                "share": last.mean(axis=0),
                "at_least_once": 1 - (1 - last).prod(axis=0),
            }
        )
        return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)


def ascent_trial(history: History) -> TrialRecord | None:
    """The gradient search that found the run's policy, if one did."""
    winners = [history.trials[key] for keys in history.result.finalists[:1] for key in keys]
    return next((trial for trial in winners if CURVES in trial.files), None)


def read_ascent(history: History) -> AscentLog | None:
    trial = ascent_trial(history)
    content = None if trial is None else history.folder.checkpoint(trial.key, CURVES)
    if content is None:
        return None
    with np.load(io.BytesIO(content)) as log:
        names = tuple(log["operations"].tolist())
        return AscentLog(names, log["lid"], log["spread"], log["probabilities"], log["ranges"])


def checked_lid(history: History) -> dict[str, float]:
    """The sampled LID of each checked policy. An extended run's journal holds earlier checks too, and first."""
    checks = {trial.name: trial.score for trial in history.trials.values() if trial.phase == "check"}
    return {name: score for name, score in sorted(checks.items(), reverse=True) if score is not None}


def pooled_shares(setups: Sequence[Setup]) -> pd.DataFrame:
    rows = [
        (setup.factors["data"], setup.name(), seed, row.operation, row.share)
        for setup in setups
        for seed, run in setup.runs.items()
        if (ascent := read_ascent(run)) is not None
        for row in ascent.shares().itertuples()
    ]
    return pd.DataFrame(rows, columns=["data", "setup", "seed", "operation", "share"])
