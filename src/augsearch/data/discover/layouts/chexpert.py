"""CheXpert: `train.csv` and `valid.csv` beside folders of patients. A blank is a finding that no report names."""

from dataclasses import replace
from pathlib import Path

from augsearch.data.catalog import Catalog
from augsearch.data.discover.tables.applying import apply_tables
from augsearch.data.discover.tables.cells import plain
from augsearch.data.discover.tables.labelling import interpret, read_table
from augsearch.data.discover.tables.matching import FileFinder
from augsearch.data.source import Source
from augsearch.settings.data import DataSettings

_MARKS = ("AP/PA", "No Finding", "Support Devices")
"""The column before the findings, and the two that end them in one release or another."""


def apply(catalog: Catalog, source: Source, settings: DataSettings) -> bool:
    published = [Path(file.path) for file in catalog.unclaimed(".csv")]
    published = [path for path in published if path.name in ("train.csv", "valid.csv")]
    paths = [source.labels] if source.labels else published
    if not paths or not all(map(_has_the_header, paths)):
        return False
    finder = FileFinder(catalog.items)
    readings = []
    for path in paths:
        table = read_table(path, finder)
        view, *ends = (list(table.columns).index(table.require(name, "CheXpert")) for name in _MARKS)
        findings = list(table.columns)[view + 1 : max(ends) + 1]
        table = replace(
            table,
            columns=table.columns | {name: [c or "0" for c in table.columns[name]] for name in findings},
        )
        chosen = settings.model_copy(update={"target": settings.target or tuple(findings)})
        readings.append(interpret(catalog, table, finder, source.group_by, chosen))
    apply_tables(catalog, readings)
    return True


def _has_the_header(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = plain(file.read(1000).decode("ascii", errors="ignore"))
    return all(plain(name) in start for name in _MARKS)
