"""`augsearch evaluate`."""

from pathlib import Path
from typing import Any

import augsearch
from augsearch.cli.options import USUAL, Data, Encoder, as_setting, command, option
from augsearch.cli.printing import print_json, print_lines, table


@command(
    *USUAL,
    protocol=option(
        str,
        "NAME",
        "How to score: linear (the default) or knn on frozen features, finetune, or segment for masks.",
    ),
    out=option(Path, "PATH", "A new folder for the result and any trained network."),
)
def evaluate(data: Data, encoder: Encoder, *, as_json: bool, **given: Any) -> None:
    """Score an encoder on labelled test images."""
    from augsearch.report.class_sentences import class_measure
    from augsearch.report.sentences import metric_name, span

    as_setting("method", given)
    result = augsearch.evaluate(data, encoder, **given)
    if as_json:
        print_json(result)
        return
    metric = metric_name(result["metric"])
    rows = [["class", class_measure(result["metric"])]]
    rows += [
        [name, "no data" if value is None else f"{value:.1f}"] for name, value in result["per_class"].items()
    ]
    ends = result["interval"]
    interval = f"95% interval {span(ends, sign='')}" if ends else "too few test groups for an interval"
    score = f"The encoder scores {result['score']:.1f} points of {metric} on the test images ({interval})."
    print_lines(["", score, "", *table(rows)])
    if result["files"]:
        print_lines(["", "The command wrote:", *(f"  {path}" for path in result["files"])])
