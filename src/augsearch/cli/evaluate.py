"""`augsearch evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import augsearch
from augsearch.cli import options
from augsearch.cli.printing import print_json, print_lines, table
from augsearch.settings.assignments import parse_assignments


def evaluate(
    data: options.Data,
    encoder: options.Encoder,
    protocol: Annotated[
        str | None, Option(metavar="NAME", help="linear (the default), knn, finetune or segment.")
    ] = None,
    labels: options.Labels = None,
    no_labels: options.NoLabels = False,
    masks: options.Masks = None,
    group_by: options.GroupBy = None,
    test: options.Test = None,
    method: options.Method = None,
    budget: options.Budget = None,
    recipe: options.Recipe = None,
    config: options.Config = None,
    assignments: options.Set = None,
    seed: options.Seed = None,
    out: Annotated[
        Path | None, Option(metavar="PATH", help="A new folder for the result and any trained network.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Score an encoder on the test split."""
    from augsearch.report.sentences import metric_name

    result = augsearch.evaluate(
        data,
        encoder,
        protocol=protocol,
        labels=labels,
        no_labels=no_labels,
        masks=masks,
        group_by=group_by,
        test=test,
        recipe=recipe,
        config=config,
        settings=parse_assignments(assignments or ()) | options.given(method=method),
        budget=budget,
        seed=seed,
        out=out,
    )
    if as_json:
        print_json(result)
    else:
        metric = metric_name(result["metric"])
        classes = [
            [name, "no data" if value is None else f"{value:.1f}"]
            for name, value in result["per_class"].items()
        ]
        print_lines(
            [
                "",
                *table(
                    [
                        ["class", {"mIoU": "IoU", "mAP": "AP", "macro AUROC": "AUROC"}.get(metric, "recall")],
                        *classes,
                    ]
                ),
                f"Overall {metric}: {result['score']:.1f}",
            ]
        )
        if result["files"]:
            print_lines(["Files:", *(f"  {path}" for path in result["files"])])
