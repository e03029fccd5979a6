"""A policy that is differentiable in its choices and its magnitudes, for the gradient search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.augment.draws import SEED_LIMIT, ViewDraws
from augsearch.augment.functions import apply_chosen, apply_operation
from augsearch.augment.sampled import render
from augsearch.augment.transfer import upload
from augsearch.policy.schema import Choice, Policy
from augsearch.policy.space import SearchSpace

Magnitudes = Literal["constant", "anchored", "free"]


@dataclass(frozen=True)
class RelaxedDraws:
    """The randomness of one batch, on the CPU. Every operation has its own, so `choices` can be replaced."""

    choices: Tensor
    """[stages, B] int64: 0 does nothing, and k is the space's operation k - 1."""
    uniforms: Tensor
    """[stages, operations, B] where in its range each magnitude falls."""
    signs: Tensor
    """[stages, operations, B] of 1, or -1 for half of a signed operation's images."""
    seeds: Tensor
    """[stages, operations, B] for the operations that need more random numbers, such as noise."""

    def of(self, images: slice) -> "RelaxedDraws":
        return RelaxedDraws(
            *(each[..., images] for each in (self.choices, self.uniforms, self.signs, self.seeds))
        )


class RelaxedPolicy(nn.Module):
    """`stages` categorical choices among a space's operations, for float views that are already cropped.

    `magnitudes` says what is learned of each operation's range: one value ("constant"), the end opposite its
    anchor ("anchored"; both ends if it has none), or both ends ("free"). The parameters are `logits`
    [stages, 1 + operations], where index 0 does nothing, and `raw_ends` [stages, operations, 2], which a
    sigmoid maps into the space's bounds.
    """

    def __init__(
        self, space: SearchSpace, stages: int, *, temperature: float, magnitudes: Magnitudes, seed: int
    ) -> None:
        super().__init__()
        self.space = space
        self.temperature = temperature
        self.magnitudes = magnitudes
        searched = space.operations
        anchored = np.array([magnitudes == "anchored" and s.anchor is not None for s in searched], dtype=bool)
        self._low = nn.Buffer(torch.tensor([s.low for s in searched]), persistent=False)
        self._high = nn.Buffer(torch.tensor([s.high for s in searched]), persistent=False)
        self._anchor = nn.Buffer(torch.tensor([s.anchor or 0.0 for s in searched]), persistent=False)
        self._is_anchored = nn.Buffer(torch.from_numpy(anchored), persistent=False)

        raw_ends = np.random.default_rng(seed).normal(0, 0.5, (stages, len(searched), 2))
        if magnitudes != "constant":
            # Two learned ends that started together would get the same gradient on average, and never part.
            raw_ends[:, ~anchored] += (-1, 1)
        self.logits = nn.Parameter(torch.zeros(stages, 1 + len(searched)))
        self.raw_ends = nn.Parameter(torch.from_numpy(raw_ends).float())

    def probabilities(self) -> Tensor:
        """[stages, 1 + operations]."""
        return torch.softmax(self.logits / self.temperature, dim=1)

    def ranges(self) -> Tensor:
        """[stages, operations, 2] lower and upper ends, in each operation's unit."""
        return self._ends().sort(dim=2).values

    def draw(self, batch: int, seed: Sequence[int]) -> RelaxedDraws:
        """Choices from the present probabilities. All else depends on `seed` alone."""
        rng = np.random.default_rng(seed)
        shape = (len(self.logits), len(self.space.operations), batch)
        cumulative = self.probabilities().detach().cpu().double().numpy().cumsum(axis=1)
        choices = (rng.random((shape[0], 1, batch)) >= cumulative[:, :-1, None]).sum(axis=1, dtype=np.int64)
        sign_chance = np.array([0.5 * searched.signed for searched in self.space.operations])
        return RelaxedDraws(
            choices=torch.from_numpy(choices),
            uniforms=torch.from_numpy(rng.random(shape, dtype=np.float32)),
            signs=torch.from_numpy(np.where(rng.random(shape) < sign_chance[:, None], -1.0, 1.0)).float(),
            seeds=torch.from_numpy(rng.integers(SEED_LIMIT, size=shape)),
        )

    def blend(self, images: Tensor, draws: RelaxedDraws) -> Tensor:
        """Each stage weighs every operation's result by its probability (Eq. 4 of Zhou et al., 2024)."""
        views = _in_full_precision(images)
        stages = self.probabilities().to(views.dtype), self._magnitudes(draws, views)
        for weights, magnitudes, seeds in zip(*stages, upload(draws.seeds, views.device), strict=True):
            total = weights[0] * views
            for k, name in enumerate(self.space.names):
                total = total.addcmul(weights[k + 1], apply_operation(name, views, magnitudes[k], seeds[k]))
            views = total.clamp(0, 1)
        return views.to(images.dtype)

    def drawn(self, images: Tensor, draws: RelaxedDraws) -> Tensor:
        """Each image gets only the operation that it drew, as in training. The logits get no gradient."""
        views, choices = _in_full_precision(images), draws.choices.cpu().contiguous()
        own = (choices - 1).clamp_min(0)[:, None]
        every = self._magnitudes(draws, views), draws.seeds
        steps = choices, *(each.gather(1, upload(own, each.device))[:, 0] for each in every)
        if not torch.is_grad_enabled() and images.dtype == torch.float32:
            size = images.shape[2], images.shape[3]
            whole = np.tile(np.array([0, 0, *size]), (len(images), 1))
            return render(images, ViewDraws(size, whole, self.space.names, *(s.cpu().numpy() for s in steps)))
        for chosen, magnitudes, seeds in zip(*steps, strict=True):
            views = apply_chosen(self.space.names, chosen, views, magnitudes, seeds)
        return views.to(images.dtype)

    def to_policy(self, min_probability: float = 0.01) -> Policy:
        """The space's base followed by these stages. A rarer choice's probability goes to "do nothing"."""
        stages = []
        for chances, ranges in zip(self.probabilities().tolist(), self.ranges().tolist(), strict=True):
            # Rounding the running total keeps the rounded probabilities from adding up to more than 1.
            rounded = np.diff(np.cumsum(chances).clip(max=1).round(4)).round(4)
            choices = [
                Choice(p=p, ops=(searched.step(*ends),))
                for searched, p, ends in zip(self.space.operations, rounded.tolist(), ranges, strict=True)
                if p >= min_probability and p > 0
            ]
            stages.append(sorted(choices, key=lambda choice: -choice.p))
        return self.space.policy(stages)

    def _ends(self) -> Tensor:
        ends = torch.lerp(self._low[:, None], self._high[:, None], torch.sigmoid(self.raw_ends))
        learned, other = ends.unbind(dim=2)
        other = (
            learned if self.magnitudes == "constant" else torch.where(self._is_anchored, self._anchor, other)
        )
        return torch.stack([learned, other], dim=2)

    def _magnitudes(self, draws: RelaxedDraws, like: Tensor) -> Tensor:
        learned, other = self._ends().to(like.dtype).split(1, dim=2)
        uniforms, signs = upload(torch.stack([draws.uniforms, draws.signs]), like.device).to(like.dtype)
        return torch.mul(other + (learned - other) * uniforms, signs)


def _in_full_precision(images: Tensor) -> Tensor:
    """Half precision cannot hold a pixel's position or a faint change of colour."""
    return images.to(torch.promote_types(images.dtype, torch.float32))
