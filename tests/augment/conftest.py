import pytest
import torch

from augsearch.augment import functions
from augsearch.policy import operations


@pytest.fixture
def images():
    """Eight uint8 RGB images of 20x28."""
    return torch.randint(
        0, 256, (8, 3, 20, 28), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )


@pytest.fixture
def register(monkeypatch):
    """`add_function`, undone after the test."""
    monkeypatch.setattr(operations, "_REGISTRY", dict(operations._REGISTRY))
    monkeypatch.setattr(functions, "_FUNCTIONS", dict(functions._FUNCTIONS))
    monkeypatch.setattr(functions, "_OWN", {})
    return functions.add_function
