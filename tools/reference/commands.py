"""Every command and option, from the typer app. The template adds what each writes and prints."""

import inspect

from typer.main import get_command

from augsearch.cli.app import app


def facts():
    return {"commands": {name: _command(name, each) for name, each in get_command(app).commands.items()}}


def _command(name, command):
    needed = [_spelt(each) for each in command.params if each.required]
    summary, *more = inspect.cleandoc(command.help).split("\n\n")
    return {
        "usage": " ".join(["augsearch", name, *needed, "[OPTIONS]"]),
        "summary": summary,
        "more": [line for paragraph in more for line in paragraph.splitlines()],
        "options": [(_spelt(each), _meaning(each)) for each in command.params],
    }


def _spelt(parameter):
    if parameter.param_type_name == "argument":
        return parameter.metavar + ("" if parameter.nargs == 1 else "...")
    return parameter.opts[0] if parameter.is_flag else f"{parameter.opts[0]} {parameter.metavar}"


def _meaning(parameter):
    return f"{parameter.help} Default: {parameter.default}." if parameter.default else parameter.help
