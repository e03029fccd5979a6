"""What several methods use. A dict of tensors holds images or features by their view's position."""

import copy
from collections.abc import Iterable, Sequence
from itertools import groupby

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from augsearch.exporters.templates.losses.constants import (
    PIXELS,
    PREDICTOR_WIDTH,
    PROJECTION_WIDTH,
    QUEUE,
    TEACHER_MOMENTUM,
    TEMPERATURE,
)


def numbered(views: Sequence[Tensor]) -> dict[int, Tensor]:
    if len(views) != len(PIXELS):
        raise ValueError(f"Expected a batch of each of the {len(PIXELS)} views, got {len(views)}.")
    return dict(enumerate(views))


def by_size(
    network: nn.Module, inputs: dict[int, Tensor], positions: Iterable[int]
) -> dict[int, Tensor]:
    """`network` of some views. Neighbours of one size share a pass, and so batch statistics."""
    outputs: dict[int, Tensor] = {}
    for _, group in groupby(sorted(positions), key=lambda position: PIXELS[position]):
        same_size = list(group)
        joined = network(torch.cat([inputs[position] for position in same_size]))
        outputs.update(zip(same_size, joined.flatten(1).chunk(len(same_size)), strict=True))
    return outputs


def embed(network: nn.Module, features: dict[int, Tensor], positions: Iterable[int]) -> Tensor:
    """[views, B, PROJECTION_WIDTH]."""
    return torch.stack(list(by_size(network, features, positions).values())).float()


def hidden_layer(before: int, after: int) -> list[nn.Module]:
    return [nn.Linear(before, after, bias=False), nn.BatchNorm1d(after), nn.ReLU()]


class Predictor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        hidden = hidden_layer(PROJECTION_WIDTH, PREDICTOR_WIDTH)
        self.layers = nn.Sequential(*hidden, nn.Linear(PREDICTOR_WIDTH, PROJECTION_WIDTH))

    def forward(self, projections: Tensor) -> Tensor:
        """All views share one pass."""
        return self.layers(projections.flatten(0, 1)).float().view_as(projections)


def nt_xent(projections: Tensor) -> Tensor:
    """From [views, B, D]. Each other view of an image is weighed against the other images alone."""
    count, batch, _ = projections.shape
    unit, device = normalize(projections, dim=2), projections.device
    rows = unit.flatten(0, 1)
    same_image = torch.eye(batch, dtype=torch.bool, device=device).repeat(count, count)
    negatives = (rows @ rows.T / TEMPERATURE).masked_fill(same_image, -torch.inf).logsumexp(1)
    positives = torch.einsum("aid,bid->abi", unit, unit) / TEMPERATURE
    losses = softplus(negatives.view(count, 1, batch) - positives).mean(2)
    return (losses.sum() - losses.diagonal().sum()) / (count * (count - 1))


def queued_view(positions: Sequence[int]) -> int:
    """The second of two views, and otherwise the last of the largest."""
    return positions[1] if len(positions) == 2 else max(positions, key=lambda p: (PIXELS[p], p))


class Queue(nn.Module):
    """Earlier embeddings, in a ring."""

    rows: Tensor
    start: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("rows", normalize(torch.randn(QUEUE, PROJECTION_WIDTH)))
        self.register_buffer("start", torch.tensor(0))

    def add(self, batch: Tensor) -> None:
        if self.training:
            batch = batch[:QUEUE].detach().to(self.rows.dtype)
            self.rows[(self.start + torch.arange(len(batch), device=batch.device)) % QUEUE] = batch
            self.start.copy_((self.start + len(batch)) % QUEUE)


def teacher_of(student: nn.Module) -> nn.Module:
    return copy.deepcopy(student).requires_grad_(False)


@torch.no_grad()
def follow(teacher: nn.Module, student: nn.Module) -> None:
    """One step of the moving average. Frozen parameters stay as they are."""
    for average, latest in zip(teacher.parameters(), student.parameters(), strict=True):
        if latest.requires_grad:
            average.lerp_(latest, 1 - TEACHER_MOMENTUM)
