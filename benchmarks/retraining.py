"""The retrainings of strategies.py: policies on new paired seeds, scored on the test split."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
from harness import DEVICE, open_context, open_runner
from searching import FOLDER
from stored_trials import digest

from augsearch.experiment.judging import held_back_scoring
from augsearch.policy.designs import MOST_COST
from augsearch.policy.schema import Policy

SCORES = FOLDER / "retrained.csv"
FIRST_SEED = 9000


@dataclass(frozen=True)
class Training:
    name: str
    steps: int
    settings: dict = field(default_factory=dict)
    seeds: int = 3


def scores() -> pd.DataFrame:
    return pd.read_csv(SCORES, dtype={"digest": str})


def retrain(root: Path, data: str, training: Training, policies: Mapping[str, Policy], workers: int) -> None:
    """A policy that costs more than two views gets fewer images in a step, so that all train on as many pixels."""
    rows = scores().query("data == @data and training == @training.name")
    seeds, done = (
        range(FIRST_SEED, FIRST_SEED + training.seeds),
        set(zip(rows.policy, rows.seed, strict=True)),
    )
    if not (missing := [(name, seed) for name in policies for seed in seeds if (name, seed) not in done]):
        return
    session, context = open_context(root, data, **training.settings)
    scoring, method = held_back_scoring(session), context.settings.method
    # A search that answers with a preset would only repeat that preset's trainings.
    known = dict(zip(zip(rows.digest, rows.seed, strict=True), rows.score, strict=True))

    def trial(name: str, seed: int):
        policy = session.fitted(policies[name])
        batch_size = round(context.settings.batch_size * min(MOST_COST / policy.cost, 1))
        fewer = replace(context, settings=context.settings.updated({"batch_size": batch_size}))
        task = fewer.objective(policy, method, training.steps, seed, scoring)
        return context.training_trial(task, "final", name)

    with open_runner(f"{data}-{training.name}", workers) as runner:
        for first in range(0, len(missing), 2 * workers):
            batch = [trial(*each) for each in missing[first : first + 2 * workers]]
            new = [each for each in batch if (digest(each), each.seed) not in known]
            for each, result in zip(new, runner.run(new), strict=True):
                known[digest(each), each.seed] = round(result.record.score, 2)
            precision = context.plan.hardware.precision + ("" if DEVICE == "cpu" else f" on {DEVICE}")
            with SCORES.open("a", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows(
                    (
                        data,
                        training.name,
                        each.name,
                        digest(each),
                        each.seed,
                        known[digest(each), each.seed],
                        precision,
                    )
                    for each in batch
                )
