"""The examples of the README and the manual. Those of a page run in order, on tiny data, for a few steps."""

import fnmatch
import re
import shlex
import shutil
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest
import timm
from typer.main import get_command
from typer.testing import CliRunner

import augsearch
from augsearch.cli.app import app
from augsearch.encoders.weights import serialise
from augsearch.settings.loading import load_settings
from tests.manual import study
from tests.manual.shortening import MAKE_RUNS, SHORT, TINY_WEIGHTS, shortened

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^(<!-- not run.*?-->\s*)? *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^(?:\w+=\S+ |(torchrun .*? -m ))*augsearch (.*?)(?: +[|>].*)?$", re.MULTILINE)
# These need other machines or a download, or would change the cache of whoever runs the tests.
ONLY_PARSED = re.compile(r"--cluster|^\w+ (cifar10|svhn)\b|^cache --|--install-completion")


def blocks(page):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [(language or "sh", textwrap.dedent(code), not mark) for mark, language, code in found]


def has_examples(page):
    return any(
        language in ("python", "toml", "json") or COMMAND.search(code) for language, code, _ in blocks(page)
    )


PAGES = list(filter(has_examples, [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]))


@pytest.fixture(scope="module")
def folder(stripes, tmp_path_factory):
    """One for all pages, so that they share decoded images."""
    study.write_files(made := tmp_path_factory.mktemp("study"), stripes)
    return made


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def published():
    return serialise(timm.create_model(TINY_WEIGHTS, num_classes=0))


@pytest.fixture
def follow(folder, store, published, hub, stripes, operations_restored, monkeypatch):
    """Does what a page says, as a reader who starts afresh would."""
    hub.files["model.safetensors"] = published
    for name in SHORT:
        monkeypatch.setattr(augsearch, name, shortened(name, store))
    # Drawing a report takes longer than these runs do, so only explain does.
    monkeypatch.setattr("augsearch.experiment.running.write_report", lambda *arguments: None)
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    before = set(folder.iterdir())

    def page(path):
        names = study.python_names(stripes)
        for language, code, is_run in blocks(path):
            run_block(language, code, is_run, names)

    yield page
    for path in set(folder.iterdir()) - before:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        if path.suffix == ".py":
            sys.modules.pop(path.stem, None)


def run_block(language, code, is_run, names):
    if language == "python":
        compiled = compile(code, "<the page>", "exec")
        if is_run:
            make_runs_for(code)
            exec(compiled, names)
    elif language == "sh":
        for launcher, line in COMMAND.findall(code.replace("\\\n", " ")):
            if is_run and not launcher and not ONLY_PARSED.search(line):
                run_command(line)
            elif not line.startswith("-"):
                name, *words = shlex.split(line, comments=True)
                get_command(app).commands[name].make_context(name, words)
    elif language == "toml":
        load_settings(overrides=tomllib.loads(code))
    elif language == "json" and '"views"' in code:
        augsearch.Policy.model_validate_json(code)


def make_runs_for(code):
    for pattern in re.findall(r"(?<!--out )(?<!out=\")runs/[\w*-]+", code):
        for name in fnmatch.filter(study.RUNS, pattern):
            if not Path(name).exists():
                run_command(f"{study.RUNS[name]} --out {name}")


def run_command(line):
    typed = shlex.split(line, comments=True)
    make_runs_for(" ".join(typed))
    words = [
        str(each)
        for word in typed
        for each in (sorted(Path().glob(word)) or [word] if "*" in word else [word])
    ]
    # The command starts a helper process before it calls its function, unless it sees this.
    inline = ["--set=inline=true"] if words[0] in MAKE_RUNS else []
    result = CliRunner().invoke(app, [*words, *inline], catch_exceptions=False)
    assert result.exit_code == 0, f"augsearch {line}\n{result.output}"
    if words[0] == "select":
        study.fill_in("to_label.csv")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_examples_of_a_page_work(page, follow):
    follow(page)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("sh", "augsearch inspect frames/ --lables tools.csv"),
        ("sh", "augsearch search cells.npz --budget 10"),
        ("sh", "augsearch pretrain cells.npz --policy crop --set encoder=resnet17"),
        ("sh", "torchrun --nproc-per-node 4 -m augsearch pretrain frames/ --polisy crop"),
        ("python", "augsearch.search('cells.npz', settings={'epoch': 3})"),
    ],
)
def test_a_mistake_in_a_page_is_noticed(language, code, follow, tmp_path):
    (page := tmp_path / "page.md").write_text(f"Run this:\n\n```{language}\n{code}\n```\n")
    with pytest.raises(Exception, match=r"lables|duration|resnet17|polisy|'epoch'"):
        follow(page)


def test_every_link_of_the_readme_leads_to_a_file_and_a_heading():
    """`make docs` checks those of every other page."""
    readme = ROOT / "README.md"
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", readme.read_text("utf-8")):
        target = ROOT / path if path else readme
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
