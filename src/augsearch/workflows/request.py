"""What a command was asked to do, and how run.json records it."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from augsearch.data.dataset import Dataset
from augsearch.data.source import Source
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.planning import OwnEncoder
from augsearch.policy.operations import own_operations
from augsearch.runs.records import DataRecord, RunRecord
from augsearch.settings.model import Settings
from augsearch.trials.bench import Bench
from augsearch.workflows.session import Session

_LIBRARIES = ("augsearch", "torch", "timm", "lightly", "numba", "numpy")


@dataclass(frozen=True)
class Request:
    command: Literal["search", "compare", "pretrain"]
    source: Source
    settings: Settings
    out: str | Path | None
    workers: int | None
    encoder: OwnEncoder | None
    policies: list[str] = field(default_factory=list)
    """Digests of the policies that the command names."""
    cluster: str | None = None

    @property
    def given(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        defaults = Settings().by_key()
        return {key: value for key, value in self.settings.by_key().items() if value != defaults.get(key)}


def new_record(request: Request, session: Session, bench: Bench) -> RunRecord:
    dataset = session.dataset
    splits = session.splits
    source = {
        name: str(Path(value).absolute()) if name != "group_by" and _is_path(value) else value
        for name, value in asdict(request.source).items()
        if name != "keeps_unlabelled_test"
    }
    data = DataRecord(
        name=dataset.name,
        source=source,
        fingerprint=session.fingerprint,
        task=dataset.task,
        channels=dataset.channels,
        scale=dataset.scale,
        class_names=dataset.class_names,
        images={name: len(samples) for name, samples in splits.items()},
        groups={name: len(set(s.groups.tolist())) for name, s in splits.items() if s.groups is not None},
        group_noun=_group_noun(request.source.group_by, dataset),
        warnings=dataset.warnings,
    )
    return RunRecord(
        command=request.command,
        given=request.given,
        inputs={
            "policies": [digest[:12] for digest in request.policies],
            "starting encoder": _digest(bench.encoder),
            "dda.encoder": bench.given_encoder and _digest(bench.given_encoder),
            "own operations": own_operations(),
        },
        settings=bench.settings.model_dump(mode="json"),
        data=data,
        versions={library: version(library) for library in _LIBRARIES},
    )


def _digest(encoder: EncoderPlan) -> str:
    return hashlib.sha256(json.dumps(encoder.identity, sort_keys=True).encode()).hexdigest()[:12]


def _is_path(value: object) -> bool:
    return isinstance(value, str | Path) and Path(value).exists()


def _group_noun(group_by: str | None, dataset: Dataset) -> str:
    named = (group_by or ("" if dataset.test.times is None else "video")).lower()
    return next((f"{noun}s" for noun in ("video", "patient", "slide", "subject") if noun in named), "groups")
