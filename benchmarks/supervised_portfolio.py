"""Short supervised trials of many designs on eight sets, and the portfolio that is chosen from them.

They are the trials of auto's race, scored on validation data and kept in results/trials.csv, so a search reuses them.
"""

from pathlib import Path

import pandas as pd
from harness import DOMAINS, RESULTS, open_context, parser, print_head, print_row
from portfolio import greedy
from stored_trials import remembered

from augsearch.methods.catalogue import SUPERVISED
from augsearch.policy.design_space import DesignSpace
from augsearch.policy.designs import SINGLE, WHOLE, Design
from augsearch.policy.portfolio import SUPERVISED_PRESETS

SETS, LABELS, STEPS, MEMBERS = ("blood_cells", *DOMAINS), 1000, 562, 6
TABLE = RESULTS / "supervised-designs.csv"
DESIGNS = [
    *SUPERVISED_PRESETS,
    Design(SINGLE),
    Design(SINGLE, orientation="turns"),
    Design(SINGLE, 0.25),
    Design(SINGLE, extra="trivial"),
    Design(SINGLE, orientation="turns", extra="randaugment"),
    Design(SINGLE, colour="light", orientation="turns"),
    Design(SINGLE, 0.8, orientation="turns", extra="warps"),
    Design(SINGLE, 0.8, orientation="flips", extra="erasing"),
    Design(SINGLE, 0.8, colour="light", orientation="upright"),
    Design(SINGLE, WHOLE, orientation="upright", extra="randaugment"),
]
BY_NAME = {design.name: design for design in DESIGNS}
PRESETS = [design.name for design in SUPERVISED_PRESETS]


def measure(root: Path, data: str, workers: int) -> None:
    _, context = open_context(root, data, label_count=LABELS, method=SUPERVISED)
    space, (seed,) = DesignSpace(context.space), context.fresh_seeds("rounds", 1)
    trials = [
        context.validation_trial(space.policy(each), SUPERVISED, STEPS, seed, "search", name)
        for name, each in BY_NAME.items()
    ]
    with remembered(data, SUPERVISED, workers) as run_trials:
        rows = [
            {"data": data, "design": name, "score": result.record.score} | result.record.measures
            for name, result in zip(BY_NAME, run_trials(trials), strict=True)
        ]
    pd.concat([pd.read_csv(TABLE).query("data != @data"), pd.DataFrame(rows)]).to_csv(TABLE, index=False)


def table(measure: str = "agreement") -> pd.DataFrame:
    return pd.read_csv(TABLE).pivot(index="data", columns="design", values=measure)


def portfolio_without(data: str | None) -> dict[str, Design]:
    scores = table().drop(index=[data] if data else [])
    return {name: BY_NAME[name] for name in greedy(scores, PRESETS, MEMBERS)}


def main() -> None:
    options = parser(__doc__).parse_args()
    for data in SETS:
        if data not in table().index:
            measure(options.data, data, options.workers)
    scores = table("score")
    print_head("design", *scores.index)
    for name in BY_NAME:
        print_row(name, *(f"{each:.1f}" for each in scores[name]))
    print("", *portfolio_without(None), sep="\n")


if __name__ == "__main__":
    main()
