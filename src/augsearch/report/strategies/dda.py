"""`dda` in a report."""

from augsearch.analysis.history import History
from augsearch.report.strategies import StrategyReport
from augsearch.report.strategies.ascent import argmax_in_words, gradient_section
from augsearch.report.strategies.papers import DDA
from augsearch.report.strategies.searched_under import encoder_in_words, search_in_words


def _methods(history: History) -> list[str]:
    settings = history.settings
    name, departures = DDA.cited, []
    if settings["dda.gradient"] != "paper":
        name = f"a variant of {name}"
        drift = ", less a penalty for moving the features far" if settings["dda.drift_penalty"] > 0 else ""
        departures.append(
            "Where DDA differentiates through a blend of all operations, each image drew one at each stage, and "
            f"a choice was credited with the exact change in log LID that it made{drift}."
        )
    return [
        f"The augmentation policy was searched with {name}: {search_in_words(history)} to raise the local "
        f"intrinsic dimension of the features (LID; {settings['dda.neighbours']} neighbours in batches of "
        f"{settings['dda.batch_size']}).",
        *departures,
        *argmax_in_words(history),
    ]


def _introduction(history: History) -> str:
    return (
        f"DDA used {encoder_in_words(history)}. It changed the policy by gradient steps, to raise the local "
        "intrinsic dimension (LID) of the views' features: the number of directions in which an image's nearest "
        "neighbours spread. LID only guides the search, and labels judge the result."
    )


REPORT = StrategyReport(
    _methods, papers=lambda run: [DDA], sections=lambda run: [gradient_section(run, _introduction(run))]
)
