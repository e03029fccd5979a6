"""Short trials of many designs on every set, scored on validation data. The portfolio is chosen from this table.

Rows go to results/designs.csv as they finish. They are the trials of auto's race, so searches of this length reuse them.
"""

import pandas as pd
from harness import ALL_SETS, RESULTS, open_context, open_runner, parser

from augsearch.policy.designs import Design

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
]


def stored() -> pd.DataFrame:
    return pd.read_csv(TABLE) if TABLE.exists() else pd.DataFrame(columns=["data", "design"])


def measure(root, data: str, workers: int) -> None:
    done = set(stored().query("data == @data").design)
    if not (missing := [design for design in DESIGNS if design.name not in done]):
        return
    _, context = open_context(root, data)
    context, (seed,) = context.steadied(), context.fresh_seeds("rounds", 1)
    trials = [
        context.validation_trial(
            context.space.fitted(each.policy()), "simclr", STEPS, seed, "search", each.name
        )
        for each in missing
    ]
    with open_runner(data, workers) as runner:
        records = [result.record for result in runner.run(trials)]
    rows = [
        {"data": data, "design": design.name, "score": record.score}
        | {name: record.measures[name] for name in ("agreement", "rankme")}
        | {"folds": " ".join(f"{each:.2f}" for each in record.folds)}
        for design, record in zip(missing, records, strict=True)
    ]
    pd.DataFrame(rows).round(2).to_csv(TABLE, mode="a", header=not TABLE.exists(), index=False)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--names", nargs="+", choices=ALL_SETS, default=list(ALL_SETS))
    options = arguments.parse_args()
    for data in options.names:
        measure(options.data, data, options.workers)


if __name__ == "__main__":
    main()
