"""`trials.jsonl`: appended, synced, and readable after a crash in the middle of a line."""

import os
from pathlib import Path

from pydantic import ValidationError

from augsearch.errors import InputError
from augsearch.runs.records import TrialRecord


def read_journal(path: Path) -> dict[str, TrialRecord]:
    """The finished trials by key, in the order in which they finished."""
    if not path.exists():
        return {}
    records = {}
    # Only a line that ends in a newline was written whole.
    for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], start=1):
        if not line.strip():
            continue
        try:
            record = TrialRecord.model_validate_json(line)
        except ValidationError:
            raise InputError(
                f"Line {number} of {path} is not a trial record. Delete that line, and its trial runs again."
            ) from None
        records[record.key] = record
    return records


def append_to_journal(path: Path, record: TrialRecord) -> None:
    with path.open("ab") as file:
        file.write(record.model_dump_json(exclude_defaults=True).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def drop_torn_line(path: Path) -> None:
    """Cut off what a crash left of a line, so that the next one does not run on from it."""
    content = path.read_bytes() if path.exists() else b""
    if content and not content.endswith(b"\n"):
        os.truncate(path, content.rfind(b"\n") + 1)
