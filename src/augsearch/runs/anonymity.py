"""Stand-ins for the names of data, groups and folders, since any of them may be a person's.

What is hidden follows from where a name came from, never from how it looks. A run folder's name is hidden
too, because by default it is made from the data's.
"""

import itertools
import re
from collections.abc import Iterable, Mapping
from pathlib import PureWindowsPath
from typing import Any

from augsearch.paths import expanded
from augsearch.policy.pipeline_files import python_file_and_name
from augsearch.policy.presets import preset_names
from augsearch.runs.private import Names
from augsearch.runs.records import FOUND, UNTRAINED, Result, RunRecord, SourceRecord
from augsearch.settings.model import flattened, has_role, nested
from augsearch.settings.roles import Role

UNNAMED_DATA = "the data"
POLICY_OBJECT, PIPELINE_OBJECT = "policy", "pipeline"
"""The names of a policy and of a callable that were given as objects."""

_GIVEN_POLICY, _GIVEN_WEIGHTS = "given policy", "given weights"
_WEIGHTS_SUFFIXES = (".safetensors", ".pt", ".pth", ".ckpt", ".bin")
_TIMM_TAG = re.compile(r"(hf[-_]hub:)?(timm/)?[\w-]+\.[\w.-]+")
_HUB_ID = re.compile(r"(hf[-_]hub:)?\w[\w.-]*/\w[\w.-]*(@[\w.-]+)?")


def hide_inputs(record: RunRecord) -> tuple[RunRecord, Names]:
    """The record without the names in its data and its settings, and those names."""
    data, settings = record.data, flattened(record.settings)
    groups = _numbered(settings.get("test_groups", ()), data.group_noun)
    hidden = {
        key: value
        for key, value in settings.items()
        if value and (key == "test_groups" or has_role(key, Role.PATH))
    }

    def shown(key: str, value: Any) -> Any:
        if key == "test_groups":
            return [groups[name] for name in value]
        if key == "operation_modules":
            return [PureWindowsPath(module).name for module in value]
        if key == "baseline":
            return policy_stand_in(value)
        return weights_stand_in(value, settings["encoder"], takes_ids=record.format > 1)

    stand_ins = {key: shown(key, value) for key, value in hidden.items()}
    # A source's paths are absolute, so a bare word is the name of a published set.
    is_published = re.fullmatch(r"[\w-]+", data.source.data) is not None
    source = SourceRecord(data=data.source.data if is_published else "", no_labels=data.source.no_labels)
    changes = {
        "data": data.model_copy(update={"name": source.data or UNNAMED_DATA, "source": source}),
        "settings": nested(settings | stand_ins),
        "given": {key: stand_ins.get(key, value) for key, value in record.given.items()},
    }
    names = Names(
        data=data.name,
        source=data.source,
        settings={key: value if key == "test_groups" else _absolute(value) for key, value in hidden.items()},
        groups=_inverse(groups),
    )
    return record.model_copy(update=changes), names


def hide_groups(result: Result, noun: str, names: Names) -> tuple[Result, Names]:
    """The result with its groups numbered, and `names` with theirs."""
    verdict = result.verdict
    gains = () if verdict is None else verdict.gains
    groups = _numbered([*names.groups.values(), *(name for each in gains for name in each.by_group)], noun)
    return renamed(result, {}, groups), names.model_copy(update={"groups": _inverse(groups)})


def with_names(record: RunRecord, names: Names) -> RunRecord:
    """For the terminal and for Python, and never for a file that may be passed on."""
    data = {"name": names.data or record.data.name, "source": names.source or record.data.source}
    return record.model_copy(
        update={
            "data": record.data.model_copy(update=data),
            "settings": nested(flattened(record.settings) | names.settings),
            "result": record.result and renamed(record.result, names.policies, names.groups),
        }
    )


def policy_stand_in(name: str) -> str:
    """A preset's name, or a policy's or pipeline's file without its folders. All else is taken for a run folder."""
    plain = re.sub(r" \([0-9]+\)$", "", name)
    if plain in (*preset_names(), FOUND, UNTRAINED, POLICY_OBJECT, PIPELINE_OBJECT):
        return name
    if (in_python := python_file_and_name(plain)) and in_python[1]:
        return f"{PureWindowsPath(in_python[0]).name}:{in_python[1]}"
    return (
        PureWindowsPath(plain).name if plain.lower().endswith((".json", ".yaml", ".yml")) else _GIVEN_POLICY
    )


def policy_stand_ins(names: Iterable[str]) -> dict[str, str]:
    """A different one for each name."""
    stand_ins: dict[str, str] = {}
    for name in names:
        stand_ins[name] = unused_name(policy_stand_in(name), stand_ins.values())
    return stand_ins


def unused_name(name: str, taken: Iterable[str]) -> str:
    used = set(taken)
    numbered = (f"{name} ({number})" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in used)


def renamed(result: Result, policies: Mapping[str, str], groups: Mapping[str, str]) -> Result:
    """A name that neither table holds stays."""

    def policy(name: str) -> str:
        return policies.get(name, name)

    def by_group(gains: Mapping[str, float | None]) -> dict[str, float | None]:
        return {groups.get(name, name): gain for name, gain in gains.items()}

    verdict = result.verdict
    if verdict is not None:
        baselines = tuple(
            each.model_copy(update={"name": policy(each.name), "by_group": by_group(each.by_group)})
            for each in verdict.baselines
        )
        names = {"against": policy(verdict.against), "recommended": policy(verdict.recommended)}
        verdict = verdict.model_copy(
            update=names | {"by_group": by_group(verdict.by_group), "baselines": baselines}
        )
    return result.model_copy(
        update={
            "rows": tuple(row.model_copy(update={"policy": policy(row.policy)}) for row in result.rows),
            "policies": {policy(name): each for name, each in result.policies.items()},
            "verdict": verdict,
        }
    )


def _numbered(groups: Iterable[str], noun: str) -> dict[str, str]:
    return {name: f"{noun.removesuffix('s')} {place}" for place, name in enumerate(dict.fromkeys(groups), 1)}


def weights_stand_in(name: str, encoder: str | None, *, takes_ids: bool = True) -> str:
    """Published weights keep their name, and so does a weights file, without its folders.

    Format 1 took no Hugging Face ids, so what looks like one there is a folder that has moved.
    """
    if name.lower().endswith(_WEIGHTS_SUFFIXES):
        return PureWindowsPath(name).name
    is_name = name == encoder or _TIMM_TAG.fullmatch(name) or (takes_ids and _HUB_ID.fullmatch(name))
    is_published = is_name and not expanded(name).exists()
    return name if is_published else _GIVEN_WEIGHTS


def _absolute(paths: str | list[str]) -> object:
    if not isinstance(paths, str):
        return [_absolute(path) for path in paths]
    return str(expanded(paths).absolute()) if expanded(paths).exists() else paths


def _inverse(table: Mapping[str, str]) -> dict[str, str]:
    return {value: key for key, value in table.items()}
