"""Which folder a command means, and what may differ when it is repeated there."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from augsearch.console import note
from augsearch.errors import InputError
from augsearch.experiment.budget import Workload, rehearse
from augsearch.experiment.naming import default_path
from augsearch.experiment.request import Request
from augsearch.report.sentences import headline
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import RunRecord
from augsearch.runs.stored import stored_settings
from augsearch.settings.model import Settings, has_role, other_unit, settings_from
from augsearch.settings.roles import Role
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import TrialResult

_INPUTS_IN_WORDS = {"encoder": "starting encoder", "operations": "own operations"}


def counts_of(record: RunRecord) -> dict[str, Any]:
    counts = stored_settings(record).with_role(Role.COUNT)
    return counts | {"verdict.steps": counts["verdict.steps"] or counts["steps"]}


def has_same_counts(stored: RunRecord, record: RunRecord) -> bool:
    """A count that the stored run lacks is one that its version did not have."""
    now = counts_of(record)
    return all(count is None or count == now[key] for key, count in counts_of(stored).items())


def in_its_own_space(stored: RunRecord, context: SearchContext) -> SearchContext:
    """A search goes on among the operations that it began with, even if this version has more."""
    known = [name for name in context.space.names if name in stored.space.operations]
    if not known:
        return context
    return replace(context, spaces={method: space.only(known) for method, space in context.spaces.items()})


def needs_nothing_more(
    folder: RunFolder, stored: RunRecord, workload: Workload, context: SearchContext
) -> bool:
    """Whether a finished run would end on the same trials, as when a count is raised that it does not use.

    It must then stay as it is, since an extension spends a look at the test split.
    """
    known = {
        key: TrialResult(record, partial(folder.checkpoint, key)) for key, record in folder.trials().items()
    }
    rehearsal = rehearse(workload, context, finished=lambda trial: known.get(trial.key))
    judged = {key for row in stored.finished.rows for key in row.trials}
    return judged <= {each.key for each in rehearsal.rounds[-1]} and all(
        each.key in known for each in rehearsal.trials
    )


def default_folder(request: Request) -> Path:
    source = request.source
    files = [None if path is None else Path(path).name for path in (source.labels, source.masks, source.test)]
    given = {
        key: value for key, value in request.settings.given().items() if not has_role(key, Role.NO_RESULT)
    }
    decisive = [given, files, source.no_labels, source.group_by, request.policies]
    return default_path(request.command, decisive, source.data)


def resumed_settings(folder: RunFolder, stored: RunRecord, request: Request) -> Settings:
    """The stored settings, with what this command may change in them. Any other difference is refused.

    A setting that neither command gave keeps the run's value, whatever its default is now.
    """
    if stored.command != request.command:
        raise InputError(f"{folder.path} holds a run of {stored.command}. Give --out another folder.")
    resolved, now = stored_settings(stored).by_key(), request.settings.by_key()
    given = request.settings.given()
    # run.json has only stand-ins for paths and groups. What they lead to is checked, by digests.
    changes = request.settings.with_role(Role.HARDWARE | Role.PATH) | {"test_groups": now["test_groups"]}
    changes |= {key: value for key, value in given.items() if has_role(key, Role.NO_RESULT)}
    differences = {}
    for key in sorted((stored.given.keys() | given.keys()) - changes.keys()):
        if has_role(key, Role.NO_RESULT):
            continue
        old = stored.given.get(key) if resolved.get(key) is None else resolved[key]
        new = now.get(key)
        if new == stored.given.get(key) or new == old:
            continue
        if key == "budget":
            note(
                "A resumed run keeps its planned length, whatever the new budget. To do more, raise a "
                "setting such as steps."
            )
        elif not has_role(key, Role.COUNT) or (new is not None and old is not None and new < old):
            differences[key] = (old, new)
        elif new is not None:
            changes |= {other_unit(key) or key: None} | {key: new}
    _refuse(folder, differences)
    return settings_from(resolved | changes)


def refuse_other_inputs(folder: RunFolder, stored: RunRecord, record: RunRecord, request: Request) -> None:
    before, now = (
        {"images, labels or splits": each.data.fingerprint}
        | {_INPUTS_IN_WORDS.get(key, key.replace("_", ".", 1)): value for key, value in each.inputs}
        for each in (stored, record)
    )
    differences = {
        key: (before.get(key), now.get(key)) for key in now | before if before.get(key) != now.get(key)
    }
    if folder.is_format_1():
        # An encoder that starts from no weights is fixed by its name, which is among the settings.
        if request.encoder is None and not (stored.settings.get("init") or request.settings.init):
            differences.pop(_INPUTS_IN_WORDS["encoder"], None)
        if differences or stored.result is None or not has_same_counts(stored, record):
            raise _not_continued(folder, stored)
    _refuse(folder, differences)
    # Only now are lengths that were given in epochs known in steps.
    before, now = counts_of(stored), counts_of(record)
    _refuse(folder, {key: (old, now[key]) for key, old in before.items() if (now[key] or 0) < (old or 0)})


def _not_continued(folder: RunFolder, stored: RunRecord) -> InputError:
    lines = [
        f"{folder.path} was made by an earlier version of augsearch, which did not guard its splits against leaks. "
        "It is left as it is: it cannot be resumed, extended or changed."
    ]
    if stored.result is not None:
        lines += [f"Its verdict was: {headline(stored)}"] if stored.result.verdict else []
        lines.append(f"To see its result, open {folder.report_path}, or call augsearch.Run with the folder.")
    return InputError("\n".join([*lines, "For a result from this version, give --out another folder."]))


def _refuse(folder: RunFolder, differences: Mapping[str, tuple[Any, Any]]) -> None:
    if differences:
        lines = [
            f"  {key}: {json.dumps(old)} -> {json.dumps(new)}" for key, (old, new) in differences.items()
        ]
        raise InputError(
            "\n".join([f"{folder.path} holds a run that differs from this command:", *lines])
            + "\nRepeat its command to resume it, or give --out another folder. To extend it, raise a length, or a "
            "number of seeds, rounds, generations or finalists."
        )
