"""The evolutionary paper's experiments, as ordinary runs that `augsearch explain` can compare."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from scales import Scale

import augsearch
from augsearch import Run
from augsearch.analysis.paired import t_test
from augsearch.report.sentences import span
from augsearch.settings.loading import load_settings
from augsearch.settings.model import Settings

METHODS = ("nnclr", "simsiam", "swav", "byol")
BATCHES = (32, 256)
CELLS = {
    "evolve-table-4": ("cifar10", 32),
    "evolve-table-5": ("cifar10", 256),
    "evolve-table-6": ("svhn", 32),
    "evolve-table-7": ("svhn", 256),
}
TABLES = ["evolve-claim", *CELLS, "evolve-figure-2", "evolve-figures"]
SEEDS = 3
_TRAINED_ROWS_OF_A_VERDICT = 3


def settings_of(name: str, scale: Scale) -> tuple[str, dict]:
    """The data of a table, and its settings over the recipe."""
    data = CELLS[name][0] if name in CELLS else "cifar10"
    steadier = {} if name in CELLS else scale.steadier
    return data, scale.evolve | scale.evolve_data[data].settings | {"verdict.seeds": SEEDS} | steadier


def minutes(name: str, scale: Scale) -> float:
    data, overrides = settings_of(name, scale)
    settings, one = load_settings("evolve-paper", overrides=overrides), scale.evolve_data[data].minutes
    search = _trainings_in_a_search(settings)
    if name == "evolve-figure-2":
        longer = sum(each["epochs"] for each in scale.longer) / settings.epochs
        return one * len(METHODS) * (search + SEEDS * longer)
    rows = len(METHODS) + 1 if name in CELLS else len(METHODS) * len(BATCHES)
    landscapes = _TRAINED_ROWS_OF_A_VERDICT * (name == "evolve-figures")
    return one * rows * (search * scale.evolve_seeds + landscapes)


def _trainings_in_a_search(settings: Settings) -> float:
    evolve = settings.evolve
    trials = evolve.population + evolve.generations * (evolve.population - evolve.elites)
    trials += evolve.finalists * evolve.finalist_seeds
    verdict = _TRAINED_ROWS_OF_A_VERDICT * settings.verdict.seeds
    return trials * settings.trial_epochs / settings.epochs + verdict


@dataclass(frozen=True)
class Experiment:
    data: str
    settings: dict
    scale: Scale
    root: Path
    runs: Path
    workers: int | None

    def run(self, command: Callable[..., Run], batch: int, out: str, settings: dict, **options) -> Run:
        protocol = self.settings.get("protocol", "finetune")
        return command(
            **self.scale.evolve_data[self.data].arguments(self.root),
            recipe="evolve-paper",
            settings=self.settings | {"batch_size": batch} | settings,
            workers=self.workers,
            out=self.runs / f"evolve-{self.data}-{protocol}-{batch}-{out}",
            **options,
        )

    def search(self, batch: int, methods: tuple[str, ...], seed: int) -> Run:
        gene = {"methods": methods} if len(methods) > 1 else {}
        out = f"{'-'.join(methods)}-{seed}"
        return self.run(augsearch.search, batch, out, gene, method=methods[0], seed=seed)

    def searches(self, batch: int, methods: tuple[str, ...]) -> list[Run]:
        return [self.search(batch, methods, seed) for seed in range(self.scale.evolve_seeds)]


def lines(name: str, scale: Scale, root: Path, runs: Path, workers: int | None) -> Iterator[list[str]]:
    experiment = Experiment(*settings_of(name, scale), scale, root, runs, workers)
    if name in CELLS:
        return _table(experiment, CELLS[name][1])
    return {"evolve-claim": _claim, "evolve-figure-2": _longer, "evolve-figures": _figures}[name](experiment)


def _table(experiment: Experiment, batch: int) -> Iterator[list[str]]:
    yield ["method", "evolved", "its own policy", "supervised", "gain over its own, each search"]
    for methods in [*((method,) for method in METHODS), METHODS]:
        searches = experiment.searches(batch, methods)
        winners = ", ".join(each.found.origin["method"] for each in searches)
        yield [methods[0] if len(methods) == 1 else f"as a gene: {winners}", *_cells(searches)]


def _claim(experiment: Experiment) -> Iterator[list[str]]:
    yield ["batch", "method", "evolved", "its own policy", "no pretraining", "gain over its own, each search"]
    for batch, method in product(BATCHES, METHODS):
        yield [str(batch), method, *_cells(experiment.searches(batch, (method,)))]


def _cells(searches: list[Run]) -> list[str]:
    means = (statistics.mean(each.rows[row].mean for each in searches) for row in (0, 1, -1))
    gains = (f"{each.verdict.gain:+.1f} ({span(each.verdict.interval)})" for each in searches)
    return [*(f"{mean:.1f}" for mean in means), "; ".join(gains)]


def _longer(experiment: Experiment) -> Iterator[list[str]]:
    """Gains are paired on the verdict's first seeds, and their intervals cover seeds only."""
    lengths, batch = experiment.scale.longer, BATCHES[-1]
    yield ["method", "as searched", *(f"gain from {each['epochs']} epochs" for each in lengths)]
    for method in METHODS:
        search = experiment.search(batch, (method,), 0)
        before = search.rows[0].scores[:SEEDS]
        cells = [method, f"{statistics.mean(before):.1f}"]
        # A run stands for the policy that it recommends, which may be a baseline.
        options = {"policies": [search.found], "seed": search.verdict.seeds[0], "seeds": SEEDS}
        for length in lengths:
            out = f"{method}-{length['epochs']}-epochs"
            longer = experiment.run(augsearch.compare, batch, out, length, method=method, **options)
            test = t_test([new - old for new, old in zip(longer.rows[0].scores, before, strict=True)])
            cells.append(f"{test['gain']:+.1f} ({span((test['low'], test['high']))})")
        yield cells


def _figures(experiment: Experiment) -> Iterator[list[str]]:
    yield ["Figures 3, 4, 7 and 8, and Table 8"]
    setups = product(BATCHES, METHODS)
    searches = [each for batch, method in setups for each in experiment.searches(batch, (method,))]
    settings = experiment.scale.landscapes | {"explain.features": False}
    yield [
        str(augsearch.explain(searches, settings=settings, out=experiment.runs / "evolve-figures")["report"])
    ]
