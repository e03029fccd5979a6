"""A table of stored trials on validation data, against which a search or a label-free measure is tried in seconds.

Each row is a preset with a few random edits, trained briefly, and for some rows also four times as long. Rows go to
results/trials-NAME.csv as they finish. Their weights stay under runs/, for judges.py.
"""

import json
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATA_SETS, RESULTS, open_context, open_runner, parser

from augsearch.policy.schema import preset
from augsearch.strategies.auto.mutations import CROP, Mutation, edited, possible_mutations
from augsearch.trials.objectives import TrainAndScore

PRESETS = ("crop", "simclr-half", "simclr", "trivial")
SHORT, LONG, ROWS_AT_ONCE = 150, 600, 10


def row_of(index: int, space) -> tuple[str, list[Mutation]]:
    """The presets, then edits of the two mild ones. The crop changes in half of the rows."""
    if index < len(PRESETS):
        return PRESETS[index], []
    rng, options = np.random.default_rng(index), possible_mutations(space)
    names = [*rng.choice(space.names, rng.integers(1, 5), replace=False), *[CROP] * int(rng.random() < 0.5)]
    mild = {
        name: [edit for edit in options[name] if name == CROP or edit.strength < 1 or len(options[name]) < 4]
        for name in names
    }
    return PRESETS[index % 3 == 0], [mild[name][rng.integers(len(mild[name]))] for name in names]


def policy_of(start: str, edits: str, space):
    return edited(space.fitted(preset(start)), [Mutation(*edit) for edit in json.loads(edits)], space)


def trial_of(row, context):
    # The long trainings have a seed of their own, or the short ones would share their luck.
    policy, steps = policy_of(row["start"], row["edits"], context.space), int(row["steps"])
    training = context.pretraining(policy, "simclr", steps, seed=int(steps == LONG))
    return context.training_trial(TrainAndScore(training, context.scoring, keep_weights=True), "search", "")


def stored(name: str) -> pd.DataFrame:
    path = RESULTS / f"trials-{name}.csv"
    return pd.read_csv(path) if path.exists() else pd.DataFrame(columns=["row", "steps"])


def extend(root: Path, name: str, runner, short: int, long: int) -> None:
    (_, context), table = open_context(root, name), stored(name)
    wanted = [(row, steps) for steps, rows in ((LONG, long), (SHORT, short)) for row in range(rows)]
    missing = [pair for pair in wanted if pair not in set(zip(table.row, table.steps, strict=True))]
    for first in range(0, len(missing), ROWS_AT_ONCE):
        rows = []
        for row, steps in missing[first : first + ROWS_AT_ONCE]:
            start, edits = row_of(row, context.space)
            rows.append(
                {"row": row, "steps": steps, "start": start, "edits": json.dumps(list(map(astuple, edits)))}
            )
        for row, result in zip(rows, runner.run([trial_of(row, context) for row in rows]), strict=True):
            row |= {"score": result.record.score, "agreement": result.record.measures["agreement"]}
        table = pd.concat([table, pd.DataFrame(rows)]) if len(table) else pd.DataFrame(rows)
        table.round(2).to_csv(RESULTS / f"trials-{name}.csv", index=False)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--names", nargs="+", choices=DATA_SETS, default=list(DATA_SETS))
    arguments.add_argument("--short", type=int, default=70, help="rows that are trained briefly")
    arguments.add_argument("--long", type=int, default=20, help="rows that are trained for long")
    options = arguments.parse_args()
    with open_runner("trial-table", options.workers) as runner:
        for name in options.names:
            extend(options.data, name, runner, options.short, options.long)


if __name__ == "__main__":
    main()
