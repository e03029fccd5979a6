"""`augsearch select`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import augsearch
from augsearch.cli.options import SETTINGS, Data, command, option
from augsearch.cli.printing import print_json, print_lines
from augsearch.console import command_line

_Count = Annotated[int, Option(metavar="N", help="How many images to label, test images included.")]
_Out = Annotated[
    Path,
    Option(metavar="FILE.csv", help="The table to write, for you to fill in. Labels are never overwritten."),
]
_Table = option(Path, "FILE", "A table that gives each image's group or split.", panel="Data")
_WHICH_FRAMES = ("fps", "stacks")


@command("labels", "group_by", *SETTINGS, "seed", labels=_Table)
def select(
    data: Data, count: _Count = 200, out: _Out = Path("to_label.csv"), *, as_json: bool, **given: Any
) -> None:
    """Choose which images to label, and write a table to fill in."""
    result = augsearch.select(data, count, out=out, **given)
    if as_json:
        print_json({key: value for key, value in result.items() if key != "table"})
        return
    settings = [f"{key}={value}" for key, value in given["settings"].items() if key in _WHICH_FRAMES]
    if result["encoder"] != "untrained":
        settings.append(f"init={result['encoder']}")
    search = command_line(
        "search", data, labels=out, recipe=given["recipe"], config=given["config"], set=settings
    )
    print_lines(
        [
            f"Label the {count:,} images in {result['path']}, by filling in its column label.",
            f"{result['train']:,} of them were picked to learn from, and {result['test']:,} were drawn at random "
            "to test on.",
            f"To see them all at once, open {', '.join(map(str, result['contact_sheets']))}.",
            "Then search with your labels:",
            f"  {search}",
        ]
    )
