"""Strategies by name."""

from augsearch.errors import unknown_name
from augsearch.strategies.dda import Dda
from augsearch.strategies.evolve import PopulationSearch
from augsearch.strategies.genetics import breed, draw_afresh
from augsearch.strategies.strategy import Strategy

STRATEGIES: dict[str, Strategy] = {
    "dda": Dda(),
    "evolve": PopulationSearch(breed),
    "random": PopulationSearch(draw_afresh),
}


def strategy_named(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise unknown_name("strategy", name, STRATEGIES)
    return STRATEGIES[name]
