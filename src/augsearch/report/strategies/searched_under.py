"""The encoder under which a gradient search ran, in words."""

from augsearch.analysis.history import History
from augsearch.report.strategies.ascent import frozen_encoder_in_words
from augsearch.wording import counted


def encoder_in_words(history: History) -> str:
    settings = history.settings
    if settings["init"] and not settings["dda.encoder"] and settings["dda.encoder_steps"] is None:
        return f"a frozen encoder with published weights ({settings['init']})"
    return frozen_encoder_in_words(settings)


def search_in_words(history: History) -> str:
    settings = history.settings
    steps = "" if settings["dda.steps"] is None else f" for {counted(settings['dda.steps'], 'step')}"
    return (
        f"under {encoder_in_words(history)}, a policy of {counted(settings['dda.stages'], 'stage')} "
        f"was trained{steps}, without labels,"
    )
