"""The one training loop: pretraining, fine-tuning and the gradient search all run through it."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from augsearch.encoders.encoder import Encoder
from augsearch.encoders.recomputing import statistics_counted_once
from augsearch.settings.tuning import Schedule
from augsearch.training.monitor import Monitor
from augsearch.training.optimisers import rate_factor
from augsearch.training.ranks import ALONE, Ranks
from augsearch.training.seeds import Stream, seed_torch

# Reading a loss makes the host wait for the device, so it is not read at every step.
_CHECK_EVERY_STEPS = 10


class DivergedError(ArithmeticError):
    """The loss or the features are no longer finite."""


def train(
    module: nn.Module,
    batch_at: Callable[[int], Any],
    optimiser: torch.optim.Optimizer,
    *,
    steps: int,
    schedule: Schedule,
    seed: int,
    monitor: Monitor,
    stage: str,
    after_step: Callable[[], None] = lambda: None,
    ranks: Ranks = ALONE,
) -> Tensor:
    """Minimise `module(batch_at(step))`, from where the monitor's checkpoint left off.

    A checkpoint leaves out what the encoders in `module` keep frozen, so a resumed `module` must be built as the
    first one was.

    Args:
        module: Maps a batch to a scalar loss.
        batch_at: Gives the batch of a step, and the same one each time it is asked.
        optimiser: Its learning rates are the peaks of the `schedule`.
        steps: The length of the whole training.
        schedule: How the learning rate changes.
        seed: With the step, it decides dropout.
        monitor: Gets progress and checkpoints.
        stage: Names this training among those of one trial.
        after_step: Called after each step of the optimiser.
        ranks: The processes that share the training.

    Returns:
        The loss at each step, [steps].
    """
    peak_rates = [group["lr"] for group in optimiser.param_groups]
    losses = torch.zeros(steps, device=next(module.parameters()).device)
    encoders = {name: part for name, part in module.named_modules() if isinstance(part, Encoder)}
    unmoved = {f"{name}.{key}" for name, encoder in encoders.items() for key in encoder.unmoved()}

    def state(done: int) -> dict[str, Any]:
        moved = module.state_dict()
        for key in unmoved:
            moved.pop(key, None)
        return {"done": done, "module": moved, "optimiser": optimiser.state_dict(), "losses": losses}

    first = 0
    if (saved := monitor.restore(stage)) is not None:
        saved["module"].update((key, value) for key, value in module.state_dict().items() if key in unmoved)
        module.load_state_dict(saved["module"])
        optimiser.load_state_dict(saved["optimiser"])
        losses.copy_(saved["losses"])
        first = saved["done"]

    recomputes = any(encoder.running.recompute for encoder in encoders.values())
    module.train()
    for step in range(first, steps):
        for group, peak in zip(optimiser.param_groups, peak_rates, strict=True):
            group["lr"] = peak * rate_factor(schedule, step, steps)
        seed_torch(seed, Stream.DROPOUT, step * ranks.count + ranks.rank, losses.device)
        loss = module(batch_at(step))
        optimiser.zero_grad()
        with statistics_counted_once(module) if recomputes else nullcontext():
            loss.backward()
        ranks.average_gradients(module)
        optimiser.step()
        after_step()
        losses[step] = loss.detach()
        done = step + 1
        if done % _CHECK_EVERY_STEPS == 0 or done == steps:
            if not losses[:done].isfinite().all():
                raise DivergedError(
                    f"The loss was not finite at step {int(losses.isfinite().int().argmin()) + 1}."
                )
            if monitor.log is not None:
                monitor.log(stage, done, float(losses[step - step % _CHECK_EVERY_STEPS : done].mean()))
        monitor.stepped(stage, done, steps, partial(state, done))
    return losses.cpu()
