"""A message gives its fix with flags in the shell, and with keyword arguments in Python."""

import ast
import pickle
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

import augsearch
from augsearch import InputError
from augsearch.cli.app import app
from augsearch.settings.assignments import parse_assignments
from augsearch.settings.loading import load_settings
from augsearch.wording import for_caller

SOURCE = Path(augsearch.__file__).parent
# The command line and the report speak to the shell alone.
FOR_THE_SHELL = ("cli", "report", "wording.py")
NO_FUNCTION = re.compile(r"`augsearch cache [^`]*`|`ray start --head`|Ray's --object-store-memory")


@pytest.mark.parametrize(
    ("shell", "python"),
    [
        ("Use --set size=64.", 'Use settings={"size": 64}.'),
        ("Raise it (--set verdict.seeds=6) now.", 'Raise it (settings={"verdict.seeds": 6}) now.'),
        ("Use --set init=vit.a1, or not.", 'Use settings={"init": "vit.a1"}, or not.'),
        ("Change --set size.", 'Change settings={"size": ...}.'),
        ("Give --labels or --masks.", "Give labels= or masks=."),
        ("Try --group-by none, or --no-labels.", 'Try group_by="none", or no_labels=True.'),
        ("Go on with --budget 3m and --seeds 5.", 'Go on with budget="3m" and seeds=5.'),
        ("Give --out a new file.", "Give out= a new file."),
        (r"Use --out C:\my runs\a.png.", r'Use out="C:\\my runs\\a.png".'),
        ("--masks /my masks is not a folder.", 'masks="/my masks" is not a folder.'),
        ("Repeat the command with fewer --workers.", "Repeat the call with fewer workers=."),
        ("`augsearch inspect --json` lists them.", "`augsearch.inspect` lists them."),
        (
            "Run: augsearch explain my runs/a --set explain.pictures=false",
            'Run: augsearch.explain("my runs/a", settings={"explain.pictures": False})',
        ),
        ("runs/a --seed 3 exists. Give --out another.", "runs/a --seed 3 exists. Give out= another."),
    ],
)
def test_a_fix_is_given_in_pythons_terms(shell, python):
    assert for_caller(shell) == python
    assert for_caller(python) == python


@pytest.mark.parametrize(
    "text",
    [
        "/data/--test/a.png, scan--labels.csv and --out.png are empty.",
        "/data/old --labels copy/a.png cannot be read.",
        "runs/a --budget 5m --seed 3 is finished.",
        "Unknown class 'made with --set size=3'.",
        "Run `augsearch cache --clear`.",
        "/home/augsearch search/a.png and --verbose",
    ],
)
def test_the_users_own_text_stays(text):
    assert for_caller(text) == text


@pytest.mark.parametrize(
    "assignment",
    ["size=64x112", "mask_values=0,1,2", "mask_ignore=255", "intensity_range=-1000,1e+06", "exclude=flip_x",
     "max_unreadable=1", "target=hook,clip", "target=2019", "split_column=none", "parts=true", "path_column=007"],
)  # fmt: skip
def test_a_suggested_setting_means_the_same_in_python(assignment):
    in_python = ast.literal_eval(for_caller(f"--set {assignment}").removeprefix("settings="))
    assert load_settings(overrides=in_python) == load_settings(overrides=parse_assignments([assignment]))


def messages(path):
    """Each string of a file but the docstrings, with a word in the place of each of its fields."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    inner = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "7" for part in node.values)
        elif (
            isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in inner | docstrings
        ):
            yield node.value


def test_no_flag_of_any_message_reaches_python():
    shell_terms = re.compile(rf"(?<![\w-])--[a-z]|augsearch ({'|'.join(augsearch.__all__)})\b")
    paths = [path for path in SOURCE.rglob("*.py") if path.relative_to(SOURCE).parts[0] not in FOR_THE_SHELL]
    # Exported files speak for themselves.
    paths = [path for path in paths if path.parent.name != "templates"]
    with_flags = [text for path in paths for text in messages(path) if shell_terms.search(text)]

    assert len(with_flags) > 50
    assert [text for text in with_flags if shell_terms.search(NO_FUNCTION.sub("", for_caller(text)))] == []


def test_one_error_reads_both_ways(tmp_path):
    (taken := tmp_path / "taken.json").touch()
    shown = CliRunner().invoke(app, ["inspect", "demo", "--out", str(taken)]).stderr
    with pytest.raises(InputError) as caught:
        augsearch.inspect("demo", out=taken)

    assert shown == f"Error: {taken} exists. Give --out a new file.\n"
    assert str(caught.value) == f"{taken} exists. Give out= a new file."
    # A worker sends its error by pickle, and does not know who called.
    assert pickle.loads(pickle.dumps(caught.value)).args == (f"{taken} exists. Give --out a new file.",)
