"""What a command was asked to do, and how run.json records it."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from augsearch.data.findings import about_classes
from augsearch.data.source import Source
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.planning import OwnEncoder, weights_path
from augsearch.experiment.session import Session
from augsearch.paths import PathLike, expanded
from augsearch.policy.operations import own_operations
from augsearch.runs.anonymity import hide_inputs
from augsearch.runs.private import Names
from augsearch.runs.records import DataRecord, Inputs, RunRecord, SourceRecord, SpaceRecord
from augsearch.settings.model import Settings
from augsearch.trials.context import SearchContext

_LIBRARIES = ("augsearch", "torch", "timm", "lightly", "numba", "numpy")
_DIGEST_LENGTH = 12


@dataclass(frozen=True)
class Request:
    command: Literal["search", "compare", "pretrain"]
    source: Source
    settings: Settings
    out: PathLike | None
    workers: int | None
    encoder: OwnEncoder | None
    policies: list[str] = field(default_factory=list)
    """Digests of the policies that the command names."""
    cluster: str | None = None
    operations: Collection[str] = ()
    """The names of those that its policies use."""
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    """What the run's files call each policy, by the name that it was given as."""


def new_record(request: Request, session: Session, context: SearchContext) -> tuple[RunRecord, Names]:
    """What run.json holds, and what it must not."""
    settings, space = context.plan.as_settings(context.settings), context.space
    searched = space.names if request.command == "search" else ()
    weights: dict[str, Any] = {
        key.replace(".", "_"): encoder_digest(each) for key, each in context.other_encoders.items()
    }
    inputs = Inputs(
        **weights,
        policies=tuple(digest[:_DIGEST_LENGTH] for digest in request.policies),
        encoder=encoder_digest(context.encoder),
        verdict_init=_content_of(settings.verdict.init) if request.command == "search" else None,
        operations=own_operations({*request.operations, *searched} - space.dropped.keys()),
    )
    ranges = {each.name: (each.low, each.high) if each.has_magnitude else None for each in space.operations}
    whole = RunRecord(
        command=request.command,
        given=request.settings.given(),
        inputs=inputs,
        settings=settings.model_dump(mode="json"),
        hyperparameters={method: context.hyperparameters(method).model_dump() for method in context.spaces},
        space=SpaceRecord(operations=ranges, dropped=space.dropped, untested=space.untested),
        data=_data_record(request, session),
        versions={library: version(library) for library in _LIBRARIES},
    )
    record, names = hide_inputs(whole)
    policies = {shown: name for name, shown in request.stand_ins.items()}
    return record, names.model_copy(update={"policies": policies})


def encoder_digest(encoder: EncoderPlan) -> str:
    return hashlib.sha256(json.dumps(encoder.identity, sort_keys=True).encode()).hexdigest()[:_DIGEST_LENGTH]


def _content_of(init: str | None) -> str | None:
    """A timm tag stands for itself."""
    if init is None or (path := weights_path(init)) is None:
        return init
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]


def _data_record(request: Request, session: Session) -> DataRecord:
    source, dataset, splits = request.source, session.dataset, session.splits
    # Folders that pass for classes may be patients', and pretraining uses no label.
    hides_classes = request.command == "pretrain" and source.labels is None
    hidden = set(about_classes(dataset)) if hides_classes else set()
    return DataRecord(
        name=dataset.name,
        source=SourceRecord(
            data=_absolute(source.data),
            labels=source.labels and _absolute(source.labels),
            no_labels=source.no_labels,
            masks=source.masks and _absolute(source.masks),
            group_by=source.group_by,
            test=None if source.test is None else _absolute(source.test),
        ),
        fingerprint=session.fingerprint,
        task=dataset.task,
        channels=dataset.channels,
        scale=dataset.scale,
        stored_values=dataset.stored_values,
        native_size=dataset.native_size,
        class_names=() if hides_classes else dataset.class_names,
        images={name: len(samples) for name, samples in splits.items()},
        groups={name: len(dataset.groups_in(each)) for name, each in splits.items() if dataset.group_names},
        group_noun=dataset.group_noun,
        warnings=tuple(warning for warning in dataset.warnings if warning not in hidden),
    )


def _absolute(path_or_name: str | Path) -> str:
    path = expanded(path_or_name)
    return str(path.absolute() if path.exists() else path_or_name)
