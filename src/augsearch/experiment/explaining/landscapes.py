"""Fine-tune a finished run's kept encoders, and one from scratch, and measure their loss landscapes."""

import hashlib
import json
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from pydantic import ValidationError
from torch import nn

from augsearch.analysis.history import History
from augsearch.analysis.landscapes import Landscapes, Surface, loss_grid
from augsearch.console import duration, note, progress_bar
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.planning import OwnEncoder
from augsearch.experiment.budget import largest_within
from augsearch.experiment.explaining.kept_encoders import (
    LONGEST_UNASKED,
    Unavailable,
    kept_checkpoints,
    kept_encoder,
    seconds_for_an_image,
)
from augsearch.experiment.session import Session
from augsearch.files import write_atomically
from augsearch.scoring.encoding import at_most, plain_batches
from augsearch.scoring.finetune import SHIFT_AND_FLIP, Finetuning, supervised_loss
from augsearch.settings.model import Settings
from augsearch.training.devices import working_on
from augsearch.training.loop import DivergedError
from augsearch.training.monitor import Monitor
from augsearch.training.seeds import Stream, seed_torch

_DEFAULT_BUDGET = 60.0
_FEWEST_IMAGES, _FEWEST_STEPS = 32, 100
_SHARE_FOR_FINETUNING = 0.4
_FORWARD_PASSES_IN_A_STEP = 5
_SECONDS_FOR_A_CALL = 0.002


@dataclass(frozen=True)
class LandscapeRequest:
    history: History
    settings: Settings
    fixed: frozenset[str]
    """The settings that the user gave, which no budget lowers."""
    budget: float | None
    store: Path

    @property
    def path(self) -> Path:
        """Named by what decides the surfaces, none of which needs the data."""
        settings = self.settings.model_dump(include={"landscape", "finetune", "seed"})
        counts = sorted(self.fixed & {"landscape.images", "finetune.steps", "finetune.epochs"})
        digest = hashlib.sha256(
            json.dumps([kept_checkpoints(self.history), settings, counts]).encode()
        ).hexdigest()
        return self.store / f"landscapes-{digest[:16]}.json"

    def stored(self) -> Landscapes | None:
        with suppress(FileNotFoundError, ValidationError):
            return Landscapes.model_validate_json(self.path.read_bytes())
        return None


