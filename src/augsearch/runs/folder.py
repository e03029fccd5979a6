"""A run folder: anyone may read it, and the one who holds its lock may write."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from augsearch.errors import InputError, invalid_fields, refuse_newer_format
from augsearch.files import PARTIAL_SUFFIX, write_atomically
from augsearch.paths import expanded
from augsearch.runs.journal import append_to_journal, drop_torn_line, read_journal
from augsearch.runs.records import FORMAT, RunRecord, TrialRecord

WEIGHTS = "safetensors"
PREDICTIONS = "predictions.npy"
CURVES = "curves.npz"
STATE = "state"
"""Kinds of file in `checkpoints/`. A state belongs to an unfinished trial."""


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = expanded(path)
        self.record_path = self.path / "run.json"
        self.journal_path = self.path / "trials.jsonl"
        self.policy_path = self.path / "policy.json"
        self.report_path = self.path / "report.html"
        self.weights_path = self.path / "encoder.safetensors"
        self._checkpoints = self.path / "checkpoints"

    def record(self) -> RunRecord:
        if not self.record_path.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no run.json. Check the path.")
        try:
            stored = json.loads(self.record_path.read_bytes())
            refuse_newer_format(self.record_path, stored, FORMAT)
            return RunRecord.model_validate(stored)
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{self.record_path} is damaged ({error}). Restore it, or start anew.") from None
        except ValidationError as error:
            raise invalid_fields(str(self.record_path), error) from None

    def trials(self) -> dict[str, TrialRecord]:
        return read_journal(self.journal_path)

    def checkpoint_path(self, key: str, kind: str) -> Path:
        return self._checkpoints / f"{key}.{kind}"

    def checkpoint(self, key: str, kind: str) -> bytes | None:
        path = self.checkpoint_path(key, kind)
        return path.read_bytes() if path.exists() else None

    def check_free_or_run(self) -> None:
        """Refuse a path that holds anything but a run."""
        if self.record_path.is_file() or not self.path.exists():
            return
        if not self.path.is_dir() or any(not entry.name.startswith(".") for entry in self.path.iterdir()):
            raise InputError(f"{self.path} exists and is not a run folder. Give --out a new or empty folder.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the one writer. The system frees the lock when its holder dies."""
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another command is writing to {self.path}. Wait for it, or give --out another folder."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror}. Give --out another folder."
            ) from None
        try:
            drop_torn_line(self.journal_path)
            yield
        finally:
            lock.release()

    def save_record(self, record: RunRecord) -> None:
        write_atomically(self.record_path, record.model_dump_json(indent=1) + "\n")

    def save_checkpoint(self, key: str, kind: str, content: bytes) -> None:
        self._checkpoints.mkdir(exist_ok=True)
        write_atomically(self.checkpoint_path(key, kind), content)

    def save_trial(self, record: TrialRecord, files: dict[str, bytes]) -> None:
        """The files go first: a journal line promises that they exist."""
        for kind, content in files.items():
            self.save_checkpoint(record.key, kind, content)
        append_to_journal(self.journal_path, record)
        self.checkpoint_path(record.key, STATE).unlink(missing_ok=True)

    def prune(self) -> None:
        """Remove what only an unfinished run needs."""
        half_written = (
            path for folder in (self.path, self._checkpoints) for path in folder.glob(f".*{PARTIAL_SUFFIX}")
        )
        for path in (*self._checkpoints.glob(f"*.{STATE}"), *half_written):
            path.unlink()

    def keep_finished_result(self) -> Path:
        """Copy a finished run's results aside, before an extension replaces them."""
        earlier = self.path / "earlier"
        kept = earlier / str(len(list(earlier.glob("*/run.json"))) + 1)
        kept.mkdir(parents=True, exist_ok=True)
        for path in (self.policy_path, self.report_path, self.weights_path, self.record_path):
            if path.exists():
                shutil.copy2(path, kept)
        return kept
