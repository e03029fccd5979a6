"""`augsearch compare`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import augsearch
from augsearch.cli.options import POLICIES, USUAL, Data, command, option
from augsearch.cli.printing import picked, print_json, print_lines, rows_of, table
from augsearch.methods.catalogue import SUPERVISED

if TYPE_CHECKING:
    from augsearch.runs.records import Result

_Policies = Annotated[list[str], Option("--policy", metavar="P", help=f"{POLICIES} Once for each.")]


@command("workers", "cluster", *USUAL, seeds=option(int, "N", "Trainings under each policy. Default: 3."))
def compare(data: Data, policies: _Policies, *, as_json: bool, **given: Any) -> None:
    """Train under each policy on the same seeds, and print their test scores with intervals."""
    from augsearch.report.advice import advice
    from augsearch.report.sentences import cautions
    from augsearch.runs.folder import RunFolder

    run = augsearch.compare(data, policies, **given)
    record = RunFolder(run.path).named_record()
    result = record.finished
    if as_json:
        rows = rows_of(result, "gain", "gain_interval")
        facts = picked(result, "metric", "split", "look", "level", "seconds", "references")
        print_json({"run": run.path, "report": run.report, **facts, "rows": rows})
    else:
        print_lines(["", *_table(result), *cautions(result), *advice(record), f"Report: {run.report}"])


def _table(result: "Result") -> list[str]:
    from augsearch.report.sentences import (
        COST_EXPLAINED,
        RANKME_CAVEAT,
        cost_in_words,
        metric_name,
        percent,
        span,
    )
    from augsearch.runs.stored import cost_of_row

    rows = [["policy", "cost", metric_name(result.metric), "each seed"]]
    rows += [
        [
            row.policy,
            cost_in_words(cost_of_row(result, row.policy)),
            f"{row.mean:.1f}",
            " ".join(f"{score:.1f}" for score in row.scores),
        ]
        for row in result.rows
    ]
    explained = [COST_EXPLAINED]
    if result.method == SUPERVISED:
        # One view always costs the same.
        rows, explained = [[name, *rest] for name, _, *rest in rows], []
    if result.metric == "rankme":
        return [*table(rows), *explained, RANKME_CAVEAT]
    rows[0] += [f"{percent(result.level)} interval", f"gain over {result.rows[0].policy}"]
    for cells, row in zip(rows[1:], result.rows, strict=True):
        gain = "" if row is result.rows[0] else f"{row.gain:+z.1f} ({span(row.gain_interval)})"
        cells += [span(row.interval, sign=""), gain]
    return [*table(rows), *explained, *result.notes]
