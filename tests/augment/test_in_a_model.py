"""`Augmenter` as a torch module, and the manual's loops."""

import copy
import io
import json
import pickle
import re
from pathlib import Path

import pytest
import safetensors.torch
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from augsearch import Augmenter, InputError, Policy
from augsearch.augment import value_checks

POLICY = Policy.load("randaugment")
MANUAL = Path(__file__).parents[2] / "docs/python.md"


class Model(nn.Module):
    def __init__(self, seed=None):
        super().__init__()
        self.layers = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 2))
        nn.init.zeros_(self.layers[2].weight), nn.init.zeros_(self.layers[2].bias)
        if seed is not None:
            self.augment = Augmenter(POLICY, 16, seed)

    def forward(self, images):
        return self.layers(images)


def through_torch(state):
    torch.save(state, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def through_safetensors(state):
    return safetensors.torch.load(safetensors.torch.save(state))


@pytest.mark.parametrize("stored", [through_torch, through_safetensors])
@pytest.mark.parametrize("seed", [3, 2**64 - 1])
def test_it_resumes_with_its_model(images, stored, seed):
    model, resumed = Model(seed), Model(0)
    [first] = model.augment(images)
    copies = [resumed, copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    resumed.load_state_dict(stored(model.state_dict()))
    [second] = model.augment(images)
    assert not torch.equal(first, second)
    assert all(torch.equal(each.augment(images)[0], second) for each in copies)


def test_states_of_the_first_release_load(images):
    steady = Augmenter(POLICY, 16, seed=7)
    *_, third, fourth = (steady(images)[0] for _ in range(4))
    model = Model(0)
    model.augment.load_state_dict({"seed": 7, "calls": 2})
    assert torch.equal(model.augment(images)[0], third)
    # A model's state then held nothing of its Augmenter.
    model.load_state_dict(Model().state_dict())
    assert torch.equal(model.augment(images)[0], fourth)
    assert json.dumps(model.augment.state_dict()) == '{"seed": 7, "calls": 4}'


def test_a_damaged_state_is_refused():
    model = Model(0)
    with pytest.raises(RuntimeError, match=r'Missing key.*"augment\.calls"'):
        model.load_state_dict(Model().state_dict() | {"augment.seed": torch.tensor([1])})
    with pytest.raises(RuntimeError, match=r'Missing key.*"seed", "calls"'):
        model.augment.load_state_dict({})
    with pytest.raises(InputError, match="calls must be a whole number"):
        model.augment.load_state_dict({"seed": 1, "calls": -1})


def test_the_models_mode_type_and_device_change_no_view(images):
    moved = Model(3).eval().half().to("meta")
    assert torch.equal(moved.augment(images)[0], Model(3).augment(images)[0])


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.float32])
@pytest.mark.parametrize("given", [lambda batch: batch, list])
def test_nothing_is_read_back_from_the_device(dtype, given):
    """Reading a tensor on the meta device is an error."""
    images, masks = torch.empty(8, 3, 20, 20, dtype=dtype), torch.empty(8, 20, 20, dtype=torch.uint8)
    [views], [moved] = Augmenter(POLICY, 16)(given(images.to("meta")), given(masks.to("meta")))
    assert views.is_meta
    assert moved.is_meta


def test_values_that_are_slow_to_arrive_are_refused_by_a_later_call(images, monkeypatch):
    arrived = []
    monkeypatch.setattr(value_checks, "_sent_for", lambda values: (lambda: bool(arrived), values))
    augment = Augmenter(POLICY, 16)
    augment(images.float())
    arrived.append(True)
    copy.deepcopy(augment)(images)
    with pytest.raises(InputError, match="run from 0 to 255"):
        augment(images)


@pytest.mark.gpu
def test_on_a_gpu_no_call_waits_and_wrong_values_are_refused(images):
    augment, there = Augmenter(POLICY, 16).cuda(), images.cuda()
    torch.cuda.set_sync_debug_mode("error")
    try:
        for batch in (there, there / 255, (there.int() * 257).to(torch.uint16)):
            augment(batch, images[:, 0])
    finally:
        torch.cuda.set_sync_debug_mode("default")

    def twice():
        augment(there.float())
        torch.cuda.synchronize()
        augment(there)

    with pytest.raises(InputError, match="run from 0 to 255"):
        twice()


def example(heading, **names):
    section = MANUAL.read_text("utf-8").partition(f"### {heading}\n")[2]
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names)
    return names


@pytest.fixture
def loader():
    """Red images and blue ones."""
    labels = torch.arange(24) % 2
    images = torch.randint(80, (24, 3, 32, 32), generator=torch.Generator().manual_seed(0))
    images[torch.arange(24), 2 * labels] += 90
    return DataLoader(TensorDataset(images.to(torch.uint8), labels), batch_size=8)


def test_the_plain_loop_learns_and_saves_its_draws(loader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example("In a supervised loop", model=Model(), policy=POLICY, loader=loader, device="cpu", epochs=3)
    loaded = Model(5)
    loaded.load_state_dict(torch.load("model.pt", weights_only=True))
    images, labels = loader.dataset.tensors
    assert torch.equal(loaded((images / 255 - 0.5) / 0.25).argmax(1), labels)
    assert loaded.augment.state_dict() == {"seed": 0, "calls": 9}


@pytest.mark.filterwarnings("ignore:::lightning")
def test_lightning_resumes_the_same_views_and_validates_on_whole_images(loader, tmp_path):
    names = example("In Lightning")

    def fit(epochs, checkpoint=None):
        network, seen = Model(), {True: [], False: []}
        network.register_forward_pre_hook(lambda module, given: seen[module.training].append(given[0]))
        quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
        trainer = names["lightning"].Trainer(
            accelerator="cpu", max_epochs=epochs, default_root_dir=tmp_path, **quiet
        )
        trainer.fit(names["Classifier"](network, POLICY), loader, loader, ckpt_path=checkpoint)
        trainer.save_checkpoint(tmp_path / f"{epochs}.ckpt")
        return torch.cat(seen[True]), torch.cat(seen[False])

    (whole, validated), (first, _) = fit(2), fit(1)
    second, _ = fit(2, tmp_path / "1.ckpt")
    assert torch.equal(torch.cat([first, second]), whole)
    assert not torch.equal(first, second)
    torch.testing.assert_close(validated[-24:], (loader.dataset.tensors[0] / 255 - 0.5) / 0.25)
