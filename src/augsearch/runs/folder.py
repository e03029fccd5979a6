"""A run folder: anyone may read it, and the one who holds its lock may write."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from pydantic import ValidationError

from augsearch.errors import InputError, invalid_fields, refuse_newer_format
from augsearch.files import PARTIAL_SUFFIX, write_atomically
from augsearch.paths import expanded
from augsearch.policy.schema import Policy
from augsearch.runs.anonymity import with_names
from augsearch.runs.journal import append_to_journal, drop_torn_line, read_journal
from augsearch.runs.migration import record_from_format_1, trial_from_format_1
from augsearch.runs.private import Names, Private, read_private, write_private
from augsearch.runs.records import FORMAT, RunRecord, TrialRecord

if TYPE_CHECKING:
    from numpy.typing import NDArray

PICTURES = "pictures"
"""The folder beside a report that holds the user's pixels."""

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
        self.found_path = self.path / "found.json"
        self.two_views_path = self.path / "two-views.json"
        self.private_path = self.path / "private.npz"
        self.report_path = self.path / "report.html"
        self.weights_path = self.path / "encoder.safetensors"
        self._checkpoints = self.path / "checkpoints"
        self._earlier = self.path / "earlier"

    def record(self) -> RunRecord:
        """In today's format, with stand-ins for names."""
        migrated = self._migrated()
        return self._stored() if migrated is None else migrated[0]

    def named_record(self) -> RunRecord:
        """With the names that the private file holds. Nothing that may be passed on is made from it."""
        return with_names(self.record(), self.private().names)

    def private(self) -> Private:
        migrated = self._migrated()
        return read_private(self.private_path) if migrated is None else Private(migrated[1])

    def is_format_1(self) -> bool:
        return self.record_path.is_file() and self._stored().format == 1

    def _migrated(self) -> tuple[RunRecord, Names] | None:
        return record_from_format_1(self._stored(), self._last_kept()) if self.is_format_1() else None

    def _stored(self) -> RunRecord:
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
        trials, migrated = read_journal(self.journal_path), self._migrated()
        if migrated is None:
            return trials
        return {key: trial_from_format_1(trial, migrated[1]) for key, trial in trials.items()}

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

    def save_private(
        self, names: Names | None = None, arrays: Mapping[str, "NDArray[Any]"] | None = None
    ) -> None:
        """What is not given stays as it is stored."""
        stored = self.private()
        write_private(self.private_path, Private(names or stored.names, {**stored.arrays, **(arrays or {})}))

    def hand_on(
        self, policy: Policy, weights: bytes | None, found: Policy | None = None, pair: Policy | None = None
    ) -> None:
        """The old files go first, so that a crash never leaves a policy beside another policy's weights."""
        for path in (self.policy_path, self.weights_path, self.two_views_path):
            path.unlink(missing_ok=True)
        if found is not None:
            found.save(self.found_path)
        if pair is not None:
            pair.save(self.two_views_path)
        if weights is not None:
            write_atomically(self.weights_path, weights)
        policy.save(self.policy_path)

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
        kept = self._earlier / str(max(self.record().earlier_results, self._last_kept()) + 1)
        kept.mkdir(parents=True)
        if (self.path / PICTURES).is_dir():
            shutil.copytree(self.path / PICTURES, kept / PICTURES)
        results = (
            self.policy_path,
            self.found_path,
            self.two_views_path,
            self.report_path,
            self.weights_path,
        )
        for path in (*results, self.private_path, self.record_path):
            if path.exists():
                shutil.copy2(path, kept)
        return kept

    def _last_kept(self) -> int:
        return max((int(path.name) for path in self._earlier.glob("*") if path.name.isdecimal()), default=0)
