"""`augsearch compare`."""

from typing import Annotated, Any

from typer import Option

import augsearch
from augsearch.cli.options import POLICIES, USUAL, Data, command, option
from augsearch.cli.printing import picked, print_json, rows_of

_Policies = Annotated[
    list[str],
    Option(
        "--policy",
        metavar="P",
        help=f"{POLICIES} Give it once for each policy; gains are measured against the first.",
    ),
]


@command(
    "workers",
    "cluster",
    *USUAL,
    seeds=option(int, "N", "How many times each policy is trained, each with another seed. Default: 3."),
)
def compare(data: Data, policies: _Policies, *, as_json: bool, **given: Any) -> None:
    """Train with each of several policies, and say which scores best on test images."""
    from augsearch.cli.ending import print_ending
    from augsearch.runs.folder import RunFolder

    run = augsearch.compare(data, policies, **given)
    folder = RunFolder(run.path)
    record = folder.named_record()
    result = record.finished
    if as_json:
        rows = rows_of(result, "gain", "gain_interval")
        facts = picked(result, "metric", "split", "look", "level", "seconds", "references")
        print_json({"run": run.path, "report": run.report, **facts, "rows": rows})
    else:
        print_ending(folder, record, data, given)
