"""`random` in a report."""

from augsearch.analysis.history import History
from augsearch.report.strategies.generations import (
    chains_in_words,
    generations_report,
)
from augsearch.report.strategies.papers import EVOLUTION


def _methods(history: History) -> list[str]:
    return [
        f"The augmentation policy was searched at random, among the chromosomes of {EVOLUTION.short} "
        f"({EVOLUTION.year}): {chains_in_words(history)}"
    ]


REPORT = generations_report(_methods, "all drawn at random")
