"""`auto` in a report."""

from augsearch.analysis.history import History
from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.report.blocks import Section
from augsearch.report.citations import Paper
from augsearch.report.sentences import listed
from augsearch.report.strategies import StrategyReport
from augsearch.report.strategies.closed_form import changes_methods, changes_section
from augsearch.report.strategies.papers import DDA, HALVING, RANKME
from augsearch.report.strategies.rounds import rungs_section
from augsearch.strategies.auto.analysis import ran_a_gradient_search, short_trials
from augsearch.wording import counted


def _methods(history: History) -> list[str]:
    result = history.result
    if result.method == CLOSED_FORM:
        return changes_methods(history)
    if not result.rungs:
        return [
            "There were no labels to search with, so the augmentation policy was augsearch's all-round preset."
        ]
    rounds = listed([f"{len(rung.standings)} for {counted(rung.steps, 'step')}" for rung in result.rungs])
    from_dda = f" and one found by {DDA.cited}" if ran_a_gradient_search(history) else ""
    if result.fitness == "rankme":
        return [
            f"The augmentation policy was chosen without labels, among standard policies{from_dda}, as the one "
            f"whose features had the highest {RANKME.cited} after {counted(result.rungs[-1].steps, 'step')}."
        ]
    return [
        f"The augmentation policy was searched starting from preset policies{from_dda}, in "
        f"{counted(len(short_trials(history)), f'short {history.training}')}, none scored on test data.",
        f"Candidates trained in rounds of growing length, in the manner of {HALVING.cited}: {rounds}.",
    ]


def _papers(history: History) -> list[Paper]:
    if not history.result.rungs:
        return []
    own = RANKME if history.result.fitness == "rankme" else HALVING
    return [own, DDA] if ran_a_gradient_search(history) else [own]


def _sections(history: History) -> list[Section]:
    return [changes_section(history) if history.result.method == CLOSED_FORM else rungs_section(history)]


REPORT = StrategyReport(_methods, papers=_papers, sections=_sections)
