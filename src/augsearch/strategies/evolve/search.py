"""Search by generations of short trials: evolution, and random search as its control."""

import statistics
from collections import Counter
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from augsearch.encoders.encoder import EncoderPlan
from augsearch.errors import InputError
from augsearch.policy.schema import Policy
from augsearch.runs.records import Phase, TrialRecord
from augsearch.strategies.evolve.chromosomes import Chromosome, GenePool, as_policy, gene_pool
from augsearch.strategies.evolve.genetics import Fitness, Generation, Successor, run_generations
from augsearch.strategies.gradient.frozen import first_phase, frozen_encoder, lid_trial
from augsearch.strategies.strategy import Finalist, Findings
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import RunTrials, Trial

_LID_IS_WEAK = (
    "Without labels, fitness is the LID of augmented images under a frozen crop-only encoder. That is a weak "
    "guide: a higher LID often does not mean a better encoder. A few hundred labels make a far better one."
)
_NO_CROP = (
    "With evolve.base=none and constant intensities, both views of an image are the same pixels unless a gene "
    "flips, so most trials have no invariance to learn."
)


@dataclass(frozen=True)
class PopulationSearch:
    successor: Successor
    ablates: ClassVar[bool] = False

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        """The trials grow in number up to the paper's 15 by 10, and in length throughout."""
        length = min(steps, context.settings.steps or steps)
        counts = {
            "trial_steps": max(length // 5, 1),
            "evolve.finalist_steps": max(length // 2, context.settings.trial_steps or 1),
            "evolve.population": max(min(max(steps // 24, 6), 15), context.settings.evolve.elites + 2),
            "evolve.generations": min(max(steps // 48, 2), 5) if steps < 800 else min(steps // 160, 10),
        }
        return counts | ({"dda.encoder_steps": length} if context.scoring is None else {})

    def rounds(self, context: SearchContext) -> list[list[Trial]]:
        settings = context.settings.evolve
        assert settings.population is not None
        assert settings.generations is not None
        if context.scoring is not None:
            context.scoring.check()
        population = _pool(context).random_population(settings.population, np.random.default_rng(0))
        trials = [_search_trial(context, context.encoder, chromosome) for chromosome in population]
        finalists = [
            _finalist_trials(context, context.encoder, each) for each in population[: settings.finalists]
        ]
        first = [first_phase(context)] if context.scoring is None else []
        bred = [trials[settings.elites :]] * settings.generations
        return [*first, trials, *bred, [trial for seeds in finalists for trial in seeds]]

    def search(self, context: SearchContext, run_trials: RunTrials) -> Findings:
        settings = context.settings.evolve
        frozen = context.encoder
        if context.scoring is None:
            frozen = frozen_encoder(context, run_trials)
        records: dict[Chromosome, TrialRecord] = {}

        def evaluate(population: list[Chromosome]) -> list[Fitness]:
            results = run_trials([_search_trial(context, frozen, chromosome) for chromosome in population])
            records.update(zip(population, (result.record for result in results), strict=True))
            return [_fitness(result.record) for result in results]

        generations = run_generations(
            _pool(context), settings, context.settings.seed, self.successor, evaluate
        )
        everyone = Generation(list(records), [_fitness(record) for record in records.values()])
        if not everyone.ranked():
            statuses = Counter(record.status for record in records.values())
            raise InputError(
                f"Every trial failed ({', '.join(f'{count} {status}' for status, count in statuses.items())}). "
                "Lower learning_rate or --workers, or choose another method, with a new --out."
            )
        notes = []
        if len(set(everyone.fitness) - {None}) == 1:
            notes.append("Every trial scored the same, so the choice among them is arbitrary.")
        return Findings(
            finalists=_retrain(context, frozen, everyone.ranked()[: settings.finalists], run_trials),
            fitness="lid" if context.scoring is None else context.scoring.metric,
            generations=tuple(
                tuple(records[c].key for c in generation.chromosomes) for generation in generations
            ),
            notes=tuple(notes),
        )

    def cautions(self, context: SearchContext) -> list[str]:
        settings = context.settings.evolve
        same_views = settings.base == "none" and settings.intensities == "constant"
        applies = {_LID_IS_WEAK: context.scoring is None, _NO_CROP: same_views}
        return [caution for caution in applies if applies[caution]]


def _pool(context: SearchContext) -> GenePool:
    methods = context.settings.methods or (context.settings.method,)
    if len(methods) > 1 and context.scoring is None:
        raise InputError("Choosing among methods needs labels: LID judges only the policy. Drop methods.")
    return gene_pool(context.space, methods, context.settings.evolve)


def _fitness(record: TrialRecord) -> Fitness:
    return record.score if record.status == "ok" else None


def _policy(context: SearchContext, chromosome: Chromosome) -> Policy:
    return as_policy(chromosome.genes, context.spaces[chromosome.method], context.settings.evolve)


def chromosome_trial(
    context: SearchContext,
    frozen: EncoderPlan,
    chromosome: Chromosome,
    steps: int | None,
    seed: int,
    phase: Phase,
) -> Trial:
    assert steps is not None
    policy = _policy(context, chromosome)
    name = ", ".join(f"{operation} {intensity:.2g}" for operation, intensity in chromosome.genes)
    if context.scoring is None:
        trial = lid_trial(context, frozen, policy, steps, seed, phase, name)
    else:
        trial = context.validation_trial(policy, chromosome.method, steps, seed, phase, name)
    return replace(trial, genes=chromosome.genes)


def _search_trial(context: SearchContext, frozen: EncoderPlan, chromosome: Chromosome) -> Trial:
    """All on one seed, so that two trials differ by their policies alone."""
    return chromosome_trial(
        context, frozen, chromosome, context.settings.trial_steps, context.settings.seed, "search"
    )


def _finalist_trials(context: SearchContext, frozen: EncoderPlan, chromosome: Chromosome) -> list[Trial]:
    settings = context.settings.evolve
    seeds = context.fresh_seeds("finalists", settings.finalist_seeds)
    return [
        chromosome_trial(context, frozen, chromosome, settings.finalist_steps, seed, "finalist")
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
        fitness = statistics.mean(_fitness(record) or 0.0 for record in records)
        keys = tuple(record.key for record in records)
        finalists.append(Finalist(_policy(context, chromosome), chromosome.method, fitness, keys))
    return tuple(finalists)
