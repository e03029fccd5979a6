"""What a run says before it trains: what it chose, and what it will be able to tell."""

from collections import defaultdict

import numpy as np

from augsearch.console import note, warn
from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.policy.space import SearchSpace
from augsearch.scoring.intervals import FEWEST_GROUPS, detectable_gain
from augsearch.scoring.protocols import Scoring
from augsearch.trials.context import SearchContext


def announce_training(context: SearchContext, steps: int, heading: str = "Training") -> None:
    settings, card, hardware = context.settings, context.encoder.card, context.plan.hardware
    start = "" if settings.init is None else f" from {settings.init}"
    if settings.method == CLOSED_FORM:
        note(
            f"Closed form on the frozen {card.encoder}{start}, {card.size[0]}x{card.size[1]} px, with views of "
            f"{len(context.shown.images()):,} images, on {hardware.device} with threads={hardware.threads}."
        )
        return
    note(
        f"{heading}: {' or '.join(settings.methods) or settings.method}, encoder {card.encoder}{start}, "
        f"{card.size[0]}x{card.size[1]} px, {steps:,} steps of "
        f"{min(settings.batch_size, len(context.development))} images, on {hardware.device} "
        f"with threads={hardware.threads}."
    )


def announce_space(space: SearchSpace) -> None:
    by_reason = defaultdict(list)
    for name, reason in (space.dropped | space.untested).items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        note(f"Left out ({reason}): {', '.join(names)}.")


def announce_test(scoring: Scoring | None, seeds: int, look: int) -> None:
    if scoring is None:
        warn("There are no test labels, so the result will be unverified.")
        return
    test = scoring.judged
    groups = None if test.groups is None else len(np.unique(test.groups))
    if seeds > 1:
        count, noun = (len(test), "images") if groups is None else (groups, "groups")
        few = f", on these {count} test {noun} only" if count < FEWEST_GROUPS else ""
        note(
            f"Test: {scoring.metric} on {len(test):,} images and {seeds} seeds. At typical noise that can detect "
            f"a gain of about {detectable_gain(len(test), groups, seeds, look):.1f} points{few}."
        )
