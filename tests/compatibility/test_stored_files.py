import base64
import gzip
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import augsearch
from augsearch import InputError, Policy, Run
from augsearch.policy.schema import digest_of
from augsearch.report.sentences import verdict_line
from tests.compatibility.make_files import COMMANDS, EVERY_FIELD, PORTABLE, WITH_HEADS, first_features

NEWER = "is in format 9, but this augsearch reads formats up to [0-8]. Upgrade augsearch."


def test_the_policy_means_what_it_meant(stored_files):
    policy = Policy.load("policy.json")
    assert (policy, policy.origin) == (EVERY_FIELD, EVERY_FIELD.origin)


def test_a_policy_of_format_2_keeps_its_heads_and_its_digest():
    policy = Policy.load(Path(__file__).with_name("policy-format2.json"))
    assert policy == WITH_HEADS
    assert policy.heads == {"all": (0, 1, 2, 3, 4), "colour": (0, 1)}
    assert digest_of(policy)[:12] == "1552582d441e"


def test_the_weights_give_the_features_that_they_gave(stored_files):
    expected = json.loads((stored_files / "features.json").read_text())
    np.testing.assert_allclose(first_features("encoder.safetensors"), expected, rtol=1e-4)


def test_weights_with_an_adapter_give_the_features_that_they_gave(tmp_path):
    stored, path = Path(__file__).with_name("weights-format2"), tmp_path / "encoder.safetensors"
    path.write_bytes(gzip.decompress((stored / "encoder.safetensors.gz").read_bytes()))
    assert "adapter.weight" in safetensors.numpy.load_file(path)
    expected = json.loads((stored / "features.json").read_text())
    np.testing.assert_allclose(first_features(path), expected, rtol=1e-4)


def test_an_export_takes_the_normalisation_from_the_weights(format1):
    shutil.copy("encoder.safetensors", "pretrain")
    source = augsearch.export("pretrain", "torchvision")
    found = [float(re.search(rf"^{name} = .([\d.]+)", source, re.MULTILINE)[1]) for name in ("MEAN", "STD")]
    assert found == pytest.approx([0.3093, 0.3808], abs=1e-3)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_run_opens_and_its_command_finds_it_finished(stored_files, name):
    before = (stored_files / name / "run.json").read_bytes()
    stored = json.loads(before)["result"]

    run = COMMANDS[name](name)

    assert (stored_files / name / "run.json").read_bytes() == before
    assert [row.mean for row in run.rows] == [row["mean"] for row in stored["rows"]]
    assert (run.verdict and run.verdict.gain) == (stored["verdict"] and stored["verdict"]["gain"])
    assert len(run.trials) == stored["trials"]
    assert run.policy == Policy.load("crop" if name == "compare" else name)


@pytest.mark.parametrize(
    ("name", "figure"),
    [
        ("auto", "scores in each round"),
        ("dda", "LID over the search"),
        ("evolve", "Fitness by generation"),
    ],
)
def test_a_search_gets_its_report_again(stored_files, name, figure):
    explained = augsearch.explain(name, settings={"explain.features": False, "explain.landscapes": False})
    assert figure in explained["report"].read_text("utf-8")


def with_names(folder):
    """Makes a stored search one on patients, against another run, as format 1 would have written it."""
    for path in (folder / "run.json", folder / "trials.jsonl"):
        text = path.read_text()
        for key in ("policy", "name", "against"):
            text = re.sub(f'"{key}": ?"simclr"', f'"{key}": "runs/Okafor-search"', text)
        path.write_text(text)
    record = json.loads((folder / "run.json").read_text())
    result = record["result"]
    result["policies"] = {
        name.replace("simclr", "runs/Okafor-search"): p for name, p in result["policies"].items()
    }
    result["verdict"] |= {"by_group": {"Okafor 7": 1.5}, "outcome": "worse", "gain": -4, "interval": [-5, -3]}
    named = {"test_groups": ["Okafor 7"], "baseline": "runs/Okafor-search", "init": "Okafor-pretrain"}
    for table in ("settings", "given"):
        record[table] |= named
    record["data"] |= {"name": "Okafor", "warnings": ["Okafor.csv has no label column."]}
    record["data"]["source"] |= {"data": "/gone/Okafor", "group_by": "Okafor [0-9]"}
    (folder / "run.json").write_text(json.dumps(record))


