"""`augsearch export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import augsearch
from augsearch.cli.options import SETTINGS, command, option
from augsearch.cli.printing import print_json, print_lines
from augsearch.exporters.targets import target_names

_Policy = Annotated[
    str, Argument(metavar="POLICY", help="A policy file, a run folder or a preset.", show_default=False)
]
_Library = Annotated[str, Option(metavar="LIBRARY", help=f"One of {', '.join(target_names())}.")]
_SIZE = "Of a full-size view. Default: the size that the run was given, or its images' up to 224."


@command(
    *SETTINGS,
    size=option(str, "H[xW]", _SIZE),
    method=option(str, "NAME", "supervised, or whose loss to write for many views. Default: the run's."),
    out=option(Path, "PATH", "A new Python file. Default: stdout."),
)
def export(policy: _Policy, to: _Library, *, out: Path | None, as_json: bool, **given: Any) -> None:
    """Write a policy as Python source that defines `transform`, for your own training code."""
    source = augsearch.export(policy, to, out=out, **given)
    if as_json:
        print_json({"source": source, "path": out})
    elif out is None:
        print(source, end="")
    else:
        print_lines([f"Source: {out}"])
