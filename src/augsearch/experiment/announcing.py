"""What a run says before it trains: what it chose, and what it will be able to tell."""

from collections import defaultdict

import numpy as np

from augsearch.console import note, warn
from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.policy.space import SearchSpace
from augsearch.report.sentences import metric_name
from augsearch.scoring.intervals import FEWEST_GROUPS, detectable_gain
from augsearch.scoring.protocols import Scoring
from augsearch.trials.context import SearchContext
from augsearch.wording import counted


def announce_training(context: SearchContext, steps: int, heading: str = "Each trial trains") -> None:
    settings, card, hardware = context.settings, context.encoder.card, context.plan.hardware
    encoder = f"the {card.encoder} encoder{'' if settings.init is None else f' from {settings.init}'}"
    size = f"{card.size[0]}x{card.size[1]} px"
    where = f"on {hardware.device} with {counted(hardware.threads, 'thread')}"
    if settings.method == CLOSED_FORM:
        note(
            f"Adapting {encoder} in closed form: its weights stay frozen, and one linear layer is solved from views "
            f"of {len(context.shown.images()):,} images at {size}, {where}."
        )
        return
    note(
        f"{heading} {encoder} by the {' or '.join(settings.methods) or settings.method} method, for up to "
        f"{counted(steps, 'step')} of {min(settings.batch_size, len(context.development))} images at {size}, {where}."
    )


def announce_space(space: SearchSpace) -> None:
    by_reason = defaultdict(list)
    for name, reason in (space.dropped | space.untested).items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        note(f"These operations are left out ({reason}): {', '.join(names)}.")


def announce_test(scoring: Scoring | None, seeds: int, look: int) -> None:
    if scoring is None:
        warn("There are no test labels, so nothing can test the result, and it will be unverified.")
        return
    test = scoring.judged
    groups = None if test.groups is None else len(np.unique(test.groups))
    if seeds > 1:
        count, noun = (len(test), "images") if groups is None else (groups, "groups")
        few = (
            f" With only {count} test {noun}, the result will hold for those alone."
            if count < FEWEST_GROUPS
            else ""
        )
        note(
            f"The final test measures {metric_name(scoring.metric)} on {len(test):,} images, with {seeds} seeds. That "
            f"can usually detect a gain of about {detectable_gain(len(test), groups, seeds, look):.1f} points.{few}"
        )
