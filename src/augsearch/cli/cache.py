"""`augsearch cache`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from augsearch.cli.options import command, option
from augsearch.cli.printing import print_json, print_lines, table

_PARTS = {
    "pixels": "decoded images",
    "unpacked": "unpacked archives",
    "downloads": "named data sets",
    "facts": "frame lists and splits",
}


@command(
    clear=Annotated[bool, Option("--clear", help="Empty the cache. Runs and your own files are kept.")],
    move=option(Path, "DIR", "Move the cache to DIR, and keep it there from now on."),
)
def cache(*, clear: bool, move: Path | None, as_json: bool) -> None:
    """Show the size of the cache of decoded images, move it or clear it."""
    from augsearch.commands.cache import clear_cache, describe_cache, move_cache
    from augsearch.data.cache import readable_size

    if clear:
        clear_cache()
    if move is not None:
        move_cache(move)
    result = describe_cache()
    if as_json:
        print_json(result)
    else:
        parts = [[f"  {_PARTS[name]}", readable_size(size)] for name, size in result["parts"].items()]
        print_lines([f"{result['folder']}: {readable_size(result['bytes'])}", *table(parts)])
