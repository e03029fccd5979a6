"""Which folder a command means, and what may differ when it is repeated there."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from augsearch.console import note
from augsearch.errors import InputError
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import RunRecord
from augsearch.settings.model import LENGTH_KEYS, Settings, flattened, nested
from augsearch.workflows.request import Request

_OF_PICTURES = ("explain.", "landscape.", "preview.", "report.")
_CHANGE_NO_RESULT = (
    "device",
    "inline",
    "tensorboard",
    "compile",
    "recompute",
    "trials_per_gpu",
    "checkpoint_every",
    "hang_timeout",
    "cache_limit_gb",
    *(key for key in Settings().by_key() if key.startswith(_OF_PICTURES)),
)
_CHECKED_BY_CONTENT = ("init", "baseline", "dda.encoder", "operations")
_COUNTS = (
    *(key for pair in LENGTH_KEYS for key in pair),
    *("seeds", "verdict.seeds", "verdict.steps", "dda.encoder_steps", "auto.rounds", "auto.finalist_steps"),
    *("evolve.generations", "evolve.finalists", "evolve.finalist_seeds", "evolve.finalist_steps"),
)
"""Raising one extends a run."""


def counts_of(record: RunRecord) -> dict[str, Any]:
    return {key: value for key, value in flattened(record.settings).items() if key in _COUNTS}


def default_folder(request: Request) -> Path:
    """Named without the folders that the data lies in, so that it may move."""
    source = request.source
    files = [None if path is None else Path(path).name for path in (source.labels, source.masks, source.test)]
    settings = {key: value for key, value in request.given.items() if key not in _CHANGE_NO_RESULT}
    decisive = [settings, files, source.no_labels, source.group_by, request.policies]
    return named_folder(source.data, request.command, decisive)


def named_folder(data: str | Path, command: str, decisive: object) -> Path:
    name = re.sub(r"[^\w-]+", "-", Path(data).absolute().name.partition(".")[0]).strip("-")[:40] or "data"
    digest = hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()
    return Path("runs") / f"{name}-{command}-{digest[:8]}"


def resumed_settings(folder: RunFolder, stored: RunRecord, request: Request) -> Settings:
    """The stored settings, with what this command may change in them. Any other difference is refused."""
    if stored.command != request.command:
        raise InputError(f"{folder.path} holds a run of {stored.command}. Give --out another folder.")
    resolved = flattened(stored.settings)
    before = Settings().by_key() | stored.given
    now = request.settings.by_key()
    changes = {key: now[key] for key in (*_CHANGE_NO_RESULT, *_CHECKED_BY_CONTENT)}
    differences = {}
    for key in sorted((before.keys() | now.keys()) - changes.keys()):
        old, new = resolved.get(key) or before.get(key), now.get(key)
        if new == before.get(key) or (new is not None and new == old):
            continue
        if key == "budget":
            note("The counts in run.json win over a new budget. To do more, raise a count.")
        elif key not in _COUNTS or (new is not None and old is not None and new < old):
            differences[key] = (old, new)
        elif new is not None:
            changes |= {other: None for pair in LENGTH_KEYS if key in pair for other in pair} | {key: new}
    _refuse(folder, differences)
    return Settings.model_validate(nested(resolved | changes))


def refuse_other_inputs(folder: RunFolder, stored: RunRecord, record: RunRecord) -> None:
    before, now = (
        {"images, labels or splits": each.data.fingerprint} | each.inputs for each in (stored, record)
    )
    _refuse(folder, {key: (before.get(key), now[key]) for key in now if before.get(key) != now[key]})
    # Only now are lengths that were given in epochs known in steps.
    before, now = counts_of(stored), counts_of(record)
    _refuse(folder, {key: (old, now[key]) for key, old in before.items() if (now[key] or 0) < (old or 0)})


def _refuse(folder: RunFolder, differences: Mapping[str, tuple[Any, Any]]) -> None:
    if differences:
        lines = [
            f"  {key}: {json.dumps(old)} -> {json.dumps(new)}" for key, (old, new) in differences.items()
        ]
        raise InputError(
            "\n".join([f"{folder.path} holds a run that differs from this command:", *lines])
            + "\nRepeat its command to resume it, or give --out another folder. To extend it, raise a length, a "
            "number of seeds, evolve.generations or evolve.finalists."
        )
