"""Downloads, against a stand-in for the hub on the loopback interface."""

import json

import pytest
import safetensors.torch
import timm
import torch
from huggingface_hub import constants

from augsearch.encoders import hub as hub_module
from augsearch.encoders.planning import plan_encoder
from augsearch.encoders.weights import WeightsCard, serialise
from augsearch.errors import InputError, UnavailableError

CPU = torch.device("cpu")
CARD = WeightsCard(encoder="small", size=(32, 32), mean=(0.3,) * 3, std=(0.2,) * 3)
TAG = "test_resnet.r160_in1k"


def test_a_tag_is_downloaded_once_with_one_line_and_then_needs_no_request(hub, capsys):
    published = timm.create_model(TAG, num_classes=0)
    hub.files["model.safetensors"] = serialise(published)
    first = plan_encoder(CARD, named=False, init=TAG)
    assert capsys.readouterr().err.count("Downloading") == 1
    torch.testing.assert_close(safetensors.torch.load(first.weights.content), dict(published.state_dict()))
    assert first.card.mean == published.pretrained_cfg["mean"]

    hub.requests.clear()
    for name in (TAG, f"timm/{TAG}", f"hf-hub:timm/{TAG}", "test_resnet"):
        assert plan_encoder(CARD, named=False, init=name).identity == first.identity
    assert (hub.requests, capsys.readouterr().err) == ([], "")


def test_anyones_timm_model_brings_its_arguments_and_normalisation(hub, tmp_path, capsys):
    arguments = {"depth": 2, "global_pool": "avg"}
    published = timm.create_model("test_vit", img_size=32, num_classes=0, **arguments).eval()
    hub.files["model.safetensors"] = serialise(published)
    hub.files["config.json"] = json.dumps(
        {
            "architecture": "test_vit",
            "model_args": arguments | {"checkpoint_path": str(tmp_path / "absent.pth")},
            "pretrained_cfg": {"mean": [0.1] * 3, "std": [0.4] * 3},
        }
    ).encode()
    images = torch.rand(2, 3, 32, 32)
    for name in ("lab/vit", "hf-hub:lab/vit"):
        hub.requests.clear()
        encoder = plan_encoder(CARD, named=False, init=name).build(CPU).eval()
        torch.testing.assert_close(encoder(images), published((images - 0.1) / 0.4))
    assert hub.requests == []
    assert capsys.readouterr().err.count("Downloading") == 1


@pytest.mark.parametrize("name", [TAG, "lab/vit"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("offline", "HF_HUB_OFFLINE is set"),
        ("closed", "Check the connection"),
        ("silent", "did not answer in time"),
        (403, "answered 403"),
        (404, "answered 404"),
        (503, "Check the connection"),
    ],
)
def test_weights_that_cannot_be_had_fail_with_no_retry(hub, monkeypatch, capsys, name, fault, message):
    if fault == "offline":
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    elif fault == "closed":
        hub.shutdown()
        hub.server_close()
    elif fault == "silent":
        monkeypatch.setattr(hub_module, "_SECONDS_TO_ANSWER", 0.1)
        hub.answers.clear()
    else:
        hub.status = fault
    with pytest.raises(UnavailableError, match=message):
        plan_encoder(CARD, named=False, init=name)
    assert len(hub.requests) <= (fault not in ("offline", "closed"))
    assert "Downloading" not in capsys.readouterr().err


def test_a_download_that_breaks_off_is_explained(hub, monkeypatch):
    def break_off(*arguments, **options):
        raise RuntimeError("peer closed connection")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", break_off)
    with pytest.raises(
        UnavailableError, match=r"Could not get timm/test_resnet.*peer closed.*repeat the call"
    ):
        plan_encoder(CARD, named=False, init=TAG)


@pytest.mark.parametrize("name", ["runs/mistyped", "elsewhere/last.ckpt"])
def test_a_mistyped_path_is_not_sent_to_the_hub(hub, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    with pytest.raises(InputError, match="neither a weights file"):
        plan_encoder(CARD, named=False, init=name)
    assert hub.requests == []
