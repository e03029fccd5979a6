"""Search by generations of short trials: evolution, and random search as its control."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from augsearch.analysis.history import History, fitness_of
from augsearch.analysis.setups import Setup
from augsearch.encoders.encoder import EncoderPlan
from augsearch.errors import InputError
from augsearch.policy.designs import Design
from augsearch.policy.schema import Policy
from augsearch.runs.records import Phase, TrialRecord
from augsearch.strategies.evolve.chromosomes import Chromosome, Gene, GenePool, as_policy, gene_pool
from augsearch.strategies.evolve.generations import (
    best_by_method,
    finalist_trials,
    fitness_by_generation,
    retrained_replacements,
    winner,
)
from augsearch.strategies.evolve.genes import importance, intensities, sensitivity
from augsearch.strategies.evolve.genetics import (
    Fitness,
    Generation,
    Successor,
    breed,
    draw_afresh,
    run_generations,
)
from augsearch.strategies.evolve.pooled import pooled_generations, pooled_operations
from augsearch.strategies.evolve.settings import EvolveSettings
from augsearch.strategies.gradient.frozen import frozen_encoder, kept_frozen_encoder, lid_trial
from augsearch.strategies.strategy import Finalist, Findings, Strategy
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import RunTrials, Trial

_LID_IS_WEAK = (
    "Without labels, candidates are ranked by the local intrinsic dimension (LID) of their views' features. That is "
    "a weak guide, since a higher LID often does not mean a better encoder. A few hundred labels are a far better one."
)
_NO_CROP = (
    "With evolve.base=none and constant intensities, both views of an image are the same pixels unless a gene "
    "flips, so most trials have nothing to learn."
)


@dataclass(frozen=True)
class PopulationSearch(Strategy):
    successor: Successor
    searches_methods = True

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        """The trials grow in number up to the paper's 15 by 10, and in length throughout."""
        settings, given = context.settings.section(EvolveSettings), context.plan.counts
        length = min(steps, given.get("steps", steps))
        counts = {
            "trial_steps": max(length // 5, 1),
            "evolve.finalist_steps": max(length // 2, given.get("trial_steps", 1)),
            "evolve.population": max(min(max(steps // 24, 6), 15), settings.elites + 2),
            "evolve.generations": min(max(steps // 48, 2), 5) if steps < 800 else min(steps // 160, 10),
        }
        return counts | ({"dda.encoder_steps": length} if context.scoring is None else {})

    def search(self, context: SearchContext, run_trials: RunTrials) -> Findings:
        settings, plan, pool = context.settings.section(EvolveSettings), context.plan, _pool(context)
        if context.scoring is not None:
            context.scoring.check()
        frozen = frozen_encoder(context, run_trials) if context.scoring is None else context.encoder
        records: dict[Chromosome, TrialRecord] = {}

        def evaluate(population: list[Chromosome]) -> list[Fitness]:
            results = run_trials([_search_trial(context, frozen, chromosome) for chromosome in population])
            records.update(zip(population, (result.record for result in results), strict=True))
            return [fitness_of(result.record) for result in results]

        size, bred = plan["evolve.population"], plan["evolve.generations"] // 2
        to_come = run_generations(pool, settings, size, context.settings.seed, self.successor, evaluate)
        generations = list(islice(to_come, 1 + bred))
        generations += islice(to_come, context.replan("evolve.generations", least=bred) - bred)
        everyone = Generation(list(records), [fitness_of(record) for record in records.values()])
        if not everyone.ranked():
            statuses = Counter(record.status for record in records.values())
            raise InputError(
                f"Every trial failed ({', '.join(f'{count} {status}' for status, count in statuses.items())}). "
                "Lower learning_rate or --workers, or choose another method, with a new --out."
            )
        notes = []
        if len(set(everyone.fitness) - {None}) == 1:
            notes.append("Every trial scored the same, so the choice among them is arbitrary.")
        fittest = everyone.ranked()[: plan["evolve.finalists"]]
        if (design := fittest[0].design) is not None:
            fittest = list(dict.fromkeys((*fittest, fittest[0]._replace(design=design.as_pair()))))
        return Findings(
            finalists=_retrain(context, frozen, fittest, run_trials),
            fitness="lid" if context.scoring is None else context.scoring.metric,
            generations=tuple(
                tuple(records[c].key for c in generation.chromosomes) for generation in generations
            ),
            notes=tuple(notes),
        )

    def cautions(self, context: SearchContext) -> list[str]:
        settings = context.settings.section(EvolveSettings)
        same_views = settings.base == "none" and settings.intensities == "constant"
        applies = {_LID_IS_WEAK: context.scoring is None, _NO_CROP: same_views}
        return [caution for caution in applies if applies[caution]]

    def tables(self, history: History) -> dict[str, pd.DataFrame]:
        retrained = retrained_replacements(history)
        return {
            "generations": fitness_by_generation(history),
            "sensitivity": sensitivity(history.searched),
            "importance": importance(history.searched),
            "intensities": intensities(history.searched),
            "methods": best_by_method(history),
            "finalists": finalist_trials(history),
        } | ({} if retrained is None else {"retraining": retrained})

    def tables_across(self, setups: Sequence[Setup]) -> dict[str, pd.DataFrame]:
        return {"generations": pooled_generations(setups), "operations": pooled_operations(setups)}

    def retraining(self, context: SearchContext, history: History) -> list[Trial]:
        """The chosen chromosome, and then each of its operations replaced by each other one."""
        chosen = winner(history)
        frozen = kept_frozen_encoder(context, history) if context.scoring is None else context.encoder
        genes = [Gene(*gene) for gene in chosen.genes or ()]
        pool = gene_pool(context.space, [chosen.method], context.settings.section(EvolveSettings))
        # The chromosome was chosen on the search's and the finalists' seeds, which therefore favour it.
        (seed,) = context.fresh_seeds("retraining", 1)
        rng, held = np.random.default_rng(seed), {gene.operation for gene in genes}
        others = [pool.random_gene(name, rng) for name in pool.ranges if name not in held]
        variants = [
            [*genes[:place], other, *genes[place + 1 :]] for place in range(len(genes)) for other in others
        ]
        design = Design(**chosen.design) if chosen.design else None
        chromosomes = (Chromosome(tuple(each), chosen.method, design) for each in (genes, *variants))
        return [
            _trial(context, frozen, each, context.plan["trial_steps"], seed, "search") for each in chromosomes
        ]


STRATEGIES = {"evolve": PopulationSearch(breed), "random": PopulationSearch(draw_afresh)}


def _pool(context: SearchContext) -> GenePool:
    methods = context.settings.methods or (context.settings.method,)
    if len(methods) > 1 and context.scoring is None:
        raise InputError("Choosing among methods needs labels: LID judges only the policy. Drop methods.")
    settings = context.settings.section(EvolveSettings)
    if settings.base == "design" and context.scoring is None:
        raise InputError(
            "Choosing among designs needs labels: LID judges single views. Drop evolve.base=design."
        )
    return gene_pool(context.space, methods, settings)


def _policy(context: SearchContext, chromosome: Chromosome) -> Policy:
    space, settings = context.spaces[chromosome.method], context.settings.section(EvolveSettings)
    return as_policy(chromosome.genes, space, settings, chromosome.design)


def _trial(
    context: SearchContext, frozen: EncoderPlan, chromosome: Chromosome, steps: int, seed: int, phase: Phase
) -> Trial:
    policy = _policy(context, chromosome)
    name = ", ".join(f"{operation} {intensity:.2g}" for operation, intensity in chromosome.genes)
    name = f"{chromosome.design.name}; {name}" if chromosome.design else name
    if context.scoring is None:
        trial = lid_trial(context, frozen, policy, steps, seed, phase, name)
    else:
        trial = context.validation_trial(policy, chromosome.method, steps, seed, phase, name)
    return replace(trial, genes=chromosome.genes, design=chromosome.design)


def _search_trial(context: SearchContext, frozen: EncoderPlan, chromosome: Chromosome) -> Trial:
    """All on one seed, so that two trials differ by their policies alone."""
    return _trial(context, frozen, chromosome, context.plan["trial_steps"], context.settings.seed, "search")


def _finalist_trials(context: SearchContext, frozen: EncoderPlan, chromosome: Chromosome) -> list[Trial]:
    seeds = context.fresh_seeds("finalists", context.plan["evolve.finalist_seeds"])
    return [
        _trial(context, frozen, chromosome, context.plan["evolve.finalist_steps"], seed, "finalist")
        for seed in seeds
    ]


def _retrain(
    context: SearchContext, frozen: EncoderPlan, chromosomes: list[Chromosome], run_trials: RunTrials
) -> tuple[Finalist, ...]:
    """The best of many short trials is partly the luckiest, so new seeds decide among the best few."""
    trials = [_finalist_trials(context, frozen, chromosome) for chromosome in chromosomes]
    run_trials([trial for seeds in trials for trial in seeds])
    finalists = []
    for chromosome, seeds in zip(chromosomes, trials, strict=True):
        records = [result.record for result in run_trials(seeds)]
        fitness = statistics.mean(fitness_of(record) or 0.0 for record in records)
        keys = tuple(record.key for record in records)
        finalists.append(Finalist(_policy(context, chromosome), chromosome.method, fitness, keys))
    return tuple(finalists)
