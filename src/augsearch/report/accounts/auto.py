"""`auto` in a report."""

from augsearch.analysis.history import History
from augsearch.analysis.rungs import ran_a_gradient_search, short_trials
from augsearch.report.accounts import Account
from augsearch.report.blocks import counted
from augsearch.report.citations import DDA, HALVING
from augsearch.report.rungs import rungs_section
from augsearch.report.sentences import listed


def _methods(history: History) -> list[str]:
    result = history.result
    rounds = listed([f"{len(rung.standings)} for {counted(rung.steps, 'step')}" for rung in result.rungs])
    from_dda = f" and one found by {DDA.cited}" if ran_a_gradient_search(history) else ""
    measure = "without labels, by how well a view retrieves its image's other view"
    if result.fitness != "retrieval":
        measure = "on validation data"
    return [
        f"The augmentation policy was searched by editing standard policies{from_dda} in "
        f"{counted(len(short_trials(history)), 'short pretraining')}, scored {measure}.",
        f"The most promising then trained for longer, in the manner of {HALVING.cited}: {rounds}.",
    ]


ACCOUNT = Account(
    _methods,
    papers=lambda run: [HALVING, DDA] if ran_a_gradient_search(run) else [HALVING],
    sections=lambda run, _: [rungs_section(run)],
)
