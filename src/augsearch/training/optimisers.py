"""Optimisers and their learning-rate schedules."""

import math
from typing import Any

import torch
from torch import nn

from augsearch.settings.tuning import Optimisation, Schedule

_WARM_UP_SHARE = 0.1


def create_optimiser(
    module: nn.Module, optimisation: Optimisation, spared: nn.Module | None = None, share: float = 1.0
) -> torch.optim.Optimizer:
    """An optimiser of the parameters of `module` that are not frozen.

    Args:
        module: The network, with its heads.
        optimisation: The optimiser's name, the peak learning rate and the weight decay.
        spared: An encoder inside `module`, which learns more slowly.
        share: Its share of that rate.
    """
    trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
    # Biases and normalisation layers get no decay, which in LARS also spares them the trust ratio.
    groups: list[dict[str, Any]] = [
        {"params": [each for each in trained if each.ndim > 1], "weight_decay": optimisation.weight_decay},
        {"params": [each for each in trained if each.ndim <= 1], "weight_decay": 0.0},
    ]
    rate = optimisation.learning_rate
    if spared is not None and share != 1:
        part = set(spared.parameters())
        groups = [
            group | {"params": [each for each in group["params"] if (each in part) == is_inside], "lr": own}
            for is_inside, own in ((False, rate), (True, rate * share))
            for group in groups
        ]
    match optimisation.optimiser:
        case "adamw":
            return torch.optim.AdamW(groups, rate, fused=True)
        case "adam":
            return torch.optim.Adam(groups, rate, fused=True)
        case "sgd":
            return torch.optim.SGD(groups, rate)
        case "nesterov":
            return torch.optim.SGD(groups, rate, momentum=0.9, nesterov=True)
        case "lars":
            # lightly's LARS reads every tensor's norms on the host.
            from timm.optim.lars import Lars

            # Without any decay it would otherwise be plain SGD, at a rate far too high for that.
            for decayed in groups[::2]:
                decayed["always_adapt"] = True
            return Lars(groups, rate, momentum=0.9)


def rate_factor(schedule: Schedule, step: int, steps: int) -> float:
    """The share of the peak learning rate at `step`."""
    if schedule == "constant":
        return 1.0
    warm_up = int(steps * _WARM_UP_SHARE)
    if step < warm_up:
        return (step + 1) / warm_up
    return (1 + math.cos(math.pi * (step - warm_up) / (steps - warm_up))) / 2
