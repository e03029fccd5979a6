"""Sensitivity by retraining: each operation of the chosen chromosome gives way to each other one."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
from loky import cpu_count

from augsearch.analysis.genes import genes_in_words, replacements
from augsearch.analysis.history import History
from augsearch.console import note, progress_bar
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.planning import OwnEncoder
from augsearch.errors import InputError
from augsearch.runs.folder import WEIGHTS, RunFolder
from augsearch.runs.records import TrialRecord
from augsearch.strategies.chromosomes import Gene, as_policy, gene_pool
from augsearch.trials.bench import Bench
from augsearch.trials.executor import Executor, InlineExecutor
from augsearch.trials.processes import ProcessExecutor
from augsearch.trials.runner import Runner
from augsearch.trials.trial import Trial
from augsearch.workflows.preparation import make_bench
from augsearch.workflows.session import Session

# The chromosome was chosen on the search's and the finalists' seeds, which therefore favour it.
_SEEDS_FROM = 500


def retrain(
    history: History, session: Session, store: RunFolder, own: OwnEncoder | None, workers: int | None
) -> None:
    """The trials go into the journal of `store`, so that the run's own stays as the search left it."""
    bench, chosen = make_bench(session, own), _chosen(history)
    frozen = bench.encoder if bench.scoring is not None else _first_encoder(history, bench)
    genes = [Gene(*gene) for gene in chosen.genes or ()]
    pool = gene_pool(bench.space, [chosen.method], bench.settings.evolve)
    rng = np.random.default_rng(_seed(history))
    held = {gene.operation for gene in genes}
    others = [pool.random_gene(name, rng) for name in pool.ranges if name not in held]
    variants = [
        [*genes[:place], other, *genes[place + 1 :]] for place in range(len(genes)) for other in others
    ]
    trials = [_trial(bench, frozen, each, chosen.method, _seed(history)) for each in (genes, *variants)]
    note(f"Retraining: {genes_in_words(chosen)}, and {len(variants)} replacements.")
    with (
        store.locked(),
        closing(_executor(bench, workers)) as executor,
        progress_bar("Retraining", sum(trial.units for trial in trials)) as show_progress,
    ):
        Runner(store, executor, bench.settings, show_progress).run(trials)


def stored_replacements(history: History, store: RunFolder) -> pd.DataFrame | None:
    """What `retrain` found for the run's present result, if it was ever asked to."""
    if not history.result.generations:
        return None
    chosen = _chosen(history)
    steps = history.searched[0].steps
    latest = {t.genes: t for t in store.trials().values() if (t.method, t.steps) == (chosen.method, steps)}
    table = replacements(latest[chosen.genes], list(latest.values())) if chosen.genes in latest else None
    return None if table is None or table.empty else table


def _chosen(history: History) -> TrialRecord:
    return history.trials[history.result.finalists[0][0]]


def _seed(history: History) -> int:
    return int(history.settings["seed"]) + _SEEDS_FROM


def _first_encoder(history: History, bench: Bench) -> EncoderPlan:
    keys = [trial.key for trial in history.trials.values() if trial.phase == "encoder"]
    weights = history.folder.checkpoint(keys[-1], WEIGHTS) if keys else None
    if weights is None:
        raise InputError(
            f"Retraining needs the frozen encoder, which is missing from {history.folder.path / 'checkpoints'}. "
            "Copy the whole run folder, or drop explain.retrain."
        )
    return replace(bench.encoder, weights=weights)


def _trial(bench: Bench, frozen: EncoderPlan, genes: list[Gene], method: str, seed: int) -> Trial:
    steps = bench.settings.trial_steps
    assert steps is not None
    policy = as_policy(genes, bench.spaces[method], bench.settings.evolve)
    name = ", ".join(gene.operation for gene in genes)
    if bench.scoring is None:
        trial = bench.lid_trial(frozen, policy, steps, seed, "search", name)
    else:
        trial = bench.validation_trial(policy, method, steps, seed, "search", name)
    return replace(trial, genes=tuple(genes))


def _executor(bench: Bench, workers: int | None) -> Executor:
    settings = bench.settings
    if settings.inline:
        return InlineExecutor()
    fitting = max(1, cpu_count() // (settings.threads or 1)) if settings.device == "cpu" else 1
    return ProcessExecutor(workers or fitting, settings.hang_timeout)
