"""The folder that receives an explanation's page and tables. It replaces only what `explain` wrote before."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from augsearch.analysis.tables import as_csv
from augsearch.errors import InputError
from augsearch.runs.files import write_atomically

PAGE = "report.html"
_LIST = ".explained"


def check_out(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder, which will hold {PAGE} and the tables.")
    others = {path.name for pattern in (PAGE, "*.csv") for path in folder.glob(pattern)} - _written(folder)
    if others:
        raise InputError(
            f"{folder} holds {min(others)}, which explain did not write. Give --out a new folder."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _LIST).touch()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Give --out another folder.") from None


def write_files(
    folder: Path, tables: Mapping[str, pd.DataFrame], page: bytes | None = None
) -> dict[str, Path]:
    """Returns the tables' paths. Earlier tables that have no successor go, since they would look current."""
    files = {f"{name}.csv": as_csv(table) for name, table in tables.items()} | ({PAGE: page} if page else {})
    folder.mkdir(parents=True, exist_ok=True)
    outdated = _written(folder) - files.keys()
    for path in folder.iterdir():
        if path.name in outdated:
            path.unlink()
    write_atomically(folder / _LIST, "\n".join(files))
    for name, content in files.items():
        write_atomically(folder / name, content)
    return {name: folder / f"{name}.csv" for name in tables}


def _written(folder: Path) -> set[str]:
    path = folder / _LIST
    return set(path.read_text("utf-8").split()) if path.exists() else set()
