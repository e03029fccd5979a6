"""The papers' tables, at a scale that takes seconds."""

import json
import statistics
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest
from scipy import stats


@pytest.fixture
def script(monkeypatch, tmp_path, stripes_file):
    """reproduce/run.py with the further scale `tiny`."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "reproduce")
    monkeypatch.chdir(tmp_path)
    scales = import_module("scales")
    small = scales.SCALES["small"]
    quick = {"size": 16, "steps": 2, "batch_size": 20, "dda.steps": 1, "dda.batch_size": 20, "dda.stages": 1}
    tiny = replace(
        small,
        dda=small.dda | quick | {"inline": True, "device": "cpu", "precision": "fp32"},
        dda_data=small.dda_data | {"tools": scales.Data(stripes_file.name, 1)},
        dda_claim_seeds={"SimCLR": 2, "DDA": 3},
    )
    monkeypatch.setitem(scales.SCALES, "tiny", tiny)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["run.py", str(stripes_file.parent), *arguments])
        import_module("run").main()

    return run


def test_ddas_claim_is_welchs_interval_on_the_journalled_scores(script):
    script("dda-claim", "--scale", "tiny")

    folder = Path("runs/reproduce/tiny")
    trials = [json.loads(line) for line in (folder / "dda" / "trials.jsonl").read_text().splitlines()]
    dda, simclr = ([each["score"] for each in trials if each["name"] == name] for name in ("DDA", "SimCLR"))
    assert (len(dda), len(simclr)) == (3, 2)
    gain = statistics.mean(dda) - statistics.mean(simclr)
    own, other = statistics.variance(dda) / 3, statistics.variance(simclr) / 2
    half = stats.t.ppf(0.975, (own + other) ** 2 / (own**2 / 2 + other**2)) * (own + other) ** 0.5
    last = (folder / "dda-claim.md").read_text().splitlines()[-1]
    assert last.startswith(f"| DDA | 3 | {statistics.mean(dda):.1f} (")
    assert f"| {gain:+.1f} ({gain - half:+.1f} to {gain + half:+.1f}) |" in last


@pytest.mark.parametrize("scale", ["small", "paper"])
def test_every_table_states_its_cost_without_running(script, scale, capsys):
    names = list(import_module("run").PAPER_OF)
    script(*names, "--cost", "--scale", scale)

    assert [line.split(": about ")[0] for line in capsys.readouterr().out.splitlines()[:-1]] == names
    assert not Path("runs").exists()
