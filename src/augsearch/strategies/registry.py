"""Strategies by name. settings/strategies.py lists them."""

from importlib import import_module

from augsearch.analysis.history import History
from augsearch.errors import unknown_name
from augsearch.settings.strategies import STRATEGIES
from augsearch.strategies.strategy import Strategy


def strategy_named(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise unknown_name("strategy", name, STRATEGIES)
    strategy: Strategy = import_module(f"{STRATEGIES[name]}.search").STRATEGIES[name]
    return strategy


def strategy_of(history: History) -> Strategy | None:
    """None for a run that is no search, or whose strategy is one of a later version."""
    name = history.settings["strategy"]
    return strategy_named(name) if history.record.command == "search" and name in STRATEGIES else None
