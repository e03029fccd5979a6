"""The folder that `explain --out` names. It must hold nothing of the user's that a report would replace."""

from pathlib import Path

from augsearch.errors import InputError
from augsearch.report.writing import LIST, PAGE, foreign_files
from augsearch.runs.folder import RunFolder


def check_out(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder, which will hold {PAGE} and the tables.")
    if RunFolder(folder).record_path.exists():
        raise InputError(f"{folder} is a run folder, whose report would be lost. Give --out a new folder.")
    if others := foreign_files(folder):
        raise InputError(
            f"{folder} holds {min(others)}, which explain did not write. Give --out a new folder."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / LIST).touch()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Give --out another folder.") from None
