"""Frozen published encoders run in bf16 on the CPU, and nothing else does."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from PIL import Image
from torch import nn
from torch.nn.functional import scaled_dot_product_attention

import augsearch
from augsearch.augment.sampled import resize_batch
from augsearch.data.cache.pixels import MappedPixels
from augsearch.data.dataset import Samples
from augsearch.encoders.class_token import finish_only_class_token
from augsearch.encoders.encoder import EncoderPlan, Running
from augsearch.encoders.packed_weights import PackedWeights, bears_bf16
from augsearch.encoders.weights import WeightsCard, serialise
from augsearch.scoring.encoding import plain_batches
from augsearch.scoring.frozen import FrozenEncoder
from augsearch.training.monitor import Monitor

CPU, SIZE = torch.device("cpu"), (32, 32)
IMAGES = torch.rand(6, 3, *SIZE, generator=torch.Generator().manual_seed(0))


def plan_of(name, precision="bf16", published=True):
    card = WeightsCard(encoder=name, size=SIZE, mean=(0.5,) * 3, std=(0.25,) * 3, published=published)
    plan = EncoderPlan(card, running=Running(precision))
    torch.manual_seed(0)
    return plan.starting_from(serialise(plan.backbone()))


def error(found, expected):
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def samples_of(pixels, folder):
    pixels.tofile(folder / "pixels")
    return Samples(MappedPixels(folder / "pixels", pixels.shape, pixels.dtype.name), np.arange(len(pixels)))


@pytest.mark.parametrize("name", ["test_resnet", "test_vit", "test_convnext"])
@pytest.mark.parametrize("is_deep", [False, True])
@torch.no_grad()
def test_bf16_is_near_fp32_whatever_the_batch_and_keeps_the_weights(name, is_deep):
    plan = plan_of(name).at_several_depths() if is_deep else plan_of(name)
    encoder = plan.for_inference(CPU)
    found = encoder(IMAGES)

    assert found.dtype == torch.float32
    assert 1e-4 < error(found, plan.build(CPU).eval()(IMAGES)) < 0.03
    assert error(encoder(IMAGES[2:3]), found[2:3]) < 0.01
    assert serialise(encoder.backbone) == plan.weights.content


@torch.no_grad()
def test_other_encoders_stay_exact():
    own = replace(plan_of("test_resnet"), factory=plan_of("test_resnet").backbone)
    with_many_batch_norms = plan_of("mobilenetv3_small_050")
    for plan in (
        plan_of("test_resnet", "fp32"),
        plan_of("test_resnet", published=False),
        own,
        with_many_batch_norms,
    ):
        assert torch.equal(plan.for_inference(CPU)(IMAGES), plan.build(CPU).eval()(IMAGES))


def test_the_default_reference_bears_bf16():
    with torch.device("meta"):
        assert bears_bf16(timm.create_model("resnet18"))


@pytest.mark.parametrize(
    "options", [{}, {"is_causal": True}, {"scale": 1.0}, {"attn_mask": torch.ones(9, 9).triu().bool()}]
)
def test_attention_keeps_its_options(options):
    parts = torch.randn(3, 2, 4, 9, 16, generator=torch.Generator().manual_seed(0))
    with PackedWeights().autocast():
        found = scaled_dot_product_attention(*parts, **options)
    assert error(found.float(), scaled_dot_product_attention(*parts, **options)) < 0.02


def test_a_weight_that_is_computed_in_the_pass_is_not_remembered():
    weight, packed = torch.ones(1, 4), PackedWeights()
    for expected in (4, 8):
        with packed.autocast():
            assert nn.functional.linear(torch.ones(1, 4), weight, None).item() == expected
        weight *= 2


@pytest.mark.parametrize(("pool", "tokens"), [("token", 1), ("avg", 7)])
@torch.no_grad()
def test_a_vit_finishes_only_the_tokens_that_it_pools(pool, tokens):
    vit = timm.create_model("test_vit", img_size=32, num_classes=0, global_pool=pool, reg_tokens=2).eval()
    expected, seen = vit(IMAGES), []
    finish_only_class_token(vit)
    vit.blocks[-1].mlp.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].shape[1]))

    torch.testing.assert_close(vit(IMAGES), expected)
    assert seen == [tokens]


def test_the_cache_keeps_the_precisions_apart(tmp_path):
    samples = samples_of((255 * IMAGES).byte().numpy(), tmp_path)
    plans = plan_of("test_resnet"), plan_of("test_resnet", "fp32"), plan_of("test_resnet", published=False)
    rounded, exact, unpublished = (FrozenEncoder(plan, CPU, Monitor()).of_images(samples) for plan in plans)

    assert 1e-4 < error(rounded, exact) < 0.03
    np.testing.assert_array_equal(unpublished, exact)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_images_of_the_right_size_get_the_values_that_resizing_gives(tmp_path, kind):
    pixels = np.random.default_rng(0).integers(np.iinfo(kind).max + 1, size=(2, 3, *SIZE), dtype=kind)
    (found,) = plain_batches(samples_of(pixels, tmp_path), SIZE, CPU)
    assert torch.equal(found, resize_batch(torch.from_numpy(pixels), SIZE))


@torch.no_grad()
def test_features_of_published_weights_follow_the_precision(tmp_path):
    torch.manual_seed(0)
    model, files = timm.create_model("test_resnet", num_classes=0).eval(), tmp_path / "images"
    model.bn1.running_var += 0.5
    timm.models._hub.save_for_hf(model, tmp_path / "model", safe_serialization=True)
    safetensors.torch.save_file(model.state_dict(), tmp_path / "weights.safetensors")
    files.mkdir()
    for number, image in enumerate(np.random.default_rng(0).integers(256, size=(10, 90, 90, 3), dtype="u1")):
        Image.fromarray(image).save(files / f"{number}.png")
    small = [Image.open(path).resize(SIZE, Image.Resampling.BILINEAR) for path in sorted(files.iterdir())]
    mean, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    expected = model(((torch.tensor(np.stack(small)) / 255 - mean) / std).permute(0, 3, 1, 2)).numpy()
    before = copy.deepcopy(model.state_dict())

    def features(weights, precision, **more):
        settings = {"device": "cpu", "size": 32, "precision": precision} | more
        return augsearch.features(files, weights, settings=settings)["features"]

    assert error(features(tmp_path / "model", "fp32"), expected) < 1e-5
    assert 1e-4 < error(features(tmp_path / "model", "bf16"), expected) < 0.03
    np.testing.assert_array_equal(features(model, "bf16"), features(model, "fp32"))
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    from_file = (
        features(tmp_path / "weights.safetensors", each, encoder="test_resnet") for each in ("fp32", "bf16")
    )
    np.testing.assert_array_equal(*from_file)


def test_features_refuses_a_size_that_the_network_cannot_take():
    with pytest.raises(augsearch.InputError, match="cannot take 1-channel views of 3x3"):
        augsearch.features("demo", "untrained", settings={"encoder": "six-conv", "size": 3, "sample": 50})
