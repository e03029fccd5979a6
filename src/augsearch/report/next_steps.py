"""The commands that follow from a run's answer, ready to paste."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from augsearch.console import command_line
from augsearch.methods.catalogue import CLOSED_FORM, SUPERVISED
from augsearch.report.advice import Advice, is_starting_row, unbeaten_weights
from augsearch.report.pipelines import is_pipeline
from augsearch.report.row_names import row_in_words, starting_weights
from augsearch.runs.records import FOUND, FROZEN, UNTRAINED, RunRecord

_OTHER_ENCODER = ("init=", "encoder=")
_TO_LABEL = "to_label.csv"


class NextStep(NamedTuple):
    purpose: str
    command: str


@dataclass(frozen=True)
class Invocation:
    """How a next command names the run and its data. A report, which may be passed on, keeps the defaults."""

    run: str = "RUN"
    data: str = "DATA"
    reading: Mapping[str, Any] = field(default_factory=dict)
    """The options that read the data."""
    training: Mapping[str, Any] = field(default_factory=dict)
    """Those, and the settings that a training needs to be like this run's."""


def next_steps(record: RunRecord, advised: Advice, how: Invocation) -> list[NextStep]:
    """The first is the one to take."""
    result, row = record.finished, advised.row
    if record.command == "pretrain":
        command = command_line("evaluate", how.data, encoder=how.run, **{**how.training, "no_labels": False})
        steps = [NextStep("Score the encoder on labelled test images", command)]
    elif advised.basis == "untested":
        steps = [*(_use(record, row, how) if row else []), *_label(record, how)]
    elif row is None:
        policies = [each.policy for each in result.rows if each.policy not in result.references]
        command = command_line("compare", how.data, policy=policies, seeds=3, **_training(record, how))
        steps = [NextStep("Compare them on three seeds", command)]
    elif row in result.references.keys() - result.policies.keys():
        steps = _from_weights(record, row, how)
        if record.command == "search" and result.method != CLOSED_FORM:
            steps.append(
                NextStep("Without those weights, export this run's policy", _export(record, how.run))
            )
    else:
        steps, rival = _use(record, row, how), unbeaten_weights(result)
        if rival is not None and not is_starting_row(record, rival.policy):
            steps += _from_weights(record, rival.policy, how)
    return steps


def _use(record: RunRecord, row: str, how: Invocation) -> list[NextStep]:
    result, is_search = record.finished, record.command == "search"
    if is_search and row == result.recommended and result.method == CLOSED_FORM:
        return [_features(how.run, how)]
    if row == UNTRAINED:
        return [_as_it_is(record, how)]
    policy = how.run if is_search and row == result.recommended else row
    pretrain = command_line(
        "pretrain", how.data, policy=row if is_pipeline(result, row) else policy, **_training(record, how)
    )
    if result.method == CLOSED_FORM:
        return [NextStep(f"Adapt the encoder with {row_in_words(row)}", pretrain)]
    if is_pipeline(result, row):
        preview = command_line("preview", how.data, policy=row, **how.reading)
        return [NextStep("Your code needs no change. To see what it does to your images", preview)]
    whose = "the policy" if row == FOUND else row_in_words(row)
    export = NextStep(f"Export {whose} as code for your own training", _export(record, policy))
    if result.method == SUPERVISED or record.data.source.data == "demo":
        return [export]
    return [export, NextStep("Or pretrain an encoder with it now", pretrain)]


def _export(record: RunRecord, policy: str) -> str:
    result, modules = record.finished, ",".join(record.settings.get("operation_modules") or ())
    # A run's folder knows its method, and a preset or a file does not.
    is_named = policy in result.policies and result.method != "simclr"
    return command_line(
        "export",
        policy,
        to="torchvision",
        method=result.method if is_named else None,
        set=f"operation_modules={modules}" if modules else None,
        out="augmentation.py",
    )


def _features(encoder: str, how: Invocation) -> NextStep:
    command = command_line("features", how.data, encoder=encoder, out="features.npz", **how.reading)
    return NextStep("Write that encoder's features of all your images to a file", command)


def _as_it_is(record: RunRecord, how: Invocation) -> NextStep:
    encoder = starting_weights(record) or UNTRAINED
    if record.data.task == "segmentation":
        command = command_line("evaluate", how.data, encoder=encoder, protocol="segment", **how.reading)
        return NextStep("Train a segmenter from those weights, and score it", command)
    if record.finished.method == CLOSED_FORM:
        # Its score came from several layers, which plain weights do not give.
        command = command_line("pretrain", how.data, policy="none", **_training(record, how))
        return NextStep("Save the encoder as it was scored, with the features of several layers", command)
    return _features(encoder, how)


def _from_weights(record: RunRecord, row: str, how: Invocation) -> list[NextStep]:
    name, method = row.removeprefix(FROZEN), record.finished.method
    is_start = is_starting_row(record, row)
    if is_start and (method == CLOSED_FORM or record.data.task == "segmentation"):
        return [_as_it_is(record, how)]
    kept = [each for each in how.training.get("set", ()) if not each.startswith(_OTHER_ENCODER)]
    options = {
        **how.training,
        "method": CLOSED_FORM if is_start else SUPERVISED if method == SUPERVISED else None,
        "set": [*kept, f"init={starting_weights(record) if is_start else name}"],
    }
    purpose = f"fine-tune {name}" if options["method"] == SUPERVISED else f"adapt {name} to your images"
    return [NextStep(f"Search for the best way to {purpose}", command_line("search", how.data, **options))]


def _label(record: RunRecord, how: Invocation) -> list[NextStep]:
    """Whoever gave --no-labels has labels already. With class names, only the test images lacked them."""
    has_labels, table = (
        record.data.source.no_labels or bool(record.data.class_names),
        how.reading.get("labels"),
    )
    options = _training(record, how) | {"labels": table if has_labels else _TO_LABEL, "no_labels": False}
    if record.command == "compare":
        options["policy"] = [row.policy for row in record.finished.rows]
    if record.data.class_names:
        options["test"] = "LABELLED_TEST_IMAGES"
    purpose = f"With labelled {'test ' if record.data.class_names else ''}images, {record.command} again"
    again = NextStep(purpose, command_line(record.command, how.data, **options))
    if has_labels:
        return [again]
    groups = how.reading.get("group_by")
    select = command_line("select", how.data, labels=table, group_by=groups, count=200, out=_TO_LABEL)
    return [NextStep("Choose 200 images to label, and fill in the table", select), again]


def _training(record: RunRecord, how: Invocation) -> dict[str, Any]:
    method = record.finished.method
    is_default = method == "simclr" and not how.training.get("recipe") and not starting_weights(record)
    return {**how.training, "method": None if is_default else method}
