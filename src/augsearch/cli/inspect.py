"""`augsearch inspect`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import augsearch
from augsearch.cli.options import USUAL, Data, command, option
from augsearch.cli.printing import print_json, print_lines, table
from augsearch.console import warn

_MOST_CLASSES = 40
_MOST_SKIPPED = 20
_EXAMPLES = 2
_OUT = "A new file to write: .json for this overview, or .csv for each image's group and split."
_TASKS = {
    "none": "none",
    "multiclass": "one class for each image",
    "multilabel": "any number of classes for each image",
    "segmentation": "masks, with one class for each pixel",
}


@command(*USUAL, out=option(Path, "PATH", _OUT))
def inspect(data: Data, *, as_json: bool, **given: Any) -> None:
    """Show how your data is read and split, and warn of problems such as leaks."""
    result = augsearch.inspect(data, **given)
    if as_json:
        print_json(result)
    else:
        details = [*_operations(result), *_passed_over(result), *_skipped(result)]
        print_lines([*_overview(result), "", *_counts(result), *details])
    for warning in result["warnings"]:
        warn(warning)


def _overview(result: dict[str, Any]) -> list[str]:
    native, cached, view = (
        "x".join(map(str, result[key])) for key in ("native_size", "cached_size", "view_size")
    )
    low, high = result["scale"]
    leakage, groups = result["leakage"], f"{result['groups']:,}, from {result['grouped_by']}"
    return table(
        [
            ["Data", result["name"]],
            ["Files", ", ".join(f"{count:,} {role}" for role, count in result["files"].items() if count)],
            ["Images", f"{result['images']:,}"],
            ["Size", f"typically {native} px; cached at {cached}, to train at {view}"],
            ["Channels", f"{result['channels']}{', grey' if result['grey'] else ''}, as {result['dtype']}"],
            ["Scale", f"stored values from {low:g} to {high:g} are read as 0 to 1"],
            ["Mean", " ".join(f"{mean:.3f}" for mean in result["mean"])],
            ["Labels", _TASKS[result["task"]]],
            ["Groups", groups if result["groups"] else "none found, so each image is split on its own"],
            ["Copies", f"{result['duplicates']:,} images are copies of others"],
            ["In two splits", f"{len(leakage['groups']):,} groups and {leakage['images']:,} copied images"],
            ["Leaks removed", f"{leakage['removed']:,} images were left out, to keep the splits apart"],
        ]
    )


def _counts(result: dict[str, Any]) -> list[str]:
    splits = result["splits"].values()
    rows = [["images", result["images"], *(split["images"] for split in splits)]]
    if result["groups"]:
        rows.append(["groups", result["groups"], *(len(split["groups"]) for split in splits)])
    if result["class_counts"]:
        labelled = [split["labelled"] for split in splits]
        rows.append(["labelled", sum(labelled), *labelled])
    classes = list(result["class_counts"].items())
    for name, count in classes[:_MOST_CLASSES]:
        rows.append([f"  {name}", count, *(split["class_counts"].get(name, 0) for split in splits)])
    cells = [[name, *(f"{count:,}" for count in counts)] for name, *counts in rows]
    return [*table([["", "all", *result["splits"]], *cells]), *_more(len(classes) - _MOST_CLASSES)]


def _operations(result: dict[str, Any]) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in (result["dropped_operations"] | result["untested_operations"]).items():
        by_reason.setdefault(reason, []).append(name)
    if by_reason:
        yield "\nA search leaves out these operations"
        yield from (f"  {', '.join(names)}: {reason}" for reason, names in by_reason.items())


def _passed_over(result: dict[str, Any]) -> Iterator[str]:
    if kinds := result["passed_over"]:
        yield f"\nFiles that are not used ({sum(kind['files'] for kind in kinds):,})"
        for kind in kinds[:_MOST_SKIPPED]:
            more = f" and {kind['files'] - _EXAMPLES:,} more" if kind["files"] > _EXAMPLES else ""
            yield f"  {', '.join(kind['paths'][:_EXAMPLES])}{more}: {kind['reason']}"
        yield from _more(len(kinds) - _MOST_SKIPPED)


def _skipped(result: dict[str, Any]) -> Iterator[str]:
    if skipped := result["skipped"]:
        yield f"\nFiles that had to be skipped ({len(skipped):,})"
        yield from (f"  {each['path']}: {each['reason']}" for each in skipped[:_MOST_SKIPPED])
        yield from _more(len(skipped) - _MOST_SKIPPED)


def _more(count: int) -> list[str]:
    return [f"  and {count:,} more: --json lists them all"] if count > 0 else []
