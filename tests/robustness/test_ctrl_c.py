import itertools
import json
import pkgutil

from typer.testing import CliRunner

from augsearch.cli.app import app

SETTINGS = ["strategy=dda", "inline=true", "steps=3", "batch_size=16", "device=cpu", "threads=1"]
PHASES = {
    "reading": ("augsearch.data.cache.writer.resize", 150),
    "planning": ("augsearch.experiment.running.planned", 1),
    "training": ("augsearch.training.loop.rate_factor", 40),
    "report": ("augsearch.experiment.running.write_report", 1),
}
"""A function of each phase, and the call of it that Ctrl-C interrupts."""


def interrupted(function, at):
    calls = itertools.count(1)

    def call(*arguments):
        if next(calls) == at:
            raise KeyboardInterrupt
        return function(*arguments)

    return call


def test_after_ctrl_c_in_each_phase_the_same_command_ends_as_if_undisturbed(
    stripes_file, tmp_path, monkeypatch
):
    def search(out):
        words = ["search", str(stripes_file), "--json", "--out", str(tmp_path / out)]
        return CliRunner().invoke(app, words + [f"--set={each}" for each in SETTINGS], catch_exceptions=False)

    reports = []
    monkeypatch.setattr(PHASES["report"][0], lambda folder, *others: reports.append(folder.path.name))
    monkeypatch.setenv("AUGSEARCH_CACHE", str(tmp_path / "cache"))
    for phase, (name, at) in PHASES.items():
        with monkeypatch.context() as patch:
            patch.setattr(name, interrupted(pkgutil.resolve_name(name), at))
            stopped = search("run")
        assert (stopped.exit_code, "repeat the command" in stopped.stderr) == (1, True), phase
    journal = (tmp_path / "run/trials.jsonl").read_bytes()
    resumed = json.loads(search("run").stdout)
    monkeypatch.setenv("AUGSEARCH_CACHE", str(tmp_path / "another cache"))
    undisturbed = json.loads(search("undisturbed").stdout)

    assert reports == ["run", "undisturbed"]
    assert (tmp_path / "run/trials.jsonl").read_bytes() == journal
    assert len(journal.splitlines()) == undisturbed["trials"]
    assert resumed["verdict"] == undisturbed["verdict"]
    assert len({path.read_bytes() for path in tmp_path.glob("*/encoder.safetensors")}) == 1
