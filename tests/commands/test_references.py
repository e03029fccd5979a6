"""Frozen published encoders beside a verdict, from a stand-in for the hub."""

import numpy as np
import pytest
import timm
import torch

import augsearch
from augsearch.encoders.weights import serialise
from augsearch.experiment import references
from augsearch.report.details import details
from augsearch.report.opening import opening
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import ReferenceRecord, Row

TAG = "test_resnet.r160_in1k"
ROW = f"frozen {TAG}"
AUTO = {"strategy": "auto", "steps": 2, "parts": False}


@pytest.fixture
def served(hub, monkeypatch):
    torch.manual_seed(0)
    hub.files["model.safetensors"] = serialise(timm.create_model(TAG, num_classes=0))
    monkeypatch.setattr(references, "RESNET", TAG)
    return hub


def test_a_verdict_ends_with_the_default_reference_and_never_hands_it_on(served, quick, capsys):
    run = quick("search", settings=AUTO)
    record = RunFolder(run.path).record()
    gain = run.verdict.baselines[-1]

    assert [row.policy for row in run.rows] == ["found", "simclr", "crop", "untrained", ROW]
    assert (gain.name, gain.gain) == (ROW, pytest.approx(run.rows[0].mean - run.rows[-1].mean))
    assert gain.interval[0] <= gain.gain <= gain.interval[1]
    assert run.verdict.recommended in record.finished.policies
    assert (record.settings["reference"], record.finished.references[ROW].labels) == ([TAG], 120)
    assert capsys.readouterr().err.count("Downloading") == 1


def test_a_reference_scores_what_the_closed_forms_frozen_row_does(served, quick):
    compared = quick("compare", ["crop"], seeds=2, settings={"reference_size": 48})
    closed = quick(
        "search", out="other", settings=AUTO | {"init": TAG, "reference": TAG, "size": 48, "steps": 10}
    )

    assert (compared.rows[-1].policy, compared.rows[-1].mean) == (ROW, pytest.approx(closed.rows[-1].mean))
    assert [row.policy for row in closed.rows].count(ROW) == 1


def test_the_weights_of_init_come_first_among_them(served, quick):
    other = "test_resnet"
    run = quick("compare", ["crop"], seeds=1, settings={"init": TAG, "reference": other})
    assert [row.policy for row in run.rows] == ["crop", ROW, f"frozen {other}"]


def test_masks_get_a_reference_too(served, quick, stripes):
    images = stripes(40, 0)[0]
    masks = np.zeros((40, 16, 16), np.uint8)
    masks[::2, :8] = masks[1::2, 8:] = 1
    run = quick(
        "compare", ["crop"], data=np.where(masks[..., None], images, images // 4), masks=masks, seeds=2
    )
    assert (run.rows[-1].policy, run.rows[-1].mean > 70) == (ROW, True)


@pytest.mark.parametrize(("data", "settings"), [(None, {"reference": "none"}), ("demo", {"sample": 60})])
def test_none_and_the_demo_ask_the_hub_for_nothing(served, quick, stripes_file, data, settings):
    run = quick("compare", ["crop"], data=data or stripes_file, seeds=1, settings=settings)
    assert ([row.policy for row in run.rows], served.requests) == (["crop"], [])


@pytest.mark.parametrize("settings", [{}, {"reference": TAG}])
def test_offline_the_run_goes_on_without_them(quick, capsys, settings):
    run = quick("compare", ["crop"], seeds=1, settings=settings)

    assert [row.policy for row in run.rows] == ["crop"]
    assert "goes on without scoring the weights" in capsys.readouterr().err


def test_a_name_that_the_hub_does_not_know_and_a_file_are_refused(served, quick, stripes_file):
    served.status = 404
    with pytest.raises(augsearch.InputError, match="Check the name"):
        quick("compare", ["crop"], settings={"reference": "nobody/nothing"})
    with pytest.raises(augsearch.InputError, match="names of published weights"):
        quick("compare", ["crop"], settings={"reference": str(stripes_file)})


def test_size_gives_way_before_labels_do(search_for):
    command, _ = search_for()
    others = 60 + 256

    def fitting(pixels):
        return references._fitting(command.session, command.scoring, pixels)

    assert fitting(224**2 * (others + 120))[0] == 224
    assert fitting(224**2 * (others + 119))[0] == 160
    assert fitting(0)[0] == 32


@pytest.mark.parametrize(
    ("ends", "said"),
    [
        ((2.0, 9.0), ["Start from the published weights x, and do not train from scratch."]),
        ((-1.0, 9.0), ["The found policy is not clearly better than frozen x, which needs no training."]),
        ((-9.0, -1.0), []),
    ],
)
def test_the_advice_follows_the_paired_interval(quick, ends, said):
    record = RunFolder(quick("search", settings=AUTO).path).record()
    row = Row(
        policy="frozen x",
        status="ok",
        trials=(),
        scores=(),
        mean=100,
        interval=(94, 100),
        gain=4,
        gain_interval=ends,
    )
    frozen = {"frozen x": ReferenceRecord(size=(128, 128), labels=120)}
    result = record.finished.model_copy(update={"rows": (*record.finished.rows, row), "references": frozen})

    record = record.model_copy(update={"result": result})
    top = opening(record)

    assert top.rows[-1][:2] == ["frozen x", "100.0"]
    assert top.definitions[-1].endswith("at 128x128 px, with a classifier fitted on 120 labels.")
    assert [each for each in (top.advice.sentence, *top.doubts) if " x," in each] == said
    assert any(step.command.endswith("--set init=x") for step in top.steps) == bool(said)
    assert any("tiny network" in each for each in details(record))
