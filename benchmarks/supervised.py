"""A supervised search on each of eight sets, against the presets, on test data. It resumes from results/strategies/.

`main` trains the small encoder from scratch on 1,000 labels. `published` fine-tunes ResNet-18, and `masks` segments.
Run supervised_portfolio.py first. With no stage it only prints what is stored.
"""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from harness import open_context, parser, print_head, print_row
from retraining import Training, retrain
from searching import FOLDER, run_search, stored_policy
from strategy_tables import by_seed, with_interval
from supervised_portfolio import LABELS, SETS, STEPS, portfolio_without

from augsearch.methods.catalogue import SUPERVISED
from augsearch.policy.schema import preset
from augsearch.strategies.auto.search import AutoSearch

PRESETS, FOUND = ("none", "crop", "randaugment", "trivial"), "auto"


@dataclass(frozen=True)
class Stage:
    training: Training
    sets: tuple[str, ...]
    counts: dict[str, int]
    """Of the search. They are fixed, so that a busy machine gives the same result."""


def stage(
    name: str, sets: tuple[str, ...], lengths: tuple[int, int], rounds: int, **settings: object
) -> Stage:
    short, full = lengths
    counts = {
        "trial_steps": short,
        "auto.design_rounds": rounds,
        "auto.rounds": 0,
        "auto.finalist_steps": full,
    }
    return Stage(Training(name, full, {"method": SUPERVISED} | settings), sets, counts | {"steps": full})


STAGES = {
    "main": stage(SUPERVISED, SETS, (STEPS, 1125), 2, label_count=LABELS),
    "published": stage(
        "fine-tuning",
        ("gtsrb", "ucmerced"),
        (62, 124),
        0,
        label_count=LABELS,
        init="resnet18.a1_in1k",
        batch_size=32,
        size=64,
    ),
    "masks": stage(
        "segmentation",
        ("kvasir_seg",),
        (225, 450),
        0,
        label_count=100,
        protocol="segment",
        batch_size=16,
        size=64,
    ),
}


def search(root: Path, data: str, stage: Stage, workers: int) -> None:
    training = stage.training
    if not (path := FOLDER / data / f"{training.name}.json").exists():
        context = open_context(root, data, **training.settings)[1].with_counts(stage.counts)
        strategy = AutoSearch(portfolio_without(data if data in SETS else None))
        run_search(path, data, training.name, strategy, context, workers)
    retrain(root, data, training, {FOUND: stored_policy(path)}, workers)


def print_table(stage: Stage) -> None:
    tables = {data: by_seed(data, stage.training.name) for data in stage.sets}
    if not (tables := {data: each for data, each in tables.items() if {FOUND, *PRESETS} <= set(each)}):
        return
    names, means = [*PRESETS, FOUND], []
    print_head(
        stage.training.name, *(f"`{name}`" for name in names), "over `trivial`", "over the best preset"
    )
    for data, table in tables.items():
        rivals = "trivial", table[list(PRESETS)].mean().idxmax()
        over_trivial, over_best = (table[FOUND] - table[name] for name in rivals)
        means.append([*table[names].mean(), over_trivial.mean(), over_best.mean()])
        scores = (f"{table[name].mean():.1f} ± {table[name].std():.1f}" for name in names)
        print_row(data, *scores, f"{over_trivial.mean():+z.1f}", with_interval(over_best))
    *scores, over_trivial, over_best = pd.DataFrame(means).mean()
    print_row("mean", *(f"{each:.1f}" for each in scores), f"{over_trivial:+z.1f}", f"{over_best:+z.1f}")
    print()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--stages", nargs="*", choices=STAGES, default=list(STAGES))
    arguments.add_argument("--names", nargs="+", help="only these sets")
    arguments.add_argument("--only", choices=("presets", "search"))
    options = arguments.parse_args()
    for each in map(STAGES.get, options.stages):
        for data in (name for name in each.sets if name in (options.names or each.sets)):
            if options.only != "search":
                presets = {name: preset(name) for name in PRESETS}
                retrain(options.data, data, each.training, presets, options.workers)
            if options.only != "presets":
                search(options.data, data, each, options.workers)
    for each in STAGES.values():
        print_table(each)


if __name__ == "__main__":
    main()
