"""`augsearch preview`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import augsearch
from augsearch.cli import options
from augsearch.cli.printing import print_json, print_lines
from augsearch.settings.assignments import parse_assignments


def preview(
    data: options.Data,
    policy: Annotated[
        str | None,
        Option(
            "--policy",
            metavar="P",
            help="A policy file, a run folder or a preset. preview.show=operations needs none.",
        ),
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
        Path | None, Option(metavar="PATH", help="A PNG or JPEG file, or a folder. Default: under runs/.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Draw a picture of your images beside their views under a policy.

    --set preview.show=operations draws each operation across its magnitudes.
    --set preview.show=stages draws one image stage by stage.
    """
    path = augsearch.preview(
        data,
        policy,
        labels=labels,
        no_labels=no_labels,
        masks=masks,
        group_by=group_by,
        test=test,
        method=method,
        recipe=recipe,
        config=config,
        settings=parse_assignments(assignments or ()) | options.given(budget=budget),
        seed=seed,
        out=out,
    )
    if as_json:
        print_json({"picture": path})
    else:
        print_lines([f"Picture: {path}"])
