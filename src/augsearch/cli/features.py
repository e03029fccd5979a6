"""`augsearch features`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import augsearch
from augsearch.cli import options
from augsearch.cli.printing import print_json, print_lines
from augsearch.settings.assignments import parse_assignments


def features(
    data: options.Data,
    encoder: options.Encoder,
    out: Annotated[Path, Option(metavar="PATH", help="A new .npz file.")] = Path("features.npz"),
    labels: options.Labels = None,
    no_labels: options.NoLabels = False,
    masks: options.Masks = None,
    group_by: options.GroupBy = None,
    test: options.Test = None,
    recipe: options.Recipe = None,
    config: options.Config = None,
    assignments: options.Set = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
) -> None:
    """Write an encoder's features of every image to a file."""
    images, width = augsearch.features(
        data,
        encoder,
        labels=labels,
        no_labels=no_labels,
        masks=masks,
        group_by=group_by,
        test=test,
        recipe=recipe,
        config=config,
        settings=parse_assignments(assignments or ()),
        seed=seed,
        out=out,
    )["features"].shape
    if as_json:
        print_json({"path": out, "images": images, "width": width})
    else:
        print_lines([f"{width:,} features of {images:,} images: {out}"])
