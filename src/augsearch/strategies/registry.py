"""Strategies by name."""

from augsearch.errors import unknown_name
from augsearch.strategies.auto.search import AutoSearch
from augsearch.strategies.evolve.genetics import breed, draw_afresh
from augsearch.strategies.evolve.search import PopulationSearch
from augsearch.strategies.gradient.dda import LidObjective
from augsearch.strategies.gradient.search import GradientSearch
from augsearch.strategies.gradient.selfaugment import SelfAugmentObjective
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
