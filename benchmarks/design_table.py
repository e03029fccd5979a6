"""Short trials of many designs on every set, scored on validation data. portfolio.py chooses from this table.

It goes to results/designs.csv. Its trials are those of auto's race, so a search of that length reuses them.
"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from harness import ALL_SETS, RESULTS, open_context, parser
from stored_trials import USUAL, remembered

from augsearch.policy.design_space import DesignSpace
from augsearch.policy.designs import Design
from augsearch.runs.records import TrialRecord

TABLE, STEPS = RESULTS / "designs.csv", 200
DESIGNS = [
    Design(large_crop=0.08),
    Design(large_crop=0.08, colour="half"),
    Design("local"),
    Design("local", orientation="turns"),
    Design("local", colour="light", orientation="upright"),
    Design("local", colour="half"),
    Design("local", colour="half", coloured="heads"),
    Design("local", colour="full", coloured="heads", orientation="turns"),
    Design("patches"),
    Design("patches", colour="half", orientation="turns"),
    Design("patches", colour="half", coloured="heads", orientation="upright"),
    Design("patches", small_crop="tight", colour="full", orientation="upright"),
    Design("patches", small_crop="tight", colour="light", coloured="heads", orientation="turns"),
    Design("medium", colour="half", coloured="heads", orientation="turns"),
    Design("local", colour="half", orientation="upright"),
    Design("patches", colour="half", orientation="upright"),
    Design("local", large_crop=0.08, colour="half", coloured="heads", orientation="upright"),
    Design("two medium", large_crop=0.25, colour="half"),
    Design("medium", small_crop="loose", colour="full", coloured="heads", orientation="upright"),
]


def trials(
    root: Path, data: str, designs: Sequence[Design], workers: int, setup: str = USUAL, **settings: object
) -> list[TrialRecord]:
    _, context = open_context(root, data, **settings)
    context, space, (seed,) = context.steadied(), DesignSpace(context.space), context.fresh_seeds("rounds", 1)
    tasks = [
        context.validation_trial(space.policy(each), "simclr", STEPS, seed, "search", each.name)
        for each in designs
    ]
    with remembered(data, setup, workers) as run_trials:
        return [result.record for result in run_trials(tasks)]


def measure(root: Path, data: str, workers: int) -> None:
    rows = [
        {"data": data, "design": design.name, "score": record.score} | record.measures
        for design, record in zip(DESIGNS, trials(root, data, DESIGNS, workers), strict=True)
    ]
    table = pd.concat([pd.read_csv(TABLE).query("data != @data"), pd.DataFrame(rows)])
    table.to_csv(TABLE, index=False)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--names", nargs="+", choices=ALL_SETS, default=list(ALL_SETS))
    options = arguments.parse_args()
    for data in options.names:
        measure(options.data, data, options.workers)


if __name__ == "__main__":
    main()
