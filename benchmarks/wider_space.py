"""Would a wider space find more? Variants that the designs lack, of each policy that strategies.py found.

All are scored on validation data. One seed chooses among a policy and its variants, and the other judges the choice.

None gained over the twelve sets, so the designs leave them out. In validation points with standard errors, crops
that keep their aspect gained 0.0 ± 0.2, fifteen quarter-size views -1.1 ± 0.5, and noise, blur and solarizing -0.6
± 0.3. Choosing among them for each set gained 0.2 ± 0.3.
"""

from pathlib import Path

import pandas as pd
from harness import ALL_SETS, open_context, parser, print_gains
from searching import Search
from stored_trials import USUAL, remembered

from augsearch.policy.rewrites import merged
from augsearch.policy.schema import Choice, Crop, Policy, Step

STEPS, SEEDS, FOUND = 200, (8000, 8001), "found"
FURTHER = tuple(
    (Choice(p=chance, ops=(Step(op=name, range=ends),)),)
    for name, chance, ends in (
        ("noise", 0.5, (0, 0.08)),
        ("blur", 0.3, (0.01, 0.06)),
        ("solarize", 0.1, (0.5, 0.5)),
    )
)


def variants(policy: Policy) -> dict[str, Policy]:
    first, last = policy.views[0], policy.views[-1]
    square = (
        view.model_copy(update={"crop": view.crop and view.crop.model_copy(update={"ratio": (1, 1)})})
        for view in policy.views
    )
    large = {"count": 1, "relative_size": 1.0, "crop": Crop(scale=(0.5, 1), relative_ratio=True)}
    tiny = {"count": 1, "relative_size": 0.25, "crop": Crop(scale=(0.04, 0.15), relative_ratio=True)}
    sixteen = [
        first.model_copy(update=large),
        *(view.model_copy(update=tiny) for view in [first] * 7 + [last] * 8),
    ]
    return {
        FOUND: policy,
        "undistorted crops": Policy(views=tuple(square)),
        "fifteen quarter-size views": Policy(views=merged(sixteen)),
        "noise, blur and solarizing": Policy(
            views=(*policy.views[:-1], last.model_copy(update={"stages": last.stages + FURTHER}))
        ),
    }


def gains(root: Path, data: str, workers: int) -> pd.Series:
    context, policies = open_context(root, data)[1].steadied(), variants(Search(data, "auto").policy())
    trials = [
        context.validation_trial(policy, "simclr", STEPS, seed, "search", name)
        for name, policy in policies.items()
        for seed in SEEDS
    ]
    with remembered(data, USUAL, workers) as run_trials:
        records = [result.record for result in run_trials(trials)]
    rows = pd.DataFrame(
        {"name": each.name, "seed": each.seed, "score": each.score} | each.measures for each in records
    )
    score, guide = (rows.pivot(index="seed", columns="name", values=each) for each in ("score", "agreement"))
    gain = score.sub(score[FOUND], axis=0)
    chosen = [gain.loc[judge, guide.loc[chooser].idxmax()] for chooser, judge in (SEEDS, SEEDS[::-1])]
    return pd.concat([gain.drop(columns=FOUND).mean(), pd.Series({"the best of all": sum(chosen) / 2})])


def main() -> None:
    options = parser(__doc__).parse_args()
    found = {data: gains(options.data, data, options.workers) for data in ALL_SETS}
    print_gains("gain over the found policy", found)


if __name__ == "__main__":
    main()
