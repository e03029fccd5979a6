"""The evolutionary paper's experiments, as ordinary runs that `augsearch explain` can compare."""

import statistics
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from scales import Scale

import augsearch
from augsearch.report.sentences import span
from augsearch.settings.loading import load_settings

METHODS = ("nnclr", "simsiam", "swav", "byol")
CELLS = {
    "evolve-table-4": ("cifar10", 32),
    "evolve-table-5": ("cifar10", 256),
    "evolve-table-6": ("svhn", 32),
    "evolve-table-7": ("svhn", 256),
}
TABLES = [*CELLS, "evolve-figure-2", "evolve-figures"]
_TRAININGS_AFTER_A_SEARCH = 12


def minutes(name: str, scale: Scale) -> float:
    settings = load_settings("evolve-paper", overrides=scale.evolve)
    one = scale.evolve_data[CELLS.get(name, ("cifar10",))[0]].minutes
    search = one * (
        settings.evolve.population * (1 + settings.evolve.generations) + _TRAININGS_AFTER_A_SEARCH
    )
    if name == "evolve-figure-2":
        longer = sum(each["epochs"] for each in scale.longer) / settings.epochs
        return len(METHODS) * (search + 3 * one * (1 + longer))
    return search * scale.evolve_seeds * (len(METHODS) + 1 if name in CELLS else 2 * len(METHODS))


def lines(name: str, scale: Scale, root: Path, runs: Path, workers: int | None) -> Iterator[list[str]]:
    def run(command, data: str, batch_size: int, method: str, out: str, settings: dict, **options):
        return command(
            **scale.evolve_data[data].arguments(root),
            recipe="evolve-paper",
            settings=scale.evolve | {"batch_size": batch_size} | settings,
            method=method,
            workers=workers,
            out=runs / f"evolve-{data}-{batch_size}-{out}",
            **options,
        )

    def search(data: str, batch_size: int, methods: tuple[str, ...], seed: int):
        gene = {"methods": methods} if len(methods) > 1 else {}
        return run(
            augsearch.search, data, batch_size, methods[0], f"{'-'.join(methods)}-{seed}", gene, seed=seed
        )

    seeds = range(scale.evolve_seeds)
    if name in CELLS:
        yield ["method", "evolved", "its own policy", "supervised", "gain over its own, each search"]
        for methods in [*((method,) for method in METHODS), METHODS]:
            searches = [search(*CELLS[name], methods, seed) for seed in seeds]
            means = (statistics.mean(each.rows[row].mean for each in searches) for row in (0, 1, -1))
            gains = "; ".join(
                f"{each.verdict.gain:+.1f} ({span(each.verdict.interval)})" for each in searches
            )
            winners = ", ".join(each.policy.origin["method"] for each in searches)
            yield [
                methods[0] if len(methods) == 1 else f"as a gene: {winners}",
                *(f"{mean:.1f}" for mean in means),
                gains,
            ]
    elif name == "evolve-figure-2":
        yield ["method", "as searched", *(f"{each['epochs']} epochs" for each in scale.longer)]
        for method in METHODS:
            found = search("cifar10", 256, (method,), 0)
            longer = [
                run(
                    augsearch.compare,
                    "cifar10",
                    256,
                    method,
                    f"{method}-{each['epochs']}-epochs",
                    each,
                    policies=[found],
                )
                for each in scale.longer
            ]
            yield [
                method,
                *(
                    f"{each.rows[0].mean:.1f} ({span(each.rows[0].interval, '')})"
                    for each in (found, *longer)
                ),
            ]
    else:
        searches = [
            search("cifar10", batch, (m,), seed) for batch, m, seed in product((32, 256), METHODS, seeds)
        ]
        yield ["Figures 3, 4, 7 and 8, and Table 8"]
        yield [str(augsearch.explain(searches, out=runs / "evolve-figures")["report"])]
