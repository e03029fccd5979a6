import io
import logging
import os
import subprocess
import sys
from functools import partial
from logging.handlers import BufferingHandler

import pytest
from rich.console import Console
from typer.main import get_command
from typer.testing import CliRunner

from augsearch import console
from augsearch.cli.app import app

SPEAK = "from augsearch.console import note, warn; note('100%s [red]a'); warn('Give --labels.')"


@pytest.mark.parametrize(
    ("setup", "stdout", "stderr"),
    [
        ("pass", "", "100%s [red]a\nWarning: Give labels=.\n"),
        ("logging.getLogger('augsearch').setLevel(logging.WARNING)", "", "Warning: Give labels=.\n"),
        ("logging.basicConfig()", "", "INFO:augsearch:100%s [red]a\nWARNING:augsearch:Give labels=.\n"),
        (
            "logging.getLogger('augsearch').addHandler(logging.StreamHandler(sys.stdout))",
            "100%s [red]a\nGive labels=.\n",
            "",
        ),
    ],
)
def test_each_record_shows_once_and_the_root_logger_is_left_alone(setup, stdout, stderr):
    root = "(logging.root.level, logging.root.handlers[:])"
    code = f"import logging, sys; {setup}; before = {root}; {SPEAK}; assert before == {root}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (stdout, stderr)


def test_records_have_their_level_and_control_characters_escaped(monkeypatch):
    monkeypatch.setattr(console.logger, "handlers", [kept := BufferingHandler(10)])
    console.note("a\x1b[2J")
    console.warn("b")
    assert [(each.name, each.levelname, each.getMessage()) for each in kept.buffer] == [
        ("augsearch", "INFO", r"a\x1b[2J"),
        ("augsearch", "WARNING", "b"),
    ]


@pytest.mark.parametrize("level", [logging.INFO, logging.WARNING])
@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_follows_the_level(level, is_terminal, monkeypatch, request):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(console, "stderr", Console(file=(shown := io.StringIO()), force_terminal=is_terminal))
    monkeypatch.setattr(console, "_LOG_EVERY_SECONDS", 0)
    request.addfinalizer(partial(console.logger.setLevel, console.logger.level))
    console.logger.setLevel(level)
    with console.progress_bar("Reading", 4) as show:
        show(1)
    assert ("25%" in shown.getvalue()) == (level == logging.INFO)


@pytest.mark.parametrize("place", [0, 1, None])
def test_quiet_keeps_results_and_warnings_wherever_it_stands(place, stripes_file):
    words = ["evaluate", str(stripes_file), "--encoder", "untrained", "--budget", "1m", "--set", "sample=40"]
    quietly = [*words, "--quiet"] if place is None else [*words[:place], "--quiet", *words[place:]]

    quiet, usual = (CliRunner().invoke(app, each, catch_exceptions=False) for each in (quietly, words))

    warnings = [line for line in usual.stderr.splitlines() if line.startswith("Warning: ")]
    assert "Scoring small" in usual.stderr
    assert warnings
    assert (quiet.stdout, quiet.stderr.splitlines()) == (usual.stdout, warnings)


def test_every_command_takes_quiet_and_still_shows_an_error():
    for command in get_command(app).commands.values():
        assert ["--quiet"] in [each.opts for each in command.params]
    failed = CliRunner().invoke(app, ["--quiet", "export", "corp", "--to", "kornia"])
    assert (failed.exit_code, failed.stderr[:7]) == (2, "Error: ")


def test_quiet_hides_the_download_bars_of_libraries():
    code = """
from augsearch.console import in_shell
with in_shell(quiet=True):
    from huggingface_hub.utils import are_progress_bars_disabled
    from tqdm import tqdm
    print(list(tqdm([1])), are_progress_bars_disabled())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("[1] True\n", "")


def test_the_shell_leaves_the_process_as_it_was():
    before = dict(os.environ)
    with console.in_shell(quiet=True):
        assert not console.logger.isEnabledFor(logging.INFO)
    assert (dict(os.environ), console.logger.level, console.logger.propagate) == (before, logging.INFO, True)
