"""The arguments and options that several commands share, and `command`, which gives them to a command."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

from augsearch.methods.catalogue import method_names
from augsearch.settings.recipe_files import recipe_names

Command = Callable[..., None]
POLICIES = (
    "The name of a preset such as simclr, a policy file or the folder of a search. It can also be your own pipeline: "
    "FILE.py:NAME, or a file that albumentations saved."
)


def option(kind: Any, metavar: str, about: str, *flags: str, panel: str | None = None) -> Any:
    """An option that is None unless it is given. `panel` is its heading in `--help`."""
    return Annotated[kind | None, Option(*flags, metavar=metavar, help=about, rich_help_panel=panel)]


def either(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}"


Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="Your images, as a folder or a file, or one of the named sets demo, cifar10 and svhn.",
        show_default=False,
    ),
]
Encoder = Annotated[
    str,
    Option(
        metavar="RUN_OR_WEIGHTS",
        help="A run folder, a weights file, or published weights such as resnet18.a1_in1k. untrained stands for "
        "the encoder that a run would start from.",
    ),
]
Quiet = Annotated[bool, Option("--quiet", help="Show only results and warnings.")]
_Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]

# Each key is the keyword argument that the option fills in the command's Python function.
_SHARED = {
    "labels": option(Path, "FILE", "A CSV, TSV or xlsx table that gives each image's label.", panel="Data"),
    "no_labels": Annotated[
        bool, Option("--no-labels", help="Use no labels, even if there are some.", rich_help_panel="Data")
    ],
    "masks": option(Path, "DIR", "A folder of segmentation masks.", panel="Data"),
    "group_by": option(
        str,
        "COLUMN_OR_PATTERN",
        "Keep the images of one patient or video in one split. Give a column of the label table, a pattern in the "
        "paths, folder or none.",
        panel="Data",
    ),
    "test": option(
        str,
        "DATA",
        "Images to test on. Default: the test split of DATA, or else a share of it.",
        panel="Data",
    ),
    "method": option(
        str,
        "NAME",
        f"How the encoder is trained: {either(method_names())}. Default: simclr, or closed-form in a search that "
        "starts from published weights (--set init=NAME).",
        panel="Settings",
    ),
    "budget": option(
        str, "TIME", "How long the whole command may take, such as 90s or 2h. Default: 10m.", panel="Settings"
    ),
    "recipe": option(
        str, "NAME", f"Settings that come with augsearch: {either(recipe_names())}.", panel="Settings"
    ),
    "config": option(
        Path, "FILE.toml", "A file of settings. They override those of --recipe.", panel="Settings"
    ),
    "settings": option(
        list[str],
        "KEY=VALUE",
        "One setting, such as steps=400. It overrides --config, and can be repeated.",
        "--set",
        panel="Settings",
    ),
    "seed": option(int, "N", "The seed of the random numbers. Default: 0.", panel="Settings"),
    "workers": option(int, "N", "How many trainings run at the same time. Default: enough to use all cores."),
    "cluster": option(
        str, "ADDRESS", "Run the trainings on the Ray cluster at HOST:PORT. auto finds a running one."
    ),
    "out": option(Path, "PATH", "The folder for the results. Default: a new one under runs/."),
}
DATA = ("labels", "no_labels", "masks", "group_by", "test")
SETTINGS = ("recipe", "config", "settings")
USUAL = (*DATA, "method", "budget", *SETTINGS, "seed", "out")


def command(*shared: str, **own: Any) -> Callable[[Command], Command]:
    """Give a command the `shared` options of these names, its `own` ones, `--json` and `--quiet`.

    The command names its required arguments, and takes `as_json`. It gets the options as `**given`, ready to pass to
    its Python function. One of its own replaces a shared one of the same name, and keeps that one's place in `--help`.
    """
    options = {name: kind for name, kind in own.items() if name not in shared}
    options |= {name: own.get(name, _SHARED[name]) for name in shared} | {"as_json": _Json, "quiet": Quiet}

    def with_options(function: Any) -> Command:
        named = inspect.signature(function).parameters.values()
        parameters = [each for each in named if each.kind is each.POSITIONAL_OR_KEYWORD]
        for name, kind in options.items():
            default = False if kind.__origin__ is bool else None
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
            )
        function.__signature__, function.__annotations__ = inspect.Signature(parameters), {}
        return cast(Command, function)

    return with_options


def as_setting(name: str, given: dict[str, Any]) -> None:
    """Move an option into the settings, for a Python function that takes it only there."""
    if (value := given.pop(name)) is not None:
        given["settings"][name] = value
