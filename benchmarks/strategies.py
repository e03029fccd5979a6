"""A search on each of twelve sets, against the presets, on test data. It resumes from results/strategies/.

Delete that folder's files and results/trials.csv to measure afresh. Run `timing` first, on an idle machine; the other
stages may share it. strategy_tables.py prints the results.
"""

from dataclasses import replace

from harness import ALL_SETS, parser
from retraining import Training, retrain, scores
from searching import Search

from augsearch.policy.schema import preset
from augsearch.strategies.auto.search import PRESETS

MULTI_CROP = ("dino", "swav")
BUDGETS, BUDGETS_ON = (3, 10, 30), ("ucmerced", "gtsrb", "m2cai16_tool")
NORMAL = Training("normal", 600)
OTHER_TRAININGS = (
    (Training("8 times longer", 8 * NORMAL.steps, seeds=2), ("ucmerced", "gtsrb", "flowers")),
    (Training("BYOL", NORMAL.steps, {"method": "byol"}), ("ucmerced", "flowers")),
    (Training("MoCo", NORMAL.steps, {"method": "moco"}), ("ucmerced", "flowers")),
    (
        Training("ResNet-18 at 64 px", NORMAL.steps, {"encoder": "resnet18", "size": 64}, seeds=2),
        ("ucmerced", "flowers"),
    ),
    (
        Training("ResNet-18 at 96 px", NORMAL.steps, {"encoder": "resnet18", "size": 96}),
        ("ucmerced", "gtsrb", "flowers"),
    ),
)
STAGES = ("timing", "main", "multi-crop", "budgets", "trainings")


def best_preset(data: str) -> str:
    rows = scores().query("data == @data and training == @NORMAL.name")
    return rows[rows.policy.isin(PRESETS)].groupby("policy").score.mean().idxmax()


def run(root, data: str, stage: str, workers: int) -> None:
    main_search, policies = Search(data, "auto"), {}
    searches = {
        "main": [main_search, Search(data, "auto", labels=0)],
        "budgets": [Search(data, "auto", minutes) for minutes in BUDGETS if data in BUDGETS_ON],
    }
    if stage == "timing":
        main_search.paces(root)
    for search in searches.get(stage, ()):
        search.run(root, workers)
        policies[search.name] = search.policy()
    policies |= {name: preset(name) for name in {"main": PRESETS, "multi-crop": MULTI_CROP}.get(stage, ())}
    retrain(root, data, replace(NORMAL, seeds=2) if stage == "multi-crop" else NORMAL, policies, workers)
    for training in (each for each, names in OTHER_TRAININGS if stage == "trainings" and data in names):
        rivals = {best_preset(data): preset(best_preset(data)), main_search.name: main_search.policy()}
        retrain(root, data, training, rivals, workers)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--names", nargs="+", choices=ALL_SETS, default=list(ALL_SETS))
    arguments.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    options = arguments.parse_args()
    for stage in options.stages:
        for data in options.names:
            run(options.data, data, stage, options.workers)


if __name__ == "__main__":
    main()
