"""Frozen published encoders, scored beside a run's own: which of them, at what size and on how many labels."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from loky import cpu_count

from augsearch.console import note
from augsearch.data.dataset import Pixels, Samples
from augsearch.encoders.encoder import EncoderPlan
from augsearch.encoders.patch_sizes import named_patch_side
from augsearch.errors import InputError, OfflineError
from augsearch.experiment.budget import DEFAULT_BUDGET
from augsearch.experiment.machine import open_on_every_rank
from augsearch.experiment.request import Request
from augsearch.experiment.resolving import encoder_for
from augsearch.experiment.session import Session, scaled
from augsearch.generators import generators_kept
from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.paths import expanded
from augsearch.runs.anonymity import weights_stand_in
from augsearch.runs.records import FROZEN, ReferenceRecord
from augsearch.scoring.encoding import at_most_by_class
from augsearch.scoring.mask_probe import MaskProbe
from augsearch.scoring.protocols import Scoring
from augsearch.sizes import Sides
from augsearch.trials.context import SearchContext
from augsearch.trials.frozen import FitFrozen, Shown
from augsearch.trials.objectives import Objective, TrainAndScore

RESNET, DINOV2 = "resnet18.a1_in1k", "facebook/dinov2-small"
NONE = "none"
# Decoding sharper pixels may take half as long again, which makes 15%.
_SHARE_OF_BUDGET, _DECODING_SHARE = 0.1, 0.5
_BUDGET_OF_CLOSED_FORM = 180
_SIDES, _LEAST_SIDE_OF_DINOV2, _FIRST_SIDE = (224, 160, 128, 112, 96, 64, 48, 32), 112, 64
_DINOV2_TO_RESNET = 4.5
"""Its cost for an image of one size, which must be known before it is downloaded."""
_LABELS_BEFORE_SIZE, _FEWEST_LABELS, _STANDARDISING_IMAGES = 5000, 200, 128
_TRAININGS, _PASSES_IN_A_STEP = 10, 6
_GPU_FLOPS = 3e12
_TIMED_SECONDS = 0.05
_FLOPS_TO_DECODE_A_FILE, _FLOPS_TO_DECODE_A_PIXEL, _FRAMES_DECODED_FOR_ONE = 5e7, 500, 25


@dataclass(frozen=True)
class Reference:
    """One frozen encoder, and how it is scored."""

    name: str
    plan: EncoderPlan
    pixels: Pixels
    most_labels: int

    def record(self, scoring: Scoring) -> ReferenceRecord:
        return ReferenceRecord(size=self.plan.card.size, labels=min(len(scoring.fit), self.most_labels))

    def objective(self, context: SearchContext, scoring: Scoring) -> Objective:
        """A protocol that would train the encoder gives way to the frozen probe of its task."""

        def seen(samples: Samples) -> Samples:
            return replace(samples, pixels=self.pixels)

        fit = at_most_by_class(scoring.fit, self.most_labels, balanced=scoring.balanced)
        scoring = replace(scoring, fit=seen(fit), held_out=seen(scoring.judged))
        if scoring.metric == "miou":
            untrained = context.pretraining(context.space.base, CLOSED_FORM, steps=0, seed=0)
            training = replace(untrained, encoder=self.plan.bare(), samples=scoring.fit)
            return TrainAndScore(training, replace(scoring, protocol=MaskProbe()), keep_predictions=True)
        scoring = scoring if isinstance(scoring.protocol, str) else replace(scoring, protocol="linear")
        shown = Shown(seen(context.development), _STANDARDISING_IMAGES / len(context.development))
        if context.settings.method == CLOSED_FORM and self.name == starting_name(context):
            shown = context.shown
        return FitFrozen(self.plan, shown, None, 0, scoring, keep_predictions=True)


def starting_name(context: SearchContext) -> str:
    """Of the row of the weights that the run starts from."""
    settings = context.settings
    return FROZEN + (weights_stand_in(settings.init, settings.encoder) if settings.init else "encoder")


def with_references(
    session: Session, context: SearchContext, scoring: Scoring | None, request: Request
) -> tuple[dict[str, object], list[Reference]]:
    """The references, and the settings that make a resumed run choose the same ones.

    With `init`, those weights come first, at the run's own size. The closed form's search has its own row for them.
    """
    settings = session.settings
    if scoring is None or settings.reference == (NONE,) or session.source.as_format_1:
        return {}, []
    own = []
    if settings.init is not None and (settings.method, request.command) != (CLOSED_FORM, "search"):
        plan, pixels = context.encoder.at_several_depths(), session.dataset.test.pixels
        own = [Reference(starting_name(context), plan, pixels, settings.probe_images)]
    is_default = not settings.reference
    start = starting_name(context).removeprefix(FROZEN)
    names = [] if is_default and str(session.source.data) == "demo" else settings.reference or [RESNET]
    plans = _available(session, [name for name in names if name != start], _FIRST_SIDE, is_default)
    wants_dinov2 = is_default and start != DINOV2 and (plans or start == RESNET)
    without_others: dict[str, object] = {"reference": [start if own else NONE]}
    if not plans and not wants_dinov2:
        return without_others, own

    allowed, cost_of = _allowance(session, context, request.workers)
    cost = sum(map(cost_of, plans.values()))
    with_dinov2 = cost + _DINOV2_TO_RESNET * (cost or cost_of(context.encoder))
    if wants_dinov2 and _fitting(session, scoring, allowed / with_dinov2)[0] >= _LEAST_SIDE_OF_DINOV2:
        dinov2 = _available(session, [DINOV2], _LEAST_SIDE_OF_DINOV2, is_default)
        plans, cost = plans | dinov2, cost + sum(map(cost_of, dinov2.values()))
    if not plans:
        return without_others, own
    side, labels = _fitting(session, scoring, allowed / cost)
    side, labels = settings.reference_size or side, settings.reference_labels or labels
    sized = {name: _at_side(session, name, side, plan) for name, plan in plans.items()}
    flops = (labels + len(scoring.judged)) * sum(each.flops() for each in sized.values())
    # A second copy of the images might not fit a cluster's object store.
    pixels = _sharpest(session, side, flops) if request.cluster is None else session.dataset.test.pixels
    chosen = {"reference": list(plans), "reference_size": side, "reference_labels": labels}
    return chosen, [*own, *(Reference(FROZEN + name, plan, pixels, labels) for name, plan in sized.items())]


def _at_side(session: Session, name: str, side: int, known: EncoderPlan | None = None) -> EncoderPlan:
    size = Sides(side, named_patch_side(None, name)).in_whole_patches(
        scaled(session.size, side / min(session.size))
    )
    if known is not None and known.card.size == size:
        return known
    plain = session.settings.updated({"encoder": None, "compile": "off", "recompute": False})
    return encoder_for(replace(session, settings=plain, size=size), name, None).at_several_depths()


def _available(session: Session, names: Sequence[str], side: int, is_default: bool) -> dict[str, EncoderPlan]:
    plans = {}
    for name in names:
        if name == NONE or expanded(name).exists():
            raise InputError(
                f"reference takes none alone, or the names of published weights such as {RESNET}, but got {name}. "
                "Score a file or a run with augsearch evaluate."
            )
        try:
            plans[name] = _at_side(session, name, side)
        except OfflineError:
            note(
                f"The run goes on without scoring the weights {name}, since the Hugging Face hub cannot be reached."
            )
        except InputError as error:
            if not is_default:
                raise
            note(f"The run goes on without scoring the weights {name}. {error.args[0]}")
    return plans


def _allowance(
    session: Session, context: SearchContext, workers: int | None
) -> tuple[float, Callable[[EncoderPlan], float]]:
    """What the references may cost, and what a pixel through one of them costs.

    It is a share of the budget. Where counts stand in for one, it is a share of the trainings, so no clock decides.
    """
    settings, is_closed_form = session.settings, session.settings.method == CLOSED_FORM
    if settings.budget is None and "steps" in context.plan.counts and not is_closed_form:
        images = _TRAININGS * context.plan["steps"] * min(settings.batch_size, len(context.development))
        return _SHARE_OF_BUDGET * images * _PASSES_IN_A_STEP * context.encoder.flops(), _flops_for_a_pixel
    seconds = _SHARE_OF_BUDGET * (
        settings.budget or (_BUDGET_OF_CLOSED_FORM if is_closed_form else DEFAULT_BUDGET)
    )
    if session.hardware.device != "cpu":
        return seconds * _GPU_FLOPS, _flops_for_a_pixel
    threads = session.hardware.threads * (1 if settings.inline else workers or cpu_count())
    has_masks = session.dataset.task == "segmentation"
    return seconds, partial(_seconds_for_a_pixel, threads=min(threads, cpu_count()), has_masks=has_masks)


def _flops_for_a_pixel(plan: EncoderPlan) -> float:
    return plan.flops() / math.prod(plan.card.size)


@torch.no_grad()
@generators_kept()
def _seconds_for_a_pixel(plan: EncoderPlan, threads: int, has_masks: bool) -> float:
    """From one thread's CPU time, since the workers are starting meanwhile."""
    cpu = torch.device("cpu")
    encoder = plan.build(cpu).eval() if has_masks else plan.for_inference(cpu)
    images = torch.rand(8, len(plan.card.mean), *plan.card.size)
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        encoder(images)
        start, passes = time.thread_time(), 0
        while (seconds := time.thread_time() - start) < _TIMED_SECONDS:
            encoder(images)
            passes += 1
    finally:
        torch.set_num_threads(before)
    return seconds / passes / threads / len(images) / math.prod(plan.card.size)


