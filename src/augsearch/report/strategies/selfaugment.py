"""`selfaugment` in a report."""

from augsearch.analysis.history import History
from augsearch.report.strategies import StrategyReport
from augsearch.report.strategies.ascent import argmax_in_words, gradient_section
from augsearch.report.strategies.papers import DDA, SELFAUGMENT
from augsearch.report.strategies.searched_under import encoder_in_words, search_in_words


def _methods(history: History) -> list[str]:
    return [
        f"The augmentation policy was searched with {SELFAUGMENT.cited}, as adapted by {DDA.short} ({DDA.year}): "
        f"{search_in_words(history)} to lower the loss of predicting rotations while raising the contrastive loss.",
        *argmax_in_words(history),
    ]


def _introduction(history: History) -> str:
    return (
        f"SelfAugment used {encoder_in_words(history)}. It changed the policy by gradient steps, so that a view's "
        "rotation stays easy to tell while matching two views gets hard. The local intrinsic dimension (LID) of the "
        "features was only logged: it neither guides this search nor judges its result."
    )


REPORT = StrategyReport(
    _methods,
    papers=lambda run: [SELFAUGMENT, DDA],
    sections=lambda run: [gradient_section(run, _introduction(run))],
)
