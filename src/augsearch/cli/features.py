"""`augsearch features`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import augsearch
from augsearch.cli.options import DATA, SETTINGS, Data, Encoder, command
from augsearch.cli.printing import print_json, print_lines

_Out = Annotated[Path, Option(metavar="PATH", help="The .npz file to write, which must be new.")]


@command(*DATA, *SETTINGS, "seed")
def features(
    data: Data, encoder: Encoder, out: _Out = Path("features.npz"), *, as_json: bool, **given: Any
) -> None:
    """Write an encoder's features of every image to a file."""
    images, width = augsearch.features(data, encoder, out=out, **given)["features"].shape
    if as_json:
        print_json({"path": out, "images": images, "width": width})
    else:
        print_lines([f"Wrote {width:,} features for each of {images:,} images to {out}"])
