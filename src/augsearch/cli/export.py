"""`augsearch export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import augsearch
from augsearch.cli import options
from augsearch.cli.printing import print_json, print_lines
from augsearch.exporters.targets import target_names
from augsearch.settings.assignments import parse_assignments


def export(
    policy: Annotated[
        str, Argument(metavar="POLICY", help="A policy file, a run folder or a preset.", show_default=False)
    ],
    to: Annotated[str, Option(metavar="LIBRARY", help=f"One of {', '.join(target_names())}.")],
    size: Annotated[
        str | None,
        Option(
            metavar="H[xW]",
            help="Of a full-size view. Default: the size that the run was given, or its images' up to 224.",
        ),
    ] = None,
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="Lay the policy over this method's views, if it needs others."),
    ] = None,
    recipe: options.Recipe = None,
    config: options.Config = None,
    assignments: options.Set = None,
    out: Annotated[Path | None, Option(metavar="PATH", help="A new Python file. Default: stdout.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write a policy as Python source that defines `transform`, for your own training code."""
    settings = parse_assignments(assignments or ())
    source = augsearch.export(
        policy, to, size=size, method=method, recipe=recipe, config=config, settings=settings, out=out
    )
    if as_json:
        print_json({"source": source, "path": out})
    elif out is None:
        print(source, end="")
    else:
        print_lines([f"Source: {out}"])
