"""Sensitivity by retraining: each operation of the chosen chromosome gives way to each other one."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd

from augsearch.analysis.history import History
from augsearch.console import note, progress_bar
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.planning import OwnEncoder
from augsearch.errors import InputError
from augsearch.experiment.machine import check_placement, executor_for
from augsearch.experiment.resolving import make_context
from augsearch.experiment.session import Session
from augsearch.runs.folder import WEIGHTS, RunFolder
from augsearch.runs.records import TrialRecord
from augsearch.strategies.evolve.chromosomes import Chromosome, Gene, gene_pool
from augsearch.strategies.evolve.genes import genes_in_words, replacements
from augsearch.strategies.evolve.search import chromosome_trial
from augsearch.trials.context import SearchContext
from augsearch.trials.runner import Runner


def retrain(
    history: History, session: Session, store: RunFolder, own: OwnEncoder | None, workers: int | None
) -> None:
    """The trials go into the journal of `store`, so that the run's own stays as the search left it."""
    check_placement(workers, None)
    context, chosen = make_context(session, own), _chosen(history)
    frozen = context.encoder if context.scoring is not None else _first_encoder(history, context)
    genes = [Gene(*gene) for gene in chosen.genes or ()]
    pool = gene_pool(context.space, [chosen.method], context.settings.evolve)
    # The chromosome was chosen on the search's and the finalists' seeds, which therefore favour it.
    (seed,) = context.fresh_seeds("retraining", 1)
    rng = np.random.default_rng(seed)
    held = {gene.operation for gene in genes}
    others = [pool.random_gene(name, rng) for name in pool.ranges if name not in held]
    variants = [
        [*genes[:place], other, *genes[place + 1 :]] for place in range(len(genes)) for other in others
    ]
    chromosomes = (Chromosome(tuple(each), chosen.method) for each in (genes, *variants))
    steps = context.settings.trial_steps
    trials = [chromosome_trial(context, frozen, each, steps, seed, "search") for each in chromosomes]
    note(f"Retraining: {genes_in_words(chosen)}, and {len(variants)} replacements.")
    with (
        store.locked(),
        closing(executor_for(context.settings, workers)) as executor,
        progress_bar("Retraining", sum(trial.units for trial in trials)) as show_progress,
    ):
        Runner(store, executor, context.settings, show_progress).run(trials)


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


def _first_encoder(history: History, context: SearchContext) -> EncoderPlan:
    if context.given_encoder is not None:
        return context.given_encoder
    keys = [trial.key for trial in history.trials.values() if trial.phase == "encoder"]
    weights = history.folder.checkpoint(keys[-1], WEIGHTS) if keys else None
    if weights is None:
        raise InputError(
            f"Retraining needs the frozen encoder, which is missing from {history.folder.path / 'checkpoints'}. "
            "Copy the whole run folder, or drop explain.retrain."
        )
    return replace(context.encoder, weights=weights)
