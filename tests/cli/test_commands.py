import errno
import json
import os
import shlex
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from augsearch import Policy, Run
from augsearch.cli.app import app
from augsearch.policy.schema import digest_of

FEW_STEPS = ["--set", "steps=3", "--set", "batch_size=16", "--set", "device=cpu", "--set", "threads=1"]
QUICK = [*FEW_STEPS, "--set", "strategy=dda", "--set", "inline=true"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def test_search_ends_in_plain_lines_and_repeats_them_as_json(stripes_file):
    plain = run("search", stripes_file, *QUICK)
    result = json.loads(run("search", stripes_file, *QUICK, "--json").stdout)

    assert plain.exit_code == 0
    (folder,) = Path("runs").iterdir()
    assert folder.name.startswith("stripes-search-")
    verdict = result["verdict"]
    assert f"{verdict['gain']:+.1f} points of balanced accuracy" in plain.stdout
    assert verdict["interval"][0] <= verdict["gain"] <= verdict["interval"][1]
    assert verdict["trained"] == {"encoder": "small", "size": [16, 16], "steps": 3}
    assert [(each["name"], len(each["interval"])) for each in verdict["baselines"]] == [
        ("crop", 2),
        ("untrained", 2),
    ]
    assert Policy.load(result["policy"]).describe()[0] in plain.stdout
    assert f"{verdict['gain']:+.1f}" in Path(result["report"]).read_text(encoding="utf-8")
    assert result["trials"] == len((folder / "trials.jsonl").read_text().splitlines())

    suggested = next(line for line in plain.stdout.splitlines() if "augsearch pretrain" in line)
    assert run(*shlex.split(suggested)[1:], "--set", "steps=2", "--out", "next").exit_code == 0
    assert digest_of(Run("next").policy) == digest_of(Policy.load(folder))


def test_compare_and_evaluate_print_one_object(stripes_file):
    compared = run(
        "compare", stripes_file, "--policy", "crop", "--policy", "moco", "--seeds", 2, "--json", *QUICK
    )
    evaluated = run("evaluate", stripes_file, "--encoder", "untrained", "--json")

    result = json.loads(compared.stdout)
    first, second = result["rows"]
    assert (result["metric"], first["policy"], second["policy"], second["status"]) == (
        "balanced_accuracy",
        "crop",
        "moco",
        "ok",
    )
    assert second["mean"] == pytest.approx(sum(second["scores"]) / 2)
    assert second["gain"] == pytest.approx(second["mean"] - first["mean"], abs=1e-6)
    assert second["interval"][0] < second["mean"] < second["interval"][1]
    assert second["gain_interval"][0] <= second["gain"] <= second["gain_interval"][1]
    result = json.loads(evaluated.stdout)
    assert result["score"] == pytest.approx(sum(result["per_class"].values()) / 2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["search", "nowhere"], "nowhere"),
        (["search", "demo", "--budget", "10"], "such as 90s"),
        (["search", "demo", "--set", "steps"], "key=value"),
        (["search", "demo", "--config", "none.toml"], "none.toml"),
        (["search", "demo", "--recipe", "evolve"], "evolve-paper"),
        (["compare", "demo", "--policy", "simclr_half"], "simclr-half"),
        (["pretrain", "demo", "--policy", "crop", "--set", "device=tpu"], "one of: cpu"),
        (["evaluate", "demo", "--encoder", "weights.pt"], "weights.pt"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(words, cause):
    result = run(*words, "--json")

    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert not Path("runs").exists()


def test_a_full_disk_loses_no_trial(stripes_file, monkeypatch):
    command = ["compare", stripes_file, "--policy", "crop", "--out", "run", *QUICK]
    sync, journal = os.fsync, Path("run/trials.jsonl")

    def sync_until_full(descriptor):
        if journal.exists() and journal.read_bytes().count(b"\n") == 2:
            os.truncate(journal, journal.stat().st_size - 20)
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync_until_full)
        stopped = run(*command)
    assert stopped.exit_code == 1
    assert "Free some space" in stopped.stderr
    first_line = journal.read_text().splitlines()[0]

    assert run(*command).exit_code == 0
    assert journal.read_text().splitlines()[0] == first_line
    assert list(Run("run").trials.seed) == [0, 1, 2]


def test_help_starts_without_torch():
    code = "import sys; from augsearch.cli.app import app; print({'torch', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def is_alive(group):
    """Zombies count as gone: a container may have nobody to reap them."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True)
    return any(
        int(pgid) == group and "Z" not in state for pgid, state in map(str.split, listing.splitlines())
    )


@pytest.mark.skipif(os.name != "posix", reason="uses process groups")
def test_workers_end_with_a_killed_parent_and_the_command_resumes_to_the_inline_result(stripes_file):
    evolve = ["--strategy", "evolve", "--set", "evolve.population=4", "--set", "evolve.generations=2"]
    words = ["search", str(stripes_file), *evolve, *FEW_STEPS, "--set", "trial_steps=10"]
    command = [sys.executable, "-m", "augsearch", *words, "--out", "killed", "--workers", "2"]
    journal = Path("killed/trials.jsonl")

    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (journal.exists() and journal.read_bytes().count(b"\n") >= 3):
            time.sleep(0.02)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    deadline = time.monotonic() + 60
    while is_alive(process.pid):
        assert time.monotonic() < deadline, "a worker outlived its parent"
        time.sleep(0.1)
    finished = journal.read_bytes().rpartition(b"\n")[0]

    assert run(*words, "--out", "killed", "--workers", 2).exit_code == 0
    assert run(*words, "--out", "inline", "--set", "inline=true").exit_code == 0

    assert journal.read_bytes().startswith(finished)
    killed, inline = (
        Run(name).trials.drop(columns="seconds").set_index("key") for name in ("killed", "inline")
    )
    assert killed.sort_index().equals(inline.sort_index())
    assert journal.read_bytes().count(b"\n") == len(inline)
    assert Run("killed").policy == Run("inline").policy


def test_the_version_is_the_packages():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert run("--version").stdout == f"augsearch {project['version']}\n"


def test_a_name_that_starts_with_a_tilde_need_not_be_a_home():
    Path("~draft.toml").write_text("size = 20")
    assert json.loads(run("inspect", "demo", "--config", "~draft.toml", "--json").stdout)["view_size"] == [
        20,
        20,
    ]
    run("export", "crop", "--to", "torchvision", "--out", "~draft.py")
    assert "RandomHorizontalFlip" in Path("~draft.py").read_text()


def test_settings_that_nest_without_end_are_refused():
    Path("deep.toml").write_text("exclude = " + "[" * 5000)
    assert run("inspect", "demo", "--config", "deep.toml").exit_code == 2


def test_a_class_name_that_the_console_cannot_show_is_escaped(stripes):
    for name, image in zip(["猫", "dog"] * 10, stripes(20, 0)[0], strict=True):
        (folder := Path("pets", name)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{image.sum()}.png")
    command = [sys.executable, "-m", "augsearch", "inspect", "pets"]
    shown = subprocess.run(
        command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True
    )
    assert rb"\u732b" in shown.stdout
