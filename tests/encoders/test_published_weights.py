"""Weights that were trained elsewhere are recognised, and training spares them."""

import copy

import pytest
import safetensors.torch
import timm
import torch
import torchvision
from torch import nn

from augsearch.encoders.convnets import small
from augsearch.encoders.pretrained import is_pretrained
from augsearch.encoders.weights import serialise
from augsearch.methods.learner import Learner
from augsearch.methods.registry import method_class
from augsearch.training.monitor import Monitor

CPU = torch.device("cpu")


def trained(network, steps=12):
    torch.manual_seed(0)
    optimiser = torch.optim.Adam(network.parameters(), 2e-3)
    for _ in range(steps):
        optimiser.zero_grad()
        (network(2 + torch.randn(4, 3, 32, 32)) - 1).square().mean().backward()
        optimiser.step()
    return network


def without_norms():
    return nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Conv2d(16, 32, 3), nn.AdaptiveAvgPool2d(1))


def initialised(initialise):
    network = without_norms()
    for layer in network[:3:2]:
        initialise(layer.weight)
    return network


def statistics(network):
    return {name: value.clone() for name, value in network.named_buffers() if "running" in name}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    network, path = trained(small(3)), tmp_path_factory.mktemp("weights") / "theirs.safetensors"
    safetensors.torch.save_file(network.state_dict(), path)
    return network, str(path)


@pytest.mark.parametrize(
    "make",
    [
        without_norms,
        lambda: small(3),
        lambda: timm.create_model("test_vit", img_size=32),
        lambda: timm.create_model("test_convnext"),
        lambda: torchvision.models.shufflenet_v2_x0_5(num_classes=4),
    ],
)
def test_training_is_told_from_the_weights(make):
    torch.manual_seed(0)
    network = make()
    network(torch.rand(2, 3, 32, 32))
    assert not is_pretrained(network)
    assert is_pretrained(trained(network))


@pytest.mark.parametrize(
    "initialise",
    [nn.init.orthogonal_, nn.init.kaiming_normal_, nn.init.xavier_uniform_, nn.init.uniform_, nn.init.dirac_],
)
def test_no_initialisation_passes_for_training(initialise):
    torch.manual_seed(0)
    assert not any(is_pretrained(initialised(initialise)) for _ in range(20))


@pytest.mark.parametrize("method", ["simclr", "moco", "byol", "dino"])
def test_at_a_negligible_rate_published_weights_give_the_features_that_they_gave(
    context_for, published, method
):
    context = context_for(init=published[1], learning_rate=1e-12, method=method)
    encoder, _ = context.pretraining(context.space.base, method, 3, 0).run(CPU, Monitor())
    images = torch.rand(4, 3, 16, 16)
    torch.testing.assert_close(encoder.eval()(images), context.encoder.build(CPU).eval()(images))


def test_a_momentum_encoder_and_synchronised_layers_keep_the_statistics_too(context_for, published):
    context = context_for(init=published[1])
    encoder = context.encoder.build(CPU)
    encoder.backbone = timm.layers.convert_sync_batchnorm(encoder.backbone)
    learner = Learner(method_class("moco"), encoder, 256, context.hyperparameters("moco"), [(0, 1)]).train()
    learner([torch.rand(4, 3, 16, 16)] * 2)
    (head,) = learner.heads
    for network, projector in ((learner.encoder, head.student), (learner.teacher, head.teacher)):
        torch.testing.assert_close(statistics(network.backbone), statistics(published[0]))
        assert any(value.any() for name, value in statistics(projector).items() if "mean" in name)


def test_new_layers_on_a_pretrained_trunk_still_learn_their_statistics(context_for, published):
    context = context_for(nn.Sequential(published[0], nn.BatchNorm1d(256)))
    encoder, _ = context.pretraining(context.space.base, "simclr", 2, 0).run(CPU, Monitor())
    torch.testing.assert_close(statistics(encoder.backbone[0]), statistics(published[0]))
    assert encoder.backbone[1].num_batches_tracked == 2


@pytest.mark.parametrize("began_published", [False, True])
def test_our_weights_are_spared_only_if_they_began_as_published_ones(
    context_for, published, tmp_path, began_published
):
    card = context_for(init=published[1] if began_published else None).encoder.card
    (tmp_path / "ours.safetensors").write_bytes(serialise(published[0], card))
    context = context_for(
        init=str(tmp_path / "ours.safetensors"), protocol="finetune", **{"finetune.steps": 1}
    )
    encoder = context.encoder.build(CPU)
    context.scoring.protocol.run(encoder, context.scoring.fit, (16, 16), 0, CPU, Monitor())

    # Adam's first step moves a weight by the learning rate.
    step = (encoder.backbone[0].weight - published[0][0].weight).abs().max().item()
    assert step == pytest.approx(1e-4 if began_published else 1e-3, rel=0.01)
    assert torch.equal(encoder.backbone[1].running_mean, published[0][1].running_mean) == began_published


@pytest.mark.parametrize("give", [lambda network: network, lambda network: lambda: copy.deepcopy(network)])
def test_a_pretrained_module_gets_the_rate_and_normalisation_of_one(context_for, published, give):
    described = copy.deepcopy(published[0])
    described.pretrained_cfg = {"mean": (0.1, 0.2, 0.3), "std": (0.5, 0.5, 0.5)}
    new = small(3)
    new.pretrained_cfg = described.pretrained_cfg
    plain, wrapped, untrained = (
        context_for(give(each)) for each in (published[0], nn.Sequential(described), new)
    )

    assert plain.encoder.card.mean == (0.485, 0.456, 0.406)
    assert wrapped.encoder.card.mean == (0.1, 0.2, 0.3)
    assert untrained.encoder.card.mean == context_for().encoder.card.mean
    assert context_for(give(described), normalise=False).encoder.card.mean == (0, 0, 0)
    assert untrained.hyperparameters("simclr").learning_rate == pytest.approx(1e-3)
    assert plain.hyperparameters("simclr").learning_rate == pytest.approx(1e-4)


def test_a_published_transformer_learns_more_slowly_still(context_for, tmp_path):
    network = trained(timm.create_model("test_vit", img_size=16, num_classes=0), steps=2)
    safetensors.torch.save_file(network.state_dict(), tmp_path / "vit.safetensors")
    for context in (
        context_for(network),
        context_for(encoder="test_vit", init=str(tmp_path / "vit.safetensors")),
    ):
        assert context.hyperparameters("simclr").learning_rate == pytest.approx(1e-5)
    assert context_for(network, learning_rate=0.02).hyperparameters("simclr").learning_rate == 0.02
