"""The retrainings of strategies.py: policies on new paired seeds, scored on the test split with every label."""

import csv
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from harness import open_context, open_runner
from searching import FOLDER
from trial_table import PRESETS

from augsearch.experiment.judging import held_back_scoring
from augsearch.policy.schema import Policy, preset
from augsearch.trials.objectives import TrainAndScore

SCORES = FOLDER / "retrained.csv"
FIRST_SEED = 9000


@dataclass(frozen=True)
class Training:
    name: str
    steps: int
    settings: dict = field(default_factory=dict)
    seeds: int = 3


def scores() -> pd.DataFrame:
    return pd.read_csv(SCORES)


def retrain(root: Path, data: str, training: Training, name: str, policy: Policy, workers: int) -> None:
    done = scores().query("data == @data and training == @training.name and policy == @name").seed
    if not (seeds := sorted(set(range(FIRST_SEED, FIRST_SEED + training.seeds)) - set(done))):
        return
    session, context = open_context(root, data, **training.settings)
    scoring, fitted = held_back_scoring(session), session.fitted(policy)
    twin = next((each for each in PRESETS if session.fitted(preset(each)) == fitted), name)
    if twin != name:
        # A search that answers with a preset would only repeat that preset's trainings.
        retrain(root, data, training, twin, policy, workers)
        rows = scores().query("data == @data and training == @training.name and policy == @twin")
        _append(rows[rows.seed.isin(seeds)].assign(policy=name).itertuples(index=False))
        return
    with open_runner(f"{data}-{training.name}-{name}", workers) as runner:
        for first in range(0, len(seeds), workers):
            tasks = [
                TrainAndScore(context.pretraining(fitted, "simclr", training.steps, seed), scoring)
                for seed in seeds[first : first + workers]
            ]
            results = runner.run([context.training_trial(task, "final", name) for task in tasks])
            _append(
                (
                    data,
                    training.name,
                    name,
                    r.record.seed,
                    round(r.record.score, 2),
                    context.plan.hardware.precision,
                )
                for r in results
            )


def _append(rows) -> None:
    with SCORES.open("a", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
