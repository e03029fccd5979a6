"""Every strategy, by the name that `--strategy` takes, and the package that holds it.

A package has a module `search`, whose `STRATEGIES` maps its names to `Strategy` objects. It may have a module
`settings`, whose `SETTINGS` is its section of the settings; that one must import no torch.
"""

STRATEGIES = {
    "auto": "augsearch.strategies.auto",
    "dda": "augsearch.strategies.gradient",
    "selfaugment": "augsearch.strategies.gradient",
    "evolve": "augsearch.strategies.evolve",
    "random": "augsearch.strategies.evolve",
}


def strategy_names() -> list[str]:
    return list(STRATEGIES)
