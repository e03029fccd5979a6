"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from augsearch.methods.catalogue import method_names

_DATA, _RUN = "Data", "Settings"

Data = Annotated[
    str, Argument(metavar="DATA", help="A folder, a file, or demo, cifar10 or svhn.", show_default=False)
]
Labels = Annotated[
    Path | None, Option(metavar="FILE", help="A label table: CSV, TSV or xlsx.", rich_help_panel=_DATA)
]
NoLabels = Annotated[
    bool, Option("--no-labels", help="Use no labels, even if there are some.", rich_help_panel=_DATA)
]
Masks = Annotated[
    Path | None, Option(metavar="DIR", help="A folder of segmentation masks.", rich_help_panel=_DATA)
]
GroupBy = Annotated[
    str | None,
    Option(
        metavar="COLUMN_OR_PATTERN",
        help="What no split may divide: a video, a patient.",
        rich_help_panel=_DATA,
    ),
]
Test = Annotated[str | None, Option(metavar="DATA", help="Separate test data.", rich_help_panel=_DATA)]

Method = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help=f"One of {', '.join(method_names())}. Default: simclr.",
        rich_help_panel=_RUN,
    ),
]
Budget = Annotated[
    str | None,
    Option(metavar="TIME", help="Wall time for the whole command. Default: 10m.", rich_help_panel=_RUN),
]
Recipe = Annotated[
    str | None,
    Option(metavar="NAME", help="Named settings: dda-paper or evolve-paper.", rich_help_panel=_RUN),
]
Config = Annotated[
    Path | None, Option(metavar="FILE.toml", help="Settings; beats --recipe.", rich_help_panel=_RUN)
]
Set = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="One setting, such as steps=400; beats --config.",
        rich_help_panel=_RUN,
    ),
]
Seed = Annotated[int | None, Option(metavar="N", help="Default: 0.", rich_help_panel=_RUN)]

OnePolicy = Annotated[str, Option("--policy", metavar="P", help="A policy file, a run folder or a preset.")]
Encoder = Annotated[
    str, Option(metavar="RUN_OR_WEIGHTS", help="A run folder, a weights file, a timm tag, or untrained.")
]
Workers = Annotated[
    int | None, Option(metavar="N", help="Trials at a time. Default: as many as fill all cores.")
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread trials over the Ray cluster at HOST:PORT, or auto.")
]
OutFolder = Annotated[
    Path | None, Option("--out", metavar="PATH", help="The run folder. Default: under runs/.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def given(**values: object) -> dict[str, object]:
    """Shared options that a command takes only as settings."""
    return {name: value for name, value in values.items() if value is not None}