def _pixels(session: Session, side: int) -> int:
    return math.prod(scaled(session.size, side / min(session.size)))


def _fitting(session: Session, scoring: Scoring, pixels: float) -> tuple[int, int]:
    """The short side, and the labelled images that fit the probe, within so many pixels. The test split stays whole."""
    others = len(scoring.judged) + 2 * _STANDARDISING_IMAGES
    room = {side: int(pixels / _pixels(session, side)) - others for side in _SIDES}
    wanted = min(len(scoring.fit), _LABELS_BEFORE_SIZE)
    side = next((side for side in _SIDES if room[side] >= wanted), _SIDES[-1])
    return side, max(min(room[side], len(scoring.fit)), _FEWEST_LABELS)


def _sharpest(session: Session, side: int, encoding_flops: float) -> Pixels:
    """The images decoded again at that size, unless they have no more detail or that would take too long."""
    dataset, pixels = session.dataset, session.dataset.test.pixels
    area = math.prod(dataset.native_size) * (1 if dataset.test.times is None else _FRAMES_DECODED_FOR_ONE)
    decoding = pixels.shape[0] * (_FLOPS_TO_DECODE_A_FILE + _FLOPS_TO_DECODE_A_PIXEL * area)
    has_more_detail = min(side, *dataset.native_size) > min(pixels.shape[2:])
    if not has_more_detail or decoding > _DECODING_SHARE * encoding_flops:
        return pixels
    # The cache is twice as large as a view.
    settings = session.settings.updated({"size": scaled(session.size, side / min(session.size) / 2)})
    sharper = open_on_every_rank(session.source, settings, None, session.hardware).dataset
    pairs = ((dataset.test, sharper.test), (dataset.development, sharper.development))
    return sharper.test.pixels if all(np.array_equal(a.rows, b.rows) for a, b in pairs) else pixels
