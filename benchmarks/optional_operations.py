"""Does an operation outside the default space earn its trials? Each is added to a set's best supervised design.

Scores are on validation data, on a seed that did not choose that design. Run supervised_portfolio.py first.

On four sets and one seed, the mean gains lay from -1.1 to -0.1 points, with standard errors of 0.3 to 1.4, so none
is searched by default. Erasing is still a choice of the designs, since the best all-round design has it.
"""

from dataclasses import replace
from pathlib import Path

from harness import open_context, parser, print_gains
from stored_trials import remembered
from supervised_portfolio import BY_NAME, LABELS, SETS, STEPS, table

from augsearch.methods.catalogue import SUPERVISED
from augsearch.policy.design_space import DesignSpace
from augsearch.policy.schema import Choice, Step

SEED, CHANCE = 8000, 0.5
RANGES = {
    "erase": (0.02, 0.33),
    "clahe": (1, 16),
    "gamma": (0.7, 1.4),
    "elastic": (0, 0.05),
    "motion_blur": (0.03, 0.15),
    "jpeg": (30, 95),
    "downscale": (0.5, 0.9),
}


def gains(root: Path, data: str, workers: int) -> dict[str, float]:
    _, context = open_context(root, data, label_count=LABELS, method=SUPERVISED)
    design = BY_NAME[table().loc[data].idxmax()]
    base = DesignSpace(context.space).policy(
        replace(design, extra="none") if design.extra == "erasing" else design
    )
    space = context.space.model_copy(update={"base": base})
    policies = {"without": base} | {
        name: space.policy([[Choice(p=CHANCE, ops=(Step(op=name, range=ends),))]])
        for name, ends in RANGES.items()
    }
    trials = [
        context.validation_trial(policy, SUPERVISED, STEPS, SEED, "search", name)
        for name, policy in policies.items()
    ]
    with remembered(data, "operations", workers) as run_trials:
        without, *scores = (result.record.score for result in run_trials(trials))
    return {name: score - without for name, score in zip(RANGES, scores, strict=True)}


def main() -> None:
    options = parser(__doc__).parse_args()
    print_gains("data", {data: gains(options.data, data, options.workers) for data in SETS[::2]})


if __name__ == "__main__":
    main()
