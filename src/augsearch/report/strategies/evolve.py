"""`evolve` in a report."""

from augsearch.analysis.history import History
from augsearch.report.strategies.generations import (
    chains_in_words,
    generations_report,
)
from augsearch.report.strategies.papers import EVOLUTION
from augsearch.wording import counted


def _methods(history: History) -> list[str]:
    generations = counted(len(history.result.generations), "generation")
    return [
        f"The augmentation policy was searched with {EVOLUTION.cited}, over {generations}: {chains_in_words(history)}"
    ]


REPORT = generations_report(_methods, "of which the first was random and the others were bred from it")
