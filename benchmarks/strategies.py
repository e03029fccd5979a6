"""Every strategy at one budget, against the presets, on test data. It resumes from results/strategies/.

Delete that folder's files to measure afresh. Run `--only-timing` first, on an idle machine; the rest may share it.
strategy_tables.py prints the results.
"""

from harness import DATA_SETS, parser
from retraining import Training, retrain, scores
from searching import Search
from trial_table import PRESETS

from augsearch.policy.schema import preset

ALL_STRATEGIES_ON = ("blood_cells", "m2cai16_tool", "cifar10_12k")
FEW_LABELS_ON = ("blood_cells", "cifar10_12k")
SEARCHES = (
    *(Search(data, "auto") for data in DATA_SETS),
    *(Search(data, strategy) for data in ALL_STRATEGIES_ON for strategy in ("dda", "evolve", "random")),
    *(Search(data, "auto", minutes=4) for data in ALL_STRATEGIES_ON),
    *(Search(data, "auto", minutes=4, labels=labels) for data in FEW_LABELS_ON for labels in (200, 0)),
)
NORMAL = Training("normal", 600, seeds=5)
LONGER = Training("8 times longer", 8 * NORMAL.steps)
RESNET = Training("ResNet-18", NORMAL.steps, {"encoder": "resnet18", "size": 32})
PUBLISHED = Training(
    "ImageNet ResNet-18 at 64 px", NORMAL.steps // 4, {"init": "resnet18.a1_in1k", "size": 64}
)
LARGER = {"blood_cells": (LONGER, RESNET), "cifar10_12k": (LONGER,), "m2cai16_tool": (PUBLISHED,)}


def best_preset(data: str) -> str:
    rows = scores().query("data == @data and training == @NORMAL.name")
    return rows[rows.policy.isin(PRESETS)].groupby("policy").score.mean().idxmax()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--names", nargs="+", choices=DATA_SETS, default=list(DATA_SETS))
    arguments.add_argument("--searches", nargs="*", help="such as auto-15m; by default all")
    arguments.add_argument("--only-timing", action="store_true")
    arguments.add_argument(
        "--only-normal", action="store_true", help="leave out the longer and larger retrainings"
    )
    options = arguments.parse_args()
    root, workers = options.data, options.workers
    for data in options.names:
        searches = [
            each for each in SEARCHES if each.data == data and each.name in (options.searches or [each.name])
        ]
        if options.only_timing:
            for search in searches:
                search.paces(root)
            continue
        for name in PRESETS:
            retrain(root, data, NORMAL, name, preset(name), workers)
        for search in searches:
            search.run(root, workers)
            retrain(root, data, NORMAL, search.name, search.policy(), workers)
        for training in () if options.only_normal else LARGER.get(data, ()):
            for name in dict.fromkeys(("simclr", best_preset(data))):
                retrain(root, data, training, name, preset(name), workers)
            if (auto := Search(data, "auto")) in searches:
                retrain(root, data, training, auto.name, auto.policy(), workers)


if __name__ == "__main__":
    main()
