"""report.html: one file that needs no network and no script, and by default holds none of the user's pixels."""

from collections.abc import Sequence

from augsearch.analysis.history import History, read_history
from augsearch.analysis.tables import run_tables
from augsearch.data.dataset import Dataset
from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.report.ablation import ablation_section
from augsearch.report.blocks import Document, Section
from augsearch.report.classes import classes_sections
from augsearch.report.methods_paragraph import methods_section
from augsearch.report.opening import opening
from augsearch.report.policies import policy_section, views_section
from augsearch.report.provenance import data_section, settings_section
from augsearch.report.scores import scores_section, training_section
from augsearch.report.strategies import report_of, strategy_tables
from augsearch.report.usage import usage_section
from augsearch.report.writing import write_files
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import RunRecord
from augsearch.runs.stored import stored_settings
from augsearch.settings.explain import ExplainSettings


def write_report(folder: RunFolder, record: RunRecord, dataset: Dataset | None) -> None:
    """The page, its figures and its tables. The caller holds the folder's lock."""
    history = read_history(folder, record)
    write_files(folder.path, report_page(history, dataset), run_tables(history) | strategy_tables(history))


def report_page(
    history: History,
    dataset: Dataset | None,
    *,
    shown: ExplainSettings | None = None,
    measured: Sequence[Section] = (),
) -> Document:
    """`shown` overrides the run's own settings. `measured` is what `explain` adds."""
    command, verdict = history.record.command, history.result.verdict
    shown = shown or stored_settings(history.record).explain
    sections: list[Section] = [
        policy_section(history, dataset, shown),
        views_section(history, dataset, shown),
        *([] if command == "compare" else [usage_section(history)]),
        *([] if command == "pretrain" else [scores_section(history)]),
        *classes_sections(history),
        *(
            [ablation_section(history)]
            if command == "search" and history.result.method != CLOSED_FORM
            else []
        ),
        *report_of(history).sections(history),
        *(
            [training_section(history)]
            if history.result.method != CLOSED_FORM or history.trained.steps
            else []
        ),
        *measured,
        methods_section(history),
        data_section(history, dataset),
        settings_section(history),
    ]
    strategy = "" if verdict is None else f" ({history.settings['strategy']})"
    title = f"augsearch {command}{strategy} on {history.record.data.name}"
    top = opening(history.record)
    return Document(title, top.advice.sentence, top.advice.basis, sections, top)
