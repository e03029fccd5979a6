"""report.html: one file that needs no network and no script."""

import pandas as pd

from augsearch.analysis.ascent import ascent_trial
from augsearch.analysis.history import History, read_history
from augsearch.data.dataset import Dataset
from augsearch.report.blocks import KeptSection, Section, render
from augsearch.report.evolution import generations_section, operations_section
from augsearch.report.gradient import gradient_section
from augsearch.report.policies import policy_section, views_section
from augsearch.report.provenance import data_section, settings_section
from augsearch.report.scores import answer, scores_section, training_section
from augsearch.runs.files import write_atomically
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import RunRecord


def write_report(folder: RunFolder, record: RunRecord, dataset: Dataset | None) -> None:
    """The caller holds the folder's lock."""
    write_atomically(folder.report_path, report_page(read_history(folder, record), dataset))


def report_page(
    history: History,
    dataset: Dataset | None,
    retrained: pd.DataFrame | None = None,
    landscapes: Section | None = None,
) -> bytes:
    """`retrained` and `landscapes` are what `explain` adds."""
    sections: list[Section | KeptSection] = [
        scores_section(history),
        policy_section(history),
        views_section(history, dataset),
        *_search_sections(history, retrained),
        training_section(history),
        *([] if landscapes is None else [landscapes]),
        data_section(history, dataset),
        settings_section(history),
    ]
    verdict = history.result.verdict
    strategy = "" if verdict is None else f" ({history.settings['strategy']})"
    title = f"augsearch {history.record.command}{strategy} on {history.record.data.name}"
    return render(title, answer(history), "" if verdict is None else verdict.outcome, sections)


def _search_sections(history: History, retrained: pd.DataFrame | None) -> list[Section]:
    if history.result.generations:
        return [generations_section(history), operations_section(history, retrained)]
    if ascent_trial(history) is not None:
        return [gradient_section(history)]
    return [Section("search", "Search", history.result.notes)] if history.result.notes else []
