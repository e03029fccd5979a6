"""Filter-normalised loss landscapes (Li et al., 2018)."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

from augsearch.settings.explain import LandscapeSettings

Direction = Mapping[str, Tensor]
"""By parameter name. A parameter that it lacks stays fixed."""


class Surface(BaseModel):
    model_config = ConfigDict(frozen=True)

    policy: str | None
    """None stands for supervised training from scratch."""
    centre: float | None = None
    """The loss of the model as it was trained."""
    losses: tuple[tuple[float | None, ...], ...] = ()
    """[alpha, beta]; None where the loss is not finite. Empty if `problem` says why."""
    problem: str = ""

    @property
    def grid(self) -> NDArray[np.float64]:
        return np.array(self.losses, float)

    @property
    def rise(self) -> float:
        """Sharpness: how far the mean loss on the grid's edge lies above the centre."""
        if self.centre is None:
            return np.nan
        grid = self.grid
        return float(np.concatenate([grid[0], grid[-1], grid[1:-1, 0], grid[1:-1, -1]]).mean() - self.centre)


class Landscapes(BaseModel):
    """The surfaces of one run. They share their images, their fine-tuning and their random directions."""

    model_config = ConfigDict(frozen=True)

    settings: LandscapeSettings
    """With the number of images that were used."""
    steps: int
    budget: float
    surfaces: tuple[Surface, ...]


def offsets(settings: LandscapeSettings) -> NDArray[np.float64]:
    return np.linspace(-settings.extent, settings.extent, settings.points)


def filter_normalised_direction(network: nn.Module, generator: torch.Generator) -> Direction:
    """Gaussian, with each filter scaled to the norm of the network's own. Biases and norm layers have none."""
    direction = {}
    for name, weights in network.named_parameters():
        if weights.ndim > 1 and name.endswith("weight"):
            drawn = torch.randn(weights.shape, generator=generator).to(weights)
            scale = weights.detach().flatten(1).norm(dim=1) / drawn.flatten(1).norm(dim=1)
            direction[name] = drawn * scale.view(-1, *[1] * (weights.ndim - 1))
    return direction


@torch.no_grad()
def loss_grid(
    network: nn.Module,
    loss: Callable[[nn.Module], float],
    settings: LandscapeSettings,
    seed: int,
    measured: Callable[[int], None] = lambda count: None,
) -> NDArray[np.float64]:
    """[alpha, beta]: the loss at the weights + alpha x one direction + beta x another, in eval mode.

    The weights end as they began. `measured` hears how many points are done.
    """
    network.eval()
    generator = torch.Generator().manual_seed(seed)
    first, second = (filter_normalised_direction(network, generator) for _ in range(2))
    moved = {name: weights for name, weights in network.named_parameters() if name in first}
    centre = {name: weights.clone() for name, weights in moved.items()}
    along = offsets(settings).tolist()
    grid = np.empty((len(along), len(along)))
    for count, (row, column) in enumerate(np.ndindex(grid.shape), start=1):
        for name, weights in moved.items():
            weights.copy_(centre[name]).add_(first[name], alpha=along[row])
            weights.add_(second[name], alpha=along[column])
        grid[row, column] = loss(network)
        measured(count)
    for name, weights in moved.items():
        weights.copy_(centre[name])
    return grid
