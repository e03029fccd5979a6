"""The optimiser, train mode and checkpoints all follow one description of what moves."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from torch import nn

from augsearch import InputError
from augsearch.encoders.convnets import small
from augsearch.encoders.feature_maps import dilate
from augsearch.encoders.trainable import Trainable
from augsearch.encoders.weights import serialise
from augsearch.runs.folder import WEIGHTS
from augsearch.training.monitor import Monitor
from augsearch.trials.objectives import TrainAndScore

CPU = torch.device("cpu")


def with_last_blocks(context, count):
    return replace(context, encoder=replace(context.encoder, last_blocks=count))


@pytest.mark.parametrize(
    ("name", "count", "prefixes"),
    [
        ("resnet18", 3, ("layer3.1.", "layer4.")),
        ("test_vit", 1, ("blocks.5.", "norm.")),
        ("test_convnext", 1, ("stages.3.blocks.1.", "head.")),
        ("small", 2, ("6.", "7.", "9.", "10.")),
    ],
)
def test_the_last_blocks_of_each_kind_of_network(name, count, prefixes):
    network = small(3) if name == "small" else timm.create_model(name, num_classes=0)
    expected = {key for key, _ in network.named_parameters() if not key.startswith(prefixes)}
    assert Trainable(count).frozen_parameters(network) == expected


@pytest.mark.parametrize("count", [-1, 5])
def test_more_blocks_than_there_are_is_refused(count):
    with pytest.raises(InputError, match=f"0 to 4 last blocks, not {count}"):
        Trainable(count).frozen_parameters(small(3))


def test_dropout_goes_with_its_block():
    network = nn.Sequential(nn.Linear(2, 2), nn.Dropout(), nn.Linear(2, 2), nn.Dropout())
    assert Trainable(1).frozen_layers(network) == {"0", "1"}


def test_dilating_leaves_frozen_blocks_frozen(context_for):
    encoder = with_last_blocks(context_for(encoder="resnet10t"), 1).encoder.build(CPU)
    dilate(encoder)
    backbone = encoder.train().backbone
    assert backbone.layer4[0].conv2.dilation == (2, 2)
    assert {key[:6] for key, each in backbone.named_parameters() if each.requires_grad} == {"layer4"}
    assert (backbone.bn1.training, backbone.layer4[0].bn1.training) == (False, True)


@pytest.mark.parametrize("method", ["simclr", "byol"])
def test_only_the_last_block_moves_or_is_checkpointed_and_the_weights_file_is_whole(context_for, method):
    start, context = small(3), with_last_blocks(context_for(), 1)
    context = replace(context, encoder=context.encoder.starting_from(serialise(start)))
    task = TrainAndScore(context.pretraining(context.space.base, method, 6, 0), None, keep_weights=True)
    checkpoints, later = [], []
    whole = task.run(CPU, Monitor(save=checkpoints.append, save_every=0))

    end = safetensors.torch.load(whole.files[WEIGHTS])
    moved = {key for key, value in start.state_dict().items() if not torch.equal(value, end[key])}
    assert moved == {key for key in end if key.startswith(("9.", "10."))}
    saved = Monitor(checkpoints[2]).restore("pretraining")["module"]
    assert {key.partition("backbone.")[2] for key in saved if "backbone." in key} == moved

    assert task.run(CPU, Monitor(checkpoints[2], save=later.append, save_every=0)) == whole
    final, resumed = (Monitor(each[-1]).restore("pretraining")["module"] for each in (checkpoints, later))
    torch.testing.assert_close(resumed, final, rtol=0, atol=0)
    assert len(later) == 3


def drawing_its_own_weights():
    network = small(3)
    network[0].weight.data = torch.from_numpy(np.random.default_rng().random((32, 3, 3, 3), np.float32))
    return network


@pytest.mark.parametrize("own", [None, drawing_its_own_weights])
def test_a_trained_probe_resumes_without_its_frozen_encoder_if_that_can_be_built_again(context_for, own):
    context = context_for(own, **{"probe.trained": True, "probe.steps": 4})
    training = context.pretraining(context.space.base, "simclr", 0 if own else 2, 0)
    task, checkpoints = TrainAndScore(training, context.scoring, keep_predictions=True), []
    whole = task.run(CPU, Monitor(save=checkpoints.append, save_every=0))
    saved = Monitor(checkpoints[-2]).restore("supervised training")
    assert (saved["done"], any("backbone" in key for key in saved["module"])) == (3, own is not None)
    assert task.run(CPU, Monitor(checkpoints[-2])).files == whole.files


def test_a_checkpoint_that_holds_frozen_parts_too_still_resumes(context_for, monkeypatch):
    context, checkpoints = with_last_blocks(context_for(), 1), []
    training = context.pretraining(context.space.base, "simclr", 4, 0)
    with monkeypatch.context() as patch:
        patch.setattr("augsearch.encoders.encoder.Encoder.unmoved", lambda self: set())
        _, losses = training.run(CPU, Monitor(save=checkpoints.append, save_every=0))
    assert torch.equal(training.run(CPU, Monitor(checkpoints[1]))[1], losses)


def test_a_plan_is_known_by_its_weights_digest_and_by_what_moves(context_for):
    content = serialise(small(3))
    plan = context_for().encoder.starting_from(content)
    assert plan.identity["weights"] == hashlib.sha256(content).hexdigest()
    assert len({repr(replace(plan, last_blocks=count).identity) for count in (None, 0, 1)}) == 3
