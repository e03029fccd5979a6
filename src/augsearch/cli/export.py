"""`augsearch export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import augsearch
from augsearch.cli.options import SETTINGS, command, either, option
from augsearch.cli.printing import print_json, print_lines
from augsearch.exporters.targets import target_names

_Policy = Annotated[
    str,
    Argument(
        metavar="POLICY",
        help="The folder of a search, a policy file, or the name of a preset.",
        show_default=False,
    ),
]
_Library = Annotated[
    str, Option(metavar="LIBRARY", help=f"The library to write for: {either(target_names())}.")
]
_SIZE = (
    "The size of a full view. Default: the size that the run was given, or else its images' own, up to 224."
)


@command(
    *SETTINGS,
    size=option(str, "H[xW]", _SIZE),
    method=option(
        str,
        "NAME",
        "Your training method: supervised, or a self-supervised one such as simclr. A policy of more than two "
        "views is exported with that method's loss. Default: the run's.",
    ),
    out=option(Path, "PATH", "A new Python file. Default: print the code."),
)
def export(policy: _Policy, to: _Library, *, out: Path | None, as_json: bool, **given: Any) -> None:
    """Write a policy as Python source that defines `transform`, for your own training code."""
    source = augsearch.export(policy, to, out=out, **given)
    if as_json:
        print_json({"source": source, "path": out})
    elif out is None:
        print(source, end="")
    else:
        names = "transform, and its loss Learner," if "\nclass Learner(" in source else "transform"
        print_lines([f"Wrote {out}. Import {names} from it in your training code."])
