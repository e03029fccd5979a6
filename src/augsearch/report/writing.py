"""A page in a folder, with its charts, tables and pictures as files. Only files written here are ever removed."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from augsearch.analysis.tables import as_csv
from augsearch.files import write_atomically
from augsearch.report.blocks import Document
from augsearch.runs.folder import PICTURES

PAGE, FIGURES, TABLES = "report.html", "figures", "tables"
LIST = ".reported"


def write_files(
    folder: Path, page: Document, tables: Mapping[str, pd.DataFrame]
) -> dict[str, dict[str, Path]]:
    """Returns the paths of the `figures` and the `tables`, by name.

    Earlier files that have no successor go, since they would look current.
    """
    charts = page.charts()
    files = {f"{FIGURES}/{name}.svg": content for name, content in charts.items()}
    files |= {f"{TABLES}/{name}.csv": as_csv(table) for name, table in tables.items()}
    files |= {each.source: each.content for each in page.figures() if each.beside and each.content}
    files[PAGE] = page.html()
    for name in (_present(folder) & _listed(folder)) - files.keys():
        (folder / name).unlink()
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / LIST, "\n".join(files))
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        write_atomically(folder / name, content)
    return {
        FIGURES: {name: folder / FIGURES / f"{name}.svg" for name in charts},
        TABLES: {name: folder / TABLES / f"{name}.csv" for name in tables},
    }


def foreign_files(folder: Path) -> set[str]:
    """What `write_files` might overwrite, and did not write."""
    return _present(folder) - _listed(folder)


def _present(folder: Path) -> set[str]:
    patterns = (PAGE, f"{FIGURES}/*.svg", f"{TABLES}/*.csv", f"{PICTURES}/*.png")
    return {path.relative_to(folder).as_posix() for pattern in patterns for path in folder.glob(pattern)}


def _listed(folder: Path) -> set[str]:
    path = folder / LIST
    return set(path.read_text("utf-8").split()) if path.exists() else set()
