"""report.html."""

from augsearch.data.dataset import Dataset
from augsearch.runs.files import write_atomically
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import RunRecord


def write_report(folder: RunFolder, record: RunRecord, dataset: Dataset | None) -> None:
    write_atomically(folder.report_path, "")
