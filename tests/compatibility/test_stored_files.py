import json
import re
import shutil

import numpy as np
import pytest
import safetensors.numpy

import augsearch
from augsearch import InputError, Policy, Run
from tests.compatibility.make_files import COMMANDS, EVERY_FIELD, first_features

NEWER = "is in format 2, but this augsearch reads formats up to 1. Upgrade augsearch."


def test_the_policy_means_what_it_meant(format1):
    policy = Policy.load("policy.json")
    assert (policy, policy.origin) == (EVERY_FIELD, EVERY_FIELD.origin)


def test_the_weights_give_the_features_that_they_gave(format1):
    expected = json.loads((format1 / "features.json").read_text())
    np.testing.assert_allclose(first_features("encoder.safetensors"), expected, rtol=1e-4)


def test_an_export_takes_the_normalisation_from_the_weights(format1):
    shutil.copy("encoder.safetensors", "pretrain")
    source = augsearch.export("pretrain", "torchvision")
    found = [float(re.search(rf"^{name} = .([\d.]+)", source, re.MULTILINE)[1]) for name in ("MEAN", "STD")]
    assert found == pytest.approx([0.3093, 0.3808], abs=1e-3)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_run_opens_and_its_command_finds_it_finished(format1, name):
    before = (format1 / name / "run.json").read_bytes()
    stored = json.loads(before)["result"]

    run = COMMANDS[name](name)

    assert (format1 / name / "run.json").read_bytes() == before
    assert [row.mean for row in run.rows] == [row["mean"] for row in stored["rows"]]
    assert (run.verdict and run.verdict.gain) == (stored["verdict"] and stored["verdict"]["gain"])
    assert len(run.trials) == stored["trials"]
    assert run.policy == Policy.load("crop" if name == "compare" else name)


@pytest.mark.parametrize(
    ("name", "figure"),
    [("auto", "Did the ranking hold?"), ("dda", "LID over the search"), ("evolve", "distinct chromosomes")],
)
def test_a_search_gets_its_report_again(format1, name, figure):
    explained = augsearch.explain(name, settings={"explain.features": False, "explain.landscapes": False})
    assert figure in explained["report"].read_text("utf-8")


@pytest.mark.parametrize(
    ("path", "read"), [("policy.json", Policy.load), ("dda/run.json", lambda _: Run("dda"))]
)
def test_newer_json_is_refused_whatever_else_it_holds(format1, path, read):
    (format1 / path).write_text('{"format": 2, "layout": "another"}')
    with pytest.raises(InputError, match=NEWER):
        read(path)


@pytest.mark.parametrize(
    "read",
    [lambda: augsearch.evaluate("demo", "pretrain"), lambda: augsearch.export("pretrain", "torchvision")],
    ids=["evaluate", "export"],
)
def test_newer_weights_are_refused_whatever_else_they_hold(format1, read):
    metadata = {"augsearch": '{"format": 2, "layout": "another"}'}
    safetensors.numpy.save_file({"weight": np.zeros(1)}, "pretrain/encoder.safetensors", metadata)
    with pytest.raises(InputError, match=NEWER):
        read()
