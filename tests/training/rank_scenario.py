"""Trainings that test_ranks.py runs alone, and on two ranks by starting this file twice."""

import sys
from dataclasses import replace
from pathlib import Path

import torch
from torch import distributed, nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from augsearch.experiment.resolving import make_context
from augsearch.experiment.session import open_session
from augsearch.experiment.sources import source_of
from augsearch.policy.schema import preset
from augsearch.settings.loading import load_settings
from augsearch.strategies.gradient.ascent import Ascent
from augsearch.strategies.gradient.dda import LidObjective
from augsearch.strategies.gradient.frozen import neighbourhoods
from augsearch.strategies.gradient.search import searched_space
from augsearch.strategies.gradient.selfaugment import SelfAugmentObjective
from augsearch.training.monitor import Monitor
from augsearch.training.ranks import Ranks

METHODS = ("simclr", "moco", "swav", "dino")
SEARCHES = {
    "dda": (LidObjective, "counterfactual"),
    "dda as in the paper": (LidObjective, "paper"),
    "selfaugment": (SelfAugmentObjective, "paper"),
}


def without_batch_norm():
    return nn.Sequential(nn.Conv2d(3, 12, 3, stride=2), nn.Tanh(), nn.AdaptiveAvgPool2d(2))


def gradients(data, ranks):
    """By name, all the gradients of a training's two steps."""
    settings = {"batch_size": 16, "dda.batch_size": 24, "device": "cpu", "optimiser": "sgd"}
    session = open_session(source_of(data), load_settings(overrides=settings))
    context = make_context(session, without_batch_norm)
    tasks = {m: context.pretraining(session.fitted(preset("simclr"), m), m, 2, 0) for m in METHODS}
    among = neighbourhoods(context, context.train)
    for name, (objective, gradient) in SEARCHES.items():
        own = replace(among, settings=among.settings.model_copy(update={"gradient": gradient}))
        tasks[name] = Ascent(objective, context.encoder, searched_space(context), own, 2, 0)

    def keep(optimiser, *_):
        for group in optimiser.param_groups:
            steps.extend(each.grad.flatten().clone() for each in group["params"] if each.grad is not None)

    found = {}
    with register_optimizer_step_pre_hook(keep):
        for name, task in tasks.items():
            steps = []
            torch.manual_seed(0)
            task.run(torch.device("cpu"), Monitor(ranks=ranks))
            found[name] = torch.cat(steps)
    return found


if __name__ == "__main__":
    from augsearch.cli.app import main

    rank, folder, data = int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    distributed.init_process_group("gloo", f"file://{folder / 'meeting'}", rank=rank, world_size=2)
    torch.save(gradients(data, Ranks(rank, 2)), folder / f"{rank}.pt")
    del sys.argv[1:4]
    main()