def measure_landscapes(request: LandscapeRequest, session: Session, own: OwnEncoder | None) -> Landscapes:
    settings, dataset = request.settings, session.dataset
    fit, judged = dataset.train.labelled(), dataset.validation.labelled()
    if len(fit) < 2 or len(judged) < 2:
        raise Unavailable("they need labelled images in both train and validation.")
    history = request.history
    plans = {
        name: kept_encoder(history, session, key, own) for name, key in kept_checkpoints(history).items()
    }
    kept = [plan for plan in plans.values() if isinstance(plan, EncoderPlan)]
    if not kept:
        raise Unavailable(str(next(iter(plans.values()))))

    device = torch.device(session.hardware.device)
    finetuning = Finetuning(
        settings.finetune, session.space().restrict(SHIFT_AND_FLIP), dataset.task == "multilabel"
    )
    wanted = _Effort(finetuning.steps(len(fit)), min(settings.landscape.images, len(judged)))
    costs = _Costs(seconds_for_an_image(kept[0], device), settings, models=len(kept) + 1)
    effort = _within_budget(request, wanted, costs)
    note(
        f"For loss landscapes, {costs.models} models are fine-tuned for {effort.steps:,} steps and measured on "
        f"{effort.images} images. That takes about {duration(costs.seconds(effort))}."
    )
    finetuning = replace(finetuning, settings=settings.finetune.model_copy(update={"steps": effort.steps}))
    judged = at_most(judged, effort.images)
    assert judged.targets is not None
    batches, targets = list(plain_batches(judged, session.size, device)), torch.from_numpy(judged.targets)

    @torch.no_grad()
    def loss(network: nn.Module) -> float:
        logits = torch.cat([network.eval()(images) for images in batches]).cpu()
        return float(supervised_loss(logits, targets, multilabel=finetuning.multilabel))

    def surface(name: str | None, plan: EncoderPlan, progressed: Callable[[int, int], None]) -> Surface:
        seed_torch(settings.seed, Stream.WEIGHTS)
        encoder = plan.build(device)
        if name is None and own is not None:
            _reinitialise(encoder)
        try:
            monitor = Monitor(report=lambda steps: progressed(steps, 0))
            network = finetuning.run(encoder, fit, session.size, settings.seed, device, monitor)
        except DivergedError as error:
            return Surface(policy=name, problem=f"{error} Lower finetune.learning_rate.")
        grid = loss_grid(network, loss, settings.landscape, settings.seed, partial(progressed, effort.steps))
        return Surface(
            policy=name, centre=_finite(loss(network)), losses=tuple(tuple(map(_finite, row)) for row in grid)
        )

    surfaces: list[Surface] = []
    with working_on(str(device)), progress_bar("Landscapes", costs.seconds(effort)) as show:

        def progressed(steps: int, points: int) -> None:
            before = sum(bool(each.losses) for each in surfaces) * costs.seconds(effort) / costs.models
            show(before + steps * costs.step + points * costs.point(effort.images))

        for name, plan in (*plans.items(), (None, kept[0].without_weights())):
            if isinstance(plan, str):
                surfaces.append(Surface(policy=name, problem=f"No landscape: {plan}"))
            else:
                surfaces.append(surface(name, plan, progressed))
    landscapes = Landscapes(
        settings=settings.landscape.model_copy(update={"images": effort.images}),
        steps=effort.steps,
        budget=request.budget or _DEFAULT_BUDGET,
        surfaces=tuple(surfaces),
    )
    # Once a missing checkpoint is back, the next explanation must find it.
    if len(kept) == len(plans):
        request.store.mkdir(parents=True, exist_ok=True)
        write_atomically(request.path, landscapes.model_dump_json())
    return landscapes


def _reinitialise(network: nn.Module) -> None:
    """The user's own encoder may come with trained weights."""
    for layer in network.modules():
        if callable(reset := getattr(layer, "reset_parameters", None)):
            reset()


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


@dataclass(frozen=True)
class _Effort:
    steps: int
    images: int


@dataclass(frozen=True)
class _Costs:
    """In seconds."""

    image: float
    settings: Settings
    models: int

    @property
    def step(self) -> float:
        passes = _FORWARD_PASSES_IN_A_STEP
        return passes * (self.image * self.settings.finetune.batch_size + _SECONDS_FOR_A_CALL)

    def point(self, images: int) -> float:
        return self.image * images + _SECONDS_FOR_A_CALL

    def seconds(self, effort: _Effort) -> float:
        points = self.settings.landscape.points**2
        return self.models * (effort.steps * self.step + points * self.point(effort.images))


def _within_budget(request: LandscapeRequest, wanted: _Effort, costs: _Costs) -> _Effort:
    least = _Effort(
        wanted.steps
        if request.fixed & {"finetune.steps", "finetune.epochs"}
        else min(wanted.steps, _FEWEST_STEPS),
        wanted.images if "landscape.images" in request.fixed else min(wanted.images, _FEWEST_IMAGES),
    )
    shortest = costs.seconds(least)
    if shortest > (request.budget or LONGEST_UNASKED):
        raise Unavailable(
            f"they would take about {duration(shortest)} or more. To have them, run augsearch explain on this "
            f"run with --budget {math.ceil(shortest / 60)}m, or lower landscape.points."
        )
    budget = request.budget or _DEFAULT_BUDGET
    # Fine-tuning gets its share, and more if the grid needs less than the rest.
    for_steps = max(_SHARE_FOR_FINETUNING * budget, budget - costs.seconds(_Effort(0, wanted.images)))
    lengths, sizes = range(least.steps, wanted.steps + 1), range(least.images, wanted.images + 1)
    steps = largest_within(lengths, lambda steps: costs.models * steps * costs.step, for_steps) or least.steps
    images = largest_within(sizes, lambda images: costs.seconds(_Effort(steps, images)), budget)
    return _Effort(steps, images or least.images)
