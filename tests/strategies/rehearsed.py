"""The trials that a strategy asks for, without training any."""

from augsearch.strategies.registry import strategy_named
from augsearch.trials.rehearsal import Rehearsal


def rounds_of(name, context):
    rehearsal = Rehearsal(context.space.base)
    strategy_named(name).search(context, rehearsal.run)
    return rehearsal.rounds
