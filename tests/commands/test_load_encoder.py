import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from torch import nn

import augsearch
from augsearch import InputError

ON_CPU = {"device": "cpu"}


def planes(images):
    return torch.from_numpy(images).permute(0, 3, 1, 2) / 255


def own():
    return nn.Sequential(nn.Conv2d(3, 6, 3), nn.BatchNorm2d(6), nn.AdaptiveAvgPool2d(1))


@pytest.mark.parametrize(
    ("name", "size"), [("small", 12), ("six-conv", 16), ("test_resnet", 24), ("test_vit", 20), (own, 16)]
)
def test_the_module_gives_what_features_gives(quick, stripes, name, size):
    images, _ = stripes(40, 2)
    run = quick("pretrain", "crop", data=images, encoder=name, settings={"size": size, "steps": 2})
    mine = None if isinstance(name, str) else name
    given, more = (run, {}) if mine is None else (mine, {"init": str(run.path)})
    expected = augsearch.features(images, given, settings=ON_CPU | more)["features"]

    for source in (run, str(run.path), run.weights):
        encoder = augsearch.load_encoder(source, mine)
        assert not any(layer.training for layer in encoder.modules())
        found = pickle.loads(pickle.dumps(encoder))(planes(images))
        np.testing.assert_allclose(found.detach(), expected, atol=1e-4)
    np.testing.assert_allclose(
        augsearch.features(images, encoder, settings=ON_CPU)["features"], expected, atol=1e-4
    )
    encoder.train()(planes(images)).square().sum().backward()
    assert next(encoder.parameters()).grad.any()
    if mine is not None:
        with pytest.raises(InputError, match=r"encoder of your own.*encoder=\.\.\."):
            augsearch.load_encoder(run)


@pytest.fixture
def format1(tmp_path):
    stored = Path(__file__).parents[1] / "compatibility" / "format1" / "encoder.safetensors.gz"
    (tmp_path / "old.safetensors").write_bytes(gzip.decompress(stored.read_bytes()))
    return tmp_path / "old.safetensors"


def test_weights_of_format_1_load(format1):
    images = np.random.default_rng(0).integers(256, size=(12, 16, 16, 1), dtype=np.uint8)
    expected = augsearch.features(images, format1, settings=ON_CPU)["features"]
    np.testing.assert_allclose(augsearch.load_encoder(format1)(planes(images)).detach(), expected, atol=1e-4)


def test_an_image_of_another_aspect_is_padded_and_not_stretched(format1):
    encoder = augsearch.load_encoder(format1)
    square = torch.full((1, 1, *encoder.size), 0.75)
    square[..., 6:10, 6:10] = 0
    torch.testing.assert_close(encoder(square[:, :, 4:-4]), encoder(square))


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (torch.full((1, 1, 16, 16), 200.0), "from 200 to 200"),
        (torch.full((1, 1, 16, 16), -2.0), "leave standardising"),
        (torch.zeros(1, 1, 16, 16, dtype=torch.uint8), "got torch.uint8"),
        (torch.zeros(1, 3, 16, 16), r"\[B, 1, H, W\]"),
    ],
)
def test_images_of_another_kind_are_refused(format1, images, message):
    with pytest.raises(InputError, match=message):
        augsearch.load_encoder(format1)(images)


def test_what_holds_no_weights_of_ours_is_refused(tmp_path):
    safetensors.torch.save_file(own().state_dict(), tmp_path / "theirs.safetensors")
    for name, message in (
        ("gone", "does not exist"),
        (".", "holds no"),
        ("theirs.safetensors", "not record"),
    ):
        with pytest.raises(InputError, match=message):
            augsearch.load_encoder(tmp_path / name)


def test_a_pretrained_module_gets_the_size_of_one(quick):
    images, pretrained = np.random.default_rng(0).integers(256, size=(20, 80, 80, 3), dtype=np.uint8), own()
    for parameter in pretrained[1].parameters():
        nn.init.normal_(parameter)
    for side, encoder in ((32, own()), (64, pretrained)):
        run = quick("pretrain", "crop", data=images, encoder=encoder, out=str(side), settings={"steps": 1})
        assert augsearch.load_encoder(run, own).size == (side, side)


@pytest.mark.parametrize(
    ("options", "side"), [({"dynamic_img_size": False}, 42), ({"dynamic_img_size": True}, 70)]
)
def test_a_pretrained_transformer_gets_a_size_that_it_takes(quick, options, side):
    images = np.random.default_rng(0).integers(256, size=(20, 80, 80, 3), dtype=np.uint8)
    network = timm.create_model("test_vit", img_size=42, patch_size=14, num_classes=0, **options)
    for parameter in network.norm.parameters():
        nn.init.normal_(parameter)
    run = quick("pretrain", "crop", data=images, encoder=network, settings={"steps": 1})
    assert augsearch.load_encoder(run, network).size == (side, side)
