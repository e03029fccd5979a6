"""What programs may rely on, as one fact a line.

`python -m tests.compatibility.interface` stores them at a release.

A fact is worded so that a compatible change leaves it true.
"""

import inspect
import json
import re
import tempfile
from contextlib import chdir
from pathlib import Path

import typer
from typer.testing import CliRunner

import augsearch
from augsearch.cli.app import app
from augsearch.exporters.targets import target_names
from augsearch.methods.catalogue import method_names
from augsearch.policy.operations import operations
from augsearch.policy.presets import preset_names
from augsearch.settings.loading import recipe_names
from augsearch.settings.model import defaults, settings_model
from augsearch.settings.strategies import STRATEGIES
from tests.compatibility.make_files import PORTABLE

RELEASED = Path(__file__).with_name("interface.txt")

_MEMBERS = {
    "Policy": ("load", "save", "describe"),
    "Augmenter": ("__call__", "state_dict", "load_state_dict"),
    "Run": ("path", "policy", "verdict", "rows", "report", "weights", "trials"),
}
_KEYED_BY_DATA = {
    "per_class",
    "class_counts",
    "by_group",
    "figures",
    "tables",
    "parts",
    "dropped_operations",
    "untested_operations",
}


def python_facts():
    for name in augsearch.__all__:
        public = getattr(augsearch, name)
        yield f"python {name}"
        if name not in ("InputError", "Policy"):
            yield from _parameters(name, public)
        for member in (member for member in _MEMBERS.get(name, ()) if hasattr(public, member)):
            yield f"python {name}.{member}"
            if callable(getattr(public, member)):
                yield from _parameters(f"{name}.{member}", getattr(public, member))


def _parameters(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    needed = (
        each.name for each in parameters if each.default is each.empty and each.kind != each.VAR_POSITIONAL
    )
    yield f"python {name} needs only ({', '.join(needed)})"
    for position, parameter in enumerate(parameters):
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"python {name} takes {parameter.name} at {position}"
        if parameter.default is not parameter.empty:
            yield f"python {name} takes {parameter.name}={parameter.default!r}"


def command_facts():
    root = typer.main.get_command(app)
    for name, command in {"augsearch": root, **root.commands}.items():
        yield f"command {name} needs only ({', '.join(each.opts[0] for each in command.params if each.required)})"
        yield from (
            f"command {name} {flag}" for each in command.params for flag in each.opts if flag.startswith("-")
        )


def name_facts():
    names = {
        "setting": {*settings_model().model_fields, *defaults()},
        "preset": preset_names(),
        "recipe": recipe_names(),
        "method": method_names(),
        "strategy": STRATEGIES,
        "target": target_names(),
        "operation": [each.name for each in operations() if not each.is_own],
    }
    return (f"{kind} {name}" for kind, known in names.items() for name in known)


def json_facts():
    """It runs every command in the working folder."""
    settings = PORTABLE | {"explain.features": False, "explain.landscapes": False}
    Path("small.toml").write_text(
        "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    )
    commands = (
        "search demo --strategy dda --out searched",
        "compare demo --policy crop --seeds 1",
        "pretrain demo --policy crop",
        "evaluate demo --encoder searched",
        "features demo --encoder searched",
        "explain searched",
        "inspect demo",
        "preview demo --policy crop",
        "export crop --to torchvision",
        "cache",
    )
    for command in commands:
        words = [*command.split(), "--json", *([] if command == "cache" else ["--config", "small.toml"])]
        printed = CliRunner().invoke(app, words, catch_exceptions=False).stdout
        yield from (f"json {words[0]} {key}" for key in _keys(json.loads(printed)))
    run = augsearch.Run("searched")
    yield from (f"python Run.trials has {column}" for column in run.trials.columns)
    yield from (f"python Run.verdict has {key}" for key in _keys(run.verdict.model_dump(mode="json")))
    yield from (f"python Run.rows have {key}" for key in run.rows[0].model_dump(exclude={"trials"}))


def _keys(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            if key not in _KEYED_BY_DATA:
                yield from _keys(item, f"{prefix}{key}.")


def facts():
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        return {*python_facts(), *command_facts(), *name_facts(), *json_facts()}


def unexplained(gone, changelog):
    """The facts whose name the changelog's first section does not show as code."""
    newest = re.split("^## ", changelog, flags=re.MULTILINE)[1]
    shown = set(re.findall(r"[\w.-]+", " ".join(re.findall("`(.*?)`", newest))))
    return sorted(
        fact for fact in gone if re.sub(r"=.*| at \d+| needs only.*", "", fact).split()[-1] not in shown
    )


def released():
    return set(RELEASED.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    RELEASED.write_text("".join(f"{fact}\n" for fact in sorted(facts())), encoding="utf-8")
