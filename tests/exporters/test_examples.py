"""The training loops in examples/."""

import importlib
import sys
from pathlib import Path

import pytest
import torch
from torch.utils.data import TensorDataset

import augsearch


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    yield importlib.import_module
    sys.modules.pop("augmentation", None)


@pytest.mark.parametrize("name", ["torch_loop", "lightly_loop"])
def test_it_learns(example, monkeypatch, name):
    monkeypatch.setattr(example(name), "BATCH_SIZE", 32)
    losses, accuracy = example(name).main(["--epochs", "2", "--images", "128", "--workers", "0"])
    assert losses[1] < losses[0] - 0.1
    assert accuracy > 65


def test_from_one_seed_both_loops_get_the_same_batches_and_losses(example, imported, tmp_path, monkeypatch):
    digits, plain, lightly = map(example, ("digits", "torch_loop", "lightly_loop"))
    for loop in (plain, lightly):
        monkeypatch.setattr(loop, "BATCH_SIZE", 4)
    images = torch.randint(256, (12, 3, 16, 16), dtype=torch.uint8)
    lightly.save_images(images, tmp_path)

    def trained(library, loop, data):
        export = imported(augsearch.export(digits.POLICY, library, size=16))
        torch.manual_seed(0)
        learner, seen = export.Learner(digits.make_encoder(), digits.WIDTH), []
        learner.register_forward_hook(lambda _, views, loss: seen.append((views, loss)))
        list(plain.train(learner, loop.make_loader(data, export.transform), 1))
        assert len(seen) == 3
        return seen

    in_memory = trained("torchvision", plain, TensorDataset(images, torch.zeros(12)))
    torch.testing.assert_close(trained("lightly", lightly, str(tmp_path)), in_memory, atol=1e-4, rtol=0)
