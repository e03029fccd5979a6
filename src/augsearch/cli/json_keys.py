"""What `--json` shows of a run's records."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from augsearch.runs.records import Row, Verdict

_SCORES = ("policy", "status", "scores", "mean", "interval")


def scores_of(row: "Row") -> dict[str, Any]:
    return _picked(row, *_SCORES)


def scores_and_gain_of(row: "Row") -> dict[str, Any]:
    return _picked(row, *_SCORES, "gain", "gain_interval")


def verdict_keys(verdict: "Verdict") -> dict[str, Any]:
    return _picked(
        verdict,
        "outcome",
        "metric",
        "against",
        "gain",
        "interval",
        "seeds",
        "covers",
        "by_group",
        "recommended",
    ) | {
        "baselines": [_picked(each, "name", "gain", "interval", "by_group") for each in verdict.baselines],
        "trained": _picked(verdict.trained, "encoder", "size", "steps"),
    }


def _picked(record: object, *names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}
