"""What a short pretraining does to published weights.

python benchmarks/published_weights.py DATA_SETS
"""

from harness import RUNS, located, parser, print_row, spread

import augsearch

SETTINGS = {
    "init": "resnet18.a1_in1k",
    "size": 64,
    "sample": 1000,
    "batch_size": 32,
    "explain.pictures": False,
    "reference": "none",
}
SETS = ("ucmerced",)
TRAININGS = {"12 steps at a rate of 1e-12": {"steps": 12, "learning_rate": 1e-12}, "50 steps": {"steps": 50}}


def main() -> None:
    arguments, home = parser(__doc__).parse_args(), RUNS / "published-weights"
    print_row("set", "training", "frozen", "trained")
    print_row(*["---"] * 4)
    for name in SETS:
        data, labels, _ = located(arguments.data, name)
        for training, settings in TRAININGS.items():
            frozen, trained = augsearch.compare(
                data,
                ["untrained", "simclr"],
                labels=labels,
                workers=arguments.workers,
                settings=SETTINGS | settings,
                out=home / f"{name}-{settings['steps']}",
            ).rows
            print_row(f"`{name}`", training, f"{frozen.mean:.1f}", spread(trained.scores))


if __name__ == "__main__":
    main()
