import os
import threading

import pytest
import safetensors.torch
import timm
import torch

from augsearch import InputError
from augsearch.encoders.architectures import create_backbone
from augsearch.encoders.convnets import CONVNETS
from augsearch.encoders.planning import plan_encoder
from augsearch.encoders.weights import WeightsCard, serialise
from augsearch.training.monitor import Monitor

CPU = torch.device("cpu")


def card(encoder="small", channels=3):
    return WeightsCard(encoder=encoder, size=(32, 32), mean=(0.5,) * channels, std=(0.2,) * channels)


def test_the_papers_network_has_its_size():
    network = CONVNETS["six-conv"](3)
    assert sum(parameter.numel() for parameter in network.parameters()) == pytest.approx(1.13e6, rel=0.005)
    assert network(torch.zeros(2, 3, 32, 32)).shape == (2, 4096)


@pytest.mark.parametrize("prefix", ["", "module.", "model.backbone."])
def test_a_checkpoint_loads_from_under_any_prefix(tmp_path, capsys, prefix):
    network = CONVNETS["small"](3)
    state = {prefix + name: value for name, value in network.state_dict().items()}
    torch.save({"state_dict": state | {"head.weight": torch.ones(2)}, "epoch": 3}, tmp_path / "last.ckpt")
    loaded = plan_encoder(card(), named=False, init=str(tmp_path / "last.ckpt")).build(CPU)
    torch.testing.assert_close(loaded.backbone.state_dict(), network.state_dict())
    assert ("prefix" in capsys.readouterr().err) == bool(prefix)


@pytest.mark.parametrize(
    ("saved", "wanted", "message"),
    [
        ("resnet10t", "small", r"0.weight is \(24, 3, 3, 3\), not \(32, 3, 3, 3\)"),
        ("resnet14t", "resnet10t", "is \\("),
        ("resnet34", "resnet18", "no place"),
    ],
)
def test_weights_of_another_architecture_are_refused(tmp_path, saved, wanted, message):
    safetensors.torch.save_file(timm.create_model(saved).state_dict(), tmp_path / "w.safetensors")
    with pytest.raises(InputError, match=message):
        plan_encoder(card(wanted), named=True, init=str(tmp_path / "w.safetensors"))


def test_our_weights_bring_their_architecture_and_normalisation(tmp_path):
    stored = card("six-conv").model_copy(update={"mean": (0.1, 0.2, 0.3)})
    (tmp_path / "w.safetensors").write_bytes(serialise(CONVNETS["six-conv"](3), stored))
    assert plan_encoder(card(), named=False, init=str(tmp_path / "w.safetensors")).card == stored


def test_pickled_code_is_never_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": MakesFolder()}, tmp_path / "w.pt")
    with pytest.raises(InputError, match="never run"):
        plan_encoder(card(), named=False, init=str(tmp_path / "w.pt"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["w.pt", "w.safetensors"])
@pytest.mark.parametrize("content", [b"", b"not weights at all"])
def test_a_damaged_file_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        plan_encoder(card(), named=False, init=str(tmp_path / name))


def test_unknown_names_get_the_near_ones(context_for):
    with pytest.raises(InputError, match=r"Did you mean .*resnet18"):
        context_for(encoder="resnet-18")
    with pytest.raises(InputError, match=r"Those of resnet18: .*a1_in1k"):
        context_for(init="resnet18.nope")


def test_a_vit_trains_on_multi_crop_views_that_its_patch_does_not_divide(context_for):
    context = context_for(encoder="test_vit", method="dino", size="20x36", batch_size=4)
    _, losses = context.pretraining(context.space.base, "dino", 2, 0).run(CPU, Monitor())
    assert losses.isfinite().all()
    assert losses[0] != losses[1]


def test_an_encoder_that_takes_one_size_is_refused_before_training(context_for):
    def flat():
        return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 16 * 16, 8))

    with pytest.raises(InputError, match="cannot take 3-channel views of 7x7"):
        context_for(flat, method="swav")


def test_an_encoder_that_cannot_be_sent_is_refused_at_once():
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"cannot be sent to a worker.*lock"):
        plan_encoder(card(), named=False, own=lambda: lock and torch.nn.Flatten())


def test_an_encoder_with_an_unknown_tag_is_refused():
    with pytest.raises(InputError, match=r"Unknown encoder 'resnet18\.mine'"):
        create_backbone("resnet18.mine", 3, (32, 32))
