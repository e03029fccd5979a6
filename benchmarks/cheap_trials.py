"""Which short trial ranks policies as a long training does? Spearman's correlation, on validation data.

With 18 policies a correlation is uncertain by about 0.3. On one seed, the default of 100 steps gave 0.76, and only
25 steps (0.59), batches of 32 (0.43) and 15 steps of resnet10t (0.40) gave much less.
"""

import statistics

import numpy as np
from harness import DATA_SETS, open_context, open_runner, parser, print_head, print_row
from scipy.stats import spearmanr

from augsearch.strategies.evolve.chromosomes import as_policy, gene_pool

POLICIES = 18
LONG = {"steps": 800}
LONG_SEED, SHORT_SEEDS = 1, (0, 2)
SHORT = {
    "default: 100 steps of 64": {"steps": 100},
    "50 steps": {"steps": 50},
    "25 steps": {"steps": 25},
    "100 steps of 32": {"steps": 100, "batch_size": 32},
    "100 steps at 16 px": {"steps": 100, "size": 16},
    "100 steps of SGD": {"steps": 100, "optimiser": "sgd"},
    "15 steps of resnet10t": {"steps": 15, "encoder": "resnet10t", "size": 32},
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--name", choices=DATA_SETS, default="blood_cells")
    options = arguments.parse_args()
    _, context = open_context(options.data, options.name)
    evolve = context.settings.evolve
    chromosomes = gene_pool(context.space, ["simclr"], evolve).random_population(
        POLICIES, np.random.default_rng(0)
    )
    policies = [as_policy(chromosome.genes, context.space, evolve) for chromosome in chromosomes]

    with open_runner("cheap-trials", options.workers) as runner:

        def run(settings: dict, seed: int) -> tuple[list[float], float]:
            _, own = open_context(options.data, options.name, **settings)
            trials = [
                own.validation_trial(p, "simclr", settings["steps"], seed, "search", "") for p in policies
            ]
            records = [result.record for result in runner.run(trials)]
            return [record.score or 0.0 for record in records], statistics.median(r.seconds for r in records)

        # The long trainings have a seed of their own, or the short ones would share their luck.
        long, seconds = run(LONG, LONG_SEED)
        print(f"After {LONG['steps']} steps ({seconds:.0f} s), {POLICIES} policies score", end=" ")
        print(f"{min(long):.1f} to {max(long):.1f}.\n")
        print_head("trial", "seconds", "mean score", "Spearman, each seed")
        for name, settings in SHORT.items():
            scores, seconds = zip(*(run(settings, seed) for seed in SHORT_SEEDS), strict=True)
            correlations = ", ".join(f"{spearmanr(each, long)[0]:.2f}" for each in scores)
            print_row(name, f"{min(seconds):.1f}", f"{np.mean(scores):.1f}", correlations)


if __name__ == "__main__":
    main()
