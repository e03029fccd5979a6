"""`augsearch select`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import augsearch
from augsearch.cli.options import SETTINGS, Data, command, option
from augsearch.cli.printing import command_line, print_json, print_lines

_Count = Annotated[int, Option(metavar="N", help="How many images to label, test images included.")]
_Out = Annotated[Path, Option(metavar="FILE.csv", help="The table to fill in. Labels are never overwritten.")]
_Table = option(Path, "FILE", "A table that gives groups or splits.", panel="Data")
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
            f"{count:,} images to label: {result['train']:,} picked to learn from, and {result['test']:,} drawn at "
            "random to test on.",
            f"Table: {result['path']}",
            f"Contact sheet: {', '.join(map(str, result['contact_sheets']))}",
            f"Fill in the column label, and then: {search}",
        ]
    )
