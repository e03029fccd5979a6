"""Models of the transformers library, against the library's own output."""

import json
import sys

import pytest
import safetensors.torch
import torch

import augsearch
from augsearch import InputError
from augsearch.encoders.feature_maps import feature_maps
from augsearch.encoders.patch_sizes import named_patch_side
from augsearch.encoders.planning import plan_encoder
from augsearch.encoders.trainable import Trainable
from augsearch.encoders.weights import WeightsCard, serialise

transformers = pytest.importorskip("transformers")

CPU = torch.device("cpu")
SIZE = (28, 42)
VIT = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "image_size": 56,
    "patch_size": 14,
}
WIDE = VIT | {"intermediate_size": 32}
TEXT = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
RESNET = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1], "id2label": {0: "a secret"}}
ANY_SIZE = {"interpolate_pos_encoding": True}
# The class, its configuration, and the features that it gives by itself.
MODELS = {
    "dinov2": ("Dinov2ForImageClassification", VIT, lambda model, x: model.dinov2(x).pooler_output),
    "registers": ("Dinov2WithRegistersModel", VIT, lambda model, x: model(x).pooler_output),
    "vit": ("ViTForImageClassification", WIDE, lambda model, x: model.vit(x, **ANY_SIZE)[0][:, 0]),
    "resnet": (
        "ResNetForImageClassification",
        RESNET,
        lambda model, x: model.resnet(x).pooler_output.flatten(1),
    ),
    "clip": (
        "CLIPModel",
        {"vision_config": WIDE, "text_config": TEXT},
        lambda model, x: model.vision_model(x, **ANY_SIZE).pooler_output,
    ),
}


def card(channels=3, size=SIZE):
    return WeightsCard(encoder="small", size=size, mean=(0.3,) * channels, std=(0.2,) * channels)


def saved(kind, folder, **options):
    name, config, _ = MODELS[kind]
    model_class = getattr(transformers, name)
    torch.manual_seed(0)
    model = model_class(model_class.config_class(**config)).eval()
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder, **options)
    (folder / "preprocessor_config.json").write_text(
        json.dumps({"image_mean": [0.1] * 3, "image_std": [0.4] * 3})
    )
    return model


def expected(kind, model, images):
    return MODELS[kind][2](model, (images - 0.1) / 0.4)


@pytest.mark.parametrize("kind", MODELS)
def test_a_folder_gives_the_librarys_features_and_so_do_the_weights_that_a_run_stores(tmp_path, kind):
    model, images = saved(kind, tmp_path / "model", max_shard_size="100KB"), torch.rand(2, 3, *SIZE)
    plan = plan_encoder(card(), named=False, init=str(tmp_path / "model"))
    encoder, path = plan.build(CPU).eval(), tmp_path / "ours.safetensors"
    path.write_bytes(serialise(encoder.backbone, plan.card))
    again = plan_encoder(card(), named=False, init=str(path))
    for each in (encoder, augsearch.load_encoder(path), again.build(CPU).eval()):
        torch.testing.assert_close(each(images), expected(kind, model, images), atol=1e-4, rtol=1e-4)
    assert again.identity == plan.identity
    assert "secret" not in plan.card.model_dump_json()
    assert {named_patch_side(None, str(each)) for each in (path, tmp_path / "model")} == {
        1 if kind == "resnet" else 14
    }

    grey = plan_encoder(card(channels=1), named=False, init=str(tmp_path / "model")).build(CPU).eval()
    torch.testing.assert_close(grey(images[:, :1]), encoder(images[:, [0, 0, 0]]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["vit", "resnet", "dinov2"])
def test_a_module_works_as_it_is_with_its_processors_normalisation(tmp_path, kind):
    model, images = saved(kind, tmp_path), torch.rand(2, 3, *SIZE)
    # A ViT gets a random pooler here.
    given = (transformers.AutoModel if kind == "vit" else type(model)).from_pretrained(tmp_path)
    keys = set(given.state_dict())
    given(torch.rand(1, 3, 56, 56), output_hidden_states=True)
    plan = plan_encoder(card(), named=False, own=given if kind == "vit" else lambda: given)
    encoder = plan.build(CPU).eval()
    (tmp_path / "ours.safetensors").write_bytes(serialise(encoder.backbone, plan.card))
    for each in (encoder, augsearch.load_encoder(tmp_path / "ours.safetensors", given)):
        torch.testing.assert_close(each(images), expected(kind, model, images), atol=1e-4, rtol=1e-4)
    assert set(given.state_dict()) == keys


def test_a_vit_gives_its_last_tokens_as_a_map_and_can_train_its_last_block(tmp_path):
    model, images = saved("vit", tmp_path), torch.rand(2, 3, *SIZE)
    encoder = plan_encoder(card(), named=False, init=str(tmp_path)).build(CPU).eval()
    (cells,) = feature_maps(encoder, images)
    torch.testing.assert_close(
        cells[:, :, 1, 0], model.vit(encoder.standardised(images), **ANY_SIZE)[0][:, 4]
    )
    names = {name for name, _ in encoder.backbone.named_parameters()}
    trained = names - Trainable(last_blocks=1).frozen_parameters(encoder.backbone)
    assert trained == {name for name in names if ".1." in name or name.startswith("model.layernorm")}


def test_only_dinov2_loads_without_the_library(tmp_path, monkeypatch):
    for kind in ("dinov2", "vit"):
        saved(kind, tmp_path / kind)
    monkeypatch.setitem(sys.modules, "transformers", None)
    plan_encoder(card(), named=False, init=str(tmp_path / "dinov2")).build(CPU)
    with pytest.raises(InputError, match=r"pip install 'augsearch\[transformers\]'"):
        plan_encoder(card(), named=False, init=str(tmp_path / "vit"))


@pytest.mark.parametrize("kind", ["dinov2", "vit"])
def test_a_weight_that_the_file_lacks_is_never_left_random(tmp_path, kind):
    saved(kind, tmp_path)
    state = safetensors.torch.load_file(tmp_path / "model.safetensors")
    del state[f"{kind}.embeddings.cls_token"]
    safetensors.torch.save_file(state, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="cls_token is missing"):
        plan_encoder(card(), named=False, init=str(tmp_path))


def test_a_configuration_cannot_name_code_to_run(tmp_path):
    saved("vit", tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    code = {
        "auto_map": {"AutoModel": "own.Model"},
        "_attn_implementation_internal": "own",
        "attn_implementation": "own",
    }
    config = json.loads((tmp_path / "config.json").read_text()) | code
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert not plan_encoder(card(), named=False, init=str(tmp_path)).card.config.keys() & code.keys()
    for kind, message in (("own", "own code is never run"), ("bert", "no encoder of images")):
        (tmp_path / "config.json").write_text(json.dumps(config | {"model_type": kind}))
        with pytest.raises(InputError, match=message):
            plan_encoder(card(), named=False, init=str(tmp_path))
    assert not (tmp_path / "ran").exists()


def test_the_published_dinov2_gives_the_librarys_features(users_hub_cache):
    try:
        model = transformers.AutoModel.from_pretrained("facebook/dinov2-small", cache_dir=users_hub_cache)
    except OSError:
        pytest.skip("needs facebook/dinov2-small in the hub's cache")
    plan, images = plan_encoder(card(), named=False, init="facebook/dinov2-small"), torch.rand(2, 3, *SIZE)
    assert (plan.card.encoder, plan.card.config) == ("vit_small_patch14_dinov2", None)
    encoder = plan.build(CPU).eval()
    with torch.no_grad():
        torch.testing.assert_close(encoder(images), model(encoder.standardised(images))[1], atol=1e-3, rtol=0)
