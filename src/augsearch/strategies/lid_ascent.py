"""DDA's gradient search: one trial, through the one loop, whose result is a policy."""

import io
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.augment.relaxed import RelaxedDraws, RelaxedPolicy
from augsearch.encoders.encoder import EncoderPlan
from augsearch.policy.space import SearchSpace
from augsearch.runs.folder import CURVES
from augsearch.scoring.lid import local_dimension
from augsearch.scoring.sampled_lid import Neighbourhoods
from augsearch.settings.sections import DdaSettings
from augsearch.strategies.swap_gains import drifts, swap_gains
from augsearch.training.loop import train
from augsearch.training.monitor import Monitor
from augsearch.training.seeds import Stream
from augsearch.trials.trial import Outcome, Work

# This share of the alternatives is drawn evenly, so that an unlikely operation can tune its magnitude and return.
_EXPLORATION = 0.5


class _Objective(nn.Module):
    """Minus the mean log LID of a batch, under a frozen encoder. It logs each step into its own state."""

    lid: Tensor
    spread: Tensor
    probabilities: Tensor
    ranges: Tensor

    def __init__(
        self, policy: RelaxedPolicy, encoder: nn.Module, settings: DdaSettings, steps: int, seed: int
    ) -> None:
        super().__init__()
        self.policy, self.settings, self.seed = policy, settings, seed
        # Not a submodule: it must stay in eval mode, and out of the checkpoints.
        self._encode = encoder.eval().requires_grad_(False).__call__
        self.register_buffer("lid", torch.zeros(steps))
        self.register_buffer("spread", torch.zeros(steps))
        self.register_buffer("probabilities", torch.zeros(steps, *policy.logits.shape))
        self.register_buffer("ranges", torch.zeros(steps, *policy.ranges().shape))

    def forward(self, batch: tuple[int, Tensor, Tensor | None]) -> Tensor:
        step, images, excluded = batch
        draws = self.policy.draw(len(images), (self.seed, Stream.CHOICES, step))
        as_in_paper = self.settings.gradient == "paper"
        with torch.set_grad_enabled(as_in_paper):
            features = self._encode((self.policy.blend if as_in_paper else self.policy.drawn)(images, draws))
            log_lid = local_dimension(
                features, self.settings.neighbours, detach_neighbours=True, excluded=excluded
            ).log()
        with torch.no_grad():
            self.lid[step] = log_lid.mean().exp()
            self.spread[step] = features.std(dim=0).mean()
            self.probabilities[step] = self.policy.probabilities()
            self.ranges[step] = self.policy.ranges()
        if as_in_paper:
            return -log_lid.mean()
        return -self._counterfactual_gain(images, draws, features, excluded, step)

    def _counterfactual_gain(
        self, images: Tensor, draws: RelaxedDraws, features: Tensor, excluded: Tensor | None, step: int
    ) -> Tensor:
        """Each image tries another choice at one stage, and the exact change in log LID is that choice's credit.

        A derivative cannot give this credit. Half a flip is no image, and an operation that adds a direction of
        variation raises LID only to second order. Magnitudes do get the derivative, of the same change.
        """
        count, (stages, choices) = len(images), self.policy.logits.shape
        rng = np.random.default_rng([self.seed, Stream.ALTERNATIVES, step])
        proposal = (1 - _EXPLORATION) * self.policy.probabilities().detach().cpu() + _EXPLORATION / choices
        stage = torch.from_numpy(rng.permutation(count) % stages)
        below = proposal[stage].cumsum(dim=1) < torch.from_numpy(rng.random((count, 1)))
        other = below.sum(dim=1).clamp(max=choices - 1)
        changed = draws.choices.clone()
        changed[stage, torch.arange(count)] = other.to(changed.device)

        alternatives = self._encode(self.policy.drawn(images, replace(draws, choices=changed)))
        gains = swap_gains(features, alternatives, self.settings.neighbours, excluded)
        if self.settings.drift_penalty:
            moved = torch.stack([features, alternatives])
            before, after = drifts(self._encode(images), moved, self.settings.neighbours)
            gains = gains - self.settings.drift_penalty * (after - before)
        # Each logit's gradient is its choice's advantage over the present policy: the natural gradient.
        logits = self.policy.logits[stage, other]
        credit = gains.detach() / proposal[stage, other].to(gains.device) * (logits - logits.detach())
        return (gains + credit).mean()


@dataclass(frozen=True)
class LidAscent:
    encoder: EncoderPlan
    space: SearchSpace
    neighbourhoods: Neighbourhoods
    steps: int
    seed: int

    def identity(self) -> dict[str, Any]:
        return {
            "encoder": self.encoder.identity,
            "operations": [operation.model_dump() for operation in self.space.operations],
            "base": self.space.base.digest(),
            "settings": self.neighbourhoods.settings.model_dump(exclude={"encoder_steps", "steps"}),
            "steps": self.steps,
            "seed": self.seed,
        }

    def work(self) -> list[Work]:
        return [Work("gradient search step", self.steps, self.run)]

    def run(self, device: torch.device, monitor: Monitor) -> Outcome:
        settings = self.neighbourhoods.settings
        policy = RelaxedPolicy(
            self.space,
            settings.stages,
            temperature=settings.mixture_temperature,
            magnitudes=settings.magnitudes,
            seed=self.seed,
        )
        objective = _Objective(policy, self.encoder.build(device), settings, self.steps, self.seed).to(device)
        magnitudes = [parameter for parameter in policy.parameters() if parameter is not policy.logits]
        optimiser = torch.optim.Adam(
            [
                {"params": [policy.logits], "lr": settings.learning_rate},
                {"params": magnitudes, "lr": settings.magnitude_learning_rate},
            ]
        )
        groups = self.neighbourhoods.by_group() if settings.within_groups else []
        mixed, *alone = (
            n.batches(self.space.base, self.seed, device) for n in (self.neighbourhoods, *groups)
        )

        def batch_at(step: int) -> tuple[int, Tensor, Tensor | None]:
            batches = alone[step // 2 % len(alone)] if alone and step % 2 else mixed
            return step, batches.views(step)[0], self.neighbourhoods.excluded(batches, step)

        train(
            objective,
            batch_at,
            optimiser,
            steps=self.steps,
            schedule="cosine",
            seed=self.seed,
            monitor=monitor,
            stage="gradient search",
        )
        curves: dict[str, Any] = {
            name: log.cpu().numpy() for name, log in objective.named_buffers(recurse=False)
        }
        buffer = io.BytesIO()
        np.savez_compressed(buffer, operations=np.array(self.space.names), **curves)
        return Outcome(found=policy.to_policy(), files={CURVES: buffer.getvalue()})
