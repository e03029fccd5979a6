"""Reports and tables get passed on, so they name neither the user's folders nor the user's patients."""

import re
from collections.abc import Collection, Iterable
from pathlib import PureWindowsPath
from typing import Any

from augsearch.runs.records import Result, RunRecord, SourceRecord, Standing
from augsearch.settings.roles import PATHS

_NUMBERED_VIDEO = re.compile(
    r"(?:(?:video|vid|v|clip|movie)[-_ ]?)?[0-9]{1,3}(?:\.[a-z][a-z0-9]+)?", re.IGNORECASE
)


def shareable(record: RunRecord) -> RunRecord:
    source, noun = record.data.source, record.data.group_noun
    paths = [path for path in (source.data, source.labels, source.masks, source.test) if path]
    warnings = tuple(without_paths(warning, paths) for warning in record.data.warnings)
    if record.data.groups:
        # Warnings give their examples, which are files and groups, in brackets.
        warnings = tuple(re.sub(r" \(.*\)", "", warning) for warning in warnings)
    data = {"name": without_folders(record.data.name), "warnings": warnings, "source": SourceRecord()}
    return record.model_copy(
        update={
            "data": record.data.model_copy(update=data),
            "settings": _plain_settings(record.settings, noun),
            "given": _plain_settings(record.given, noun),
            "result": record.result and _renamed(record.result, noun),
        }
    )


def _shown_groups(names: Collection[str], noun: str) -> list[str]:
    """Any name may be a patient's ID, whatever its column is called, so only a video's short number is kept."""
    if noun == "videos" and all(map(_NUMBERED_VIDEO.fullmatch, names)):
        return list(names)
    return [f"{noun.removesuffix('s')} {number}" for number in range(1, len(names) + 1)]


def without_folders(name: str) -> str:
    """The last part of an absolute path, from any system. Any other text stays as it is."""
    path = PureWindowsPath(name)
    return path.name if path.root else name


def without_paths(text: str, paths: Iterable[str]) -> str:
    """`text`, with each of `paths` cut to its last part."""
    for path in sorted(paths, key=len, reverse=True):
        text = text.replace(path, without_folders(path))
    return text


def _plain_settings(settings: dict[str, Any], group_noun: str, prefix: str = "") -> dict[str, Any]:
    """The keys may be dotted or nested."""

    def cut(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return _plain_settings(value, group_noun, f"{key}.")
        if key == "test_groups":
            return _shown_groups(value, group_noun)
        if key not in PATHS or not value:
            return value
        return without_folders(value) if isinstance(value, str) else [without_folders(each) for each in value]

    return {key: cut(prefix + key, value) for key, value in settings.items()}


def _renamed(result: Result, group_noun: str) -> Result:
    names = {row.policy: row.policy for row in result.rows if without_folders(row.policy) == row.policy}
    for position, row in enumerate(result.rows, start=1):
        if row.policy not in names:
            short = without_folders(row.policy)
            names[row.policy] = f"{short} ({position})" if short in names.values() else short

    def numbered(by_group: dict[str, float | None]) -> dict[str, float | None]:
        return dict(zip(_shown_groups(by_group, group_noun), by_group.values(), strict=True))

    def plain(standing: Standing) -> Standing:
        """A candidate may be named after the user's baseline."""
        name = standing.name
        for path in sorted(names, key=len, reverse=True):
            name = name.replace(path, names[path])
        return standing.model_copy(update={"name": name})

    rungs = (
        rung.model_copy(update={"standings": tuple(map(plain, rung.standings))}) for rung in result.rungs
    )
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
            "rungs": tuple(rungs),
            "notes": tuple(without_paths(note, names) for note in result.notes),
        }
    )
