"""Strategies by name."""

from augsearch.errors import unknown_name
from augsearch.strategies.auto import AutoSearch
from augsearch.strategies.dda import GradientSearch
from augsearch.strategies.evolve import PopulationSearch
from augsearch.strategies.genetics import breed, draw_afresh
from augsearch.strategies.lid_objective import LidObjective
from augsearch.strategies.selfaugment import SelfAugmentObjective
from augsearch.strategies.strategy import Strategy

STRATEGIES: dict[str, Strategy] = {
    "auto": AutoSearch(GradientSearch(LidObjective)),
    "dda": GradientSearch(LidObjective),
    "selfaugment": GradientSearch(SelfAugmentObjective),
    "evolve": PopulationSearch(breed),
    "random": PopulationSearch(draw_afresh),
}


def strategy_named(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise unknown_name("strategy", name, STRATEGIES)
    return STRATEGIES[name]
