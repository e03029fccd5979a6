"""Reports and tables get passed on, so they name neither the user's folders nor the user's patients."""

import re
from pathlib import PureWindowsPath
from typing import Any

from augsearch.runs.records import Result, RunRecord

_PEOPLE = ("patients", "subjects")
_PATH_SETTINGS = ("init", "baseline")


def shareable(record: RunRecord) -> RunRecord:
    source = record.data.source
    warnings = record.data.warnings
    for path in sorted((value for value in source.values() if isinstance(value, str)), key=len, reverse=True):
        warnings = tuple(warning.replace(path, without_folders(path)) for warning in warnings)
    noun = record.data.group_noun
    if noun in _PEOPLE:
        # Warnings give their examples, which are files and groups, in brackets.
        warnings = tuple(re.sub(r" \(.*\)", "", warning) for warning in warnings)
    data = {"name": without_folders(record.data.name), "warnings": warnings, "source": {}}
    return record.model_copy(
        update={
            "data": record.data.model_copy(update=data),
            "settings": _without_paths(record.settings),
            "given": _without_paths(record.given),
            "result": record.result and _renamed(record.result, noun),
        }
    )


def without_folders(name: str) -> str:
    """The last part of an absolute path, from any system. Any other text stays as it is."""
    path = PureWindowsPath(name)
    return path.name if path.root else name


def _without_paths(settings: dict[str, Any]) -> dict[str, Any]:
    return settings | {key: without_folders(settings[key]) for key in _PATH_SETTINGS if settings.get(key)}


def _renamed(result: Result, group_noun: str) -> Result:
    names = {row.policy: row.policy for row in result.rows if without_folders(row.policy) == row.policy}
    for position, row in enumerate(result.rows, start=1):
        if row.policy not in names:
            short = without_folders(row.policy)
            names[row.policy] = f"{short} ({position})" if short in names.values() else short

    def numbered(by_group: dict[str, float | None]) -> dict[str, float | None]:
        if group_noun not in _PEOPLE:
            return by_group
        return {f"{group_noun[:-1]} {number}": gain for number, gain in enumerate(by_group.values(), start=1)}

    verdict = result.verdict
    if verdict is not None:
        baselines = tuple(
            each.model_copy(update={"name": names[each.name], "by_group": numbered(each.by_group)})
            for each in verdict.baselines
        )
        changes = {"against": names[verdict.against], "by_group": numbered(verdict.by_group)}
        verdict = verdict.model_copy(update=changes | {"baselines": baselines})
    return result.model_copy(
        update={
            "rows": tuple(row.model_copy(update={"policy": names[row.policy]}) for row in result.rows),
            "policies": {names[name]: policy for name, policy in result.policies.items()},
            "verdict": verdict,
        }
    )
