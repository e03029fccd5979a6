"""DDA's objective: the mean log LID of a batch."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from augsearch.augment.relaxed import RelaxedDraws
from augsearch.strategies.gradient.ascent import Batch, Objective
from augsearch.strategies.gradient.swap_gains import drifts, swap_gains
from augsearch.training.seeds import Stream

# This share of the alternatives is drawn evenly, so that an unlikely operation can tune its magnitude and return.
_EXPLORATION = 0.5


class LidObjective(Objective):
    kind = "LidObjective"

    def forward(self, batch: Batch) -> Tensor:
        images = batch.views[0]
        draws = self.policy.draw(len(images) * self.ranks.count, (self.seed, Stream.CHOICES, batch.step))
        as_in_paper = self.settings.gradient == "paper"
        with torch.set_grad_enabled(as_in_paper):
            features = self.features(images, self.policy.blend if as_in_paper else self.policy.drawn, draws)
            log_lid = self.log_lid(batch, features)
        return -(log_lid.mean() if as_in_paper else self._counterfactual_gain(batch, draws, features))

    def _counterfactual_gain(self, batch: Batch, draws: RelaxedDraws, features: Tensor) -> Tensor:
        """Each image tries another choice at one stage, and the exact change in log LID is that choice's credit.

        A derivative cannot give this credit. Half a flip is no image, and an operation that adds a direction of
        variation raises LID only to second order. Magnitudes do get the derivative, of the same change.
        """
        images, settings = batch.views[0], self.settings
        count, (stages, choices) = len(features), self.policy.logits.shape
        rng = np.random.default_rng([self.seed, Stream.ALTERNATIVES, batch.step])
        proposal = (1 - _EXPLORATION) * self.policy.probabilities().detach().cpu() + _EXPLORATION / choices
        stage = torch.from_numpy(rng.permutation(count) % stages)
        below = proposal[stage].cumsum(dim=1) < torch.from_numpy(rng.random((count, 1)))
        other = below.sum(dim=1).clamp(max=choices - 1)
        changed = draws.choices.clone()
        changed[stage, torch.arange(count)] = other

        alternatives = self.features(images, self.policy.drawn, replace(draws, choices=changed))
        gains = swap_gains(features, alternatives, settings.neighbours, batch.excluded, settings.estimator)
        if settings.drift_penalty:
            plain = self.joined(images, images.__getitem__)
            before, after = drifts(plain, torch.stack([features, alternatives]), settings.neighbours)
            gains = gains - settings.drift_penalty * (after - before)
        # Each logit's gradient is its choice's advantage over the present policy: the natural gradient.
        logits = self.policy.logits[stage, other]
        credit = gains.detach() / proposal[stage, other].to(gains.device) * (logits - logits.detach())
        return (gains + credit).mean()