def test_names_and_pixels_stay_with_their_owner_and_leave_a_rebuilt_report(format1):
    folder = format1 / "dda"
    with_names(folder)
    sheet = f'<h3>Okafor</h3><img src="data:image/png;base64,{base64.b64encode(b"pixels").decode()}" alt="Okafor">'
    (folder / "report.html").write_text(f"<!-- begin views -->\n{sheet * 2}<!-- end views -->")
    (folder / "earlier" / "2").mkdir(parents=True)

    run = Run(folder)
    assert (run.verdict.against, run.verdict.by_group) == ("runs/Okafor-search", {"Okafor 7": 1.5})
    assert "runs/Okafor-search" in set(run.trials.name)
    assert (run.look, run.level) == (3, 0.95)
    assert run.policy == run.found == Policy.load(folder)
    assert verdict_line(folder).endswith("which policy.json holds: use given policy instead.")

    explained = augsearch.explain(folder)
    for path in (run.report, *explained["figures"].values(), *explained["tables"].values()):
        assert b"Okafor" not in path.read_bytes()
    assert b"image/png" not in run.report.read_bytes()
    assert [path.read_bytes() for path in folder.glob("pictures/*")] == [b"pixels"] * 2
    assert "were not widened for that" in run.report.read_text("utf-8")


def test_a_run_of_format_1_is_not_extended(format1):
    with pytest.raises(InputError, match=r"(?s)earlier version.*give out= another folder"):
        augsearch.pretrain("demo", "crop", settings=PORTABLE | {"steps": 3}, out="pretrain")


def test_what_a_run_of_format_1_trained_on_is_found_again(format1):
    """It pretrained on 60 digits, which the split of that format chose."""
    shutil.copy("encoder.safetensors", "pretrain")
    known = augsearch.evaluate("demo", "pretrain", settings={"split_seed": 3})
    assert known["split"]["pretrained_on_test"] == "no"
    kept = augsearch.evaluate("demo", "pretrain", settings={"split_seed": 3, "leaks": "keep"})
    assert kept["split"]["pretrained_on_test"] == "yes"
    assert augsearch.evaluate("demo", "encoder.safetensors")["split"]["pretrained_on_test"] == "unknown"


def test_a_run_whose_data_is_now_split_otherwise_is_left_alone_and_gives_its_verdict(format1):
    path = format1 / "dda" / "run.json"
    path.write_text(re.sub('"fingerprint": "[^"]+"', '"fingerprint": "other"', path.read_text()))
    before = {each: each.read_bytes() for each in path.parent.glob("[!.]*.*")}

    with pytest.raises(InputError, match=r"(?s)earlier version.*Its verdict was: .*give out= another folder"):
        COMMANDS["dda"]("dda")
    assert {each: each.read_bytes() for each in path.parent.glob("[!.]*.*")} == before


@pytest.mark.parametrize(
    ("path", "read"), [("policy.json", Policy.load), ("dda/run.json", lambda _: Run("dda"))]
)
def test_newer_json_is_refused_whatever_else_it_holds(format1, path, read):
    (format1 / path).write_text('{"format": 9, "layout": "another"}')
    with pytest.raises(InputError, match=NEWER):
        read(path)


@pytest.mark.parametrize(
    "read",
    [lambda: augsearch.evaluate("demo", "pretrain"), lambda: augsearch.export("pretrain", "torchvision")],
    ids=["evaluate", "export"],
)
def test_newer_weights_are_refused_whatever_else_they_hold(format1, read):
    metadata = {"augsearch": '{"format": 9, "layout": "another"}'}
    safetensors.numpy.save_file({"weight": np.zeros(1)}, "pretrain/encoder.safetensors", metadata)
    with pytest.raises(InputError, match=NEWER):
        read()
