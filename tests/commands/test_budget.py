import pytest

from augsearch.experiment.budget import Schedule, wall_seconds, with_counts
from augsearch.strategies.registry import strategy_named


@pytest.mark.parametrize(
    ("rounds", "spare", "workers", "expected"),
    [
        ([[3, 3, 3]], [], 1, 9),
        ([[3, 3, 3]], [], 2, 6),
        ([[4], [2], [1, 1]], [], 8, 7),
        # The idle worker takes both spare trials while the first round runs.
        ([[4], [1, 1]], [2, 2], 2, 5),
        # A spare trial that outlasts its round leaves the next round one worker.
        ([[1], [2, 2]], [10], 2, 10),
    ],
)
def test_wall_time_on_paper(rounds, spare, workers, expected):
    assert wall_seconds(Schedule(rounds, spare), float, workers) == expected


def test_counts_that_the_user_gave_are_kept(context_for):
    context = context_for(**{"evolve.population": 9})

    settings = with_counts(strategy_named("evolve"), context, 500).settings

    assert (settings.steps, settings.trial_steps, settings.evolve.population) == (500, 100, 9)


def test_random_search_is_planned_at_the_cost_of_evolution(context_for):
    def units(name):
        strategy = strategy_named(name)
        rounds = strategy.rounds(with_counts(strategy, context_for(), 300))
        return [[trial.units for trial in trials] for trials in rounds]

    assert units("random") == units("evolve")
