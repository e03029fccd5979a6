"""The user's baseline, taken apart: which of its parts the verdict should try it without."""

from typing import NamedTuple

from augsearch.experiment.ablation import ablate, rests_of
from augsearch.experiment.finals import Entrant
from augsearch.policy.schema import Policy, digest_of
from augsearch.policy.words import part_in_words
from augsearch.runs.records import TRANSLATED, WITHOUT, Part
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import RunTrials

_MOST_REMOVALS = 2
"""One bad part, such as too tight a crop, hides what the next does."""
_SURELY_HELPS = 3.0
"""In validation points. It is above the gaps between a rehearsal's scores, so the budget covers every removal."""


class Trimmed(NamedTuple):
    """A row of the verdict, with one part less than the row before it."""

    part: str
    entrant: Entrant


class TakenApart(NamedTuple):
    parts: tuple[Part, ...] = ()
    """Of the whole baseline, on validation data."""
    translated: Entrant | None = None
    """Of a pipeline. It runs as it is, so only its translation differs from a trimmed row in the part alone."""
    trimmed: tuple[Trimmed, ...] = ()

    @property
    def entrants(self) -> list[Entrant]:
        return [*filter(None, [self.translated]), *(each.entrant for each in self.trimmed)]


def take_apart(context: SearchContext, baseline: Policy, method: str, run_trials: RunTrials) -> TakenApart:
    """Backward elimination on validation data: the part that is worth least goes, and then the next."""
    policy = whole = Policy(views=baseline.views)
    rounds: list[tuple[Part, ...]] = []
    trimmed: list[Trimmed] = []
    while len(trimmed) < _MOST_REMOVALS and (rests := rests_of(context, policy, method)):
        whose = trimmed[-1].entrant.name if trimmed else "yours"
        rounds.append(ablate(context, policy, method, run_trials, f"{whose}, "))
        worths = {part.name: part.worth for part in rounds[-1] if part.worth is not None}
        least = min(worths, key=worths.__getitem__, default=None)
        if least is None or worths[least] > _SURELY_HELPS:
            break
        policy, part = rests[least], part_in_words(least)
        name = WITHOUT + " or ".join([*(each.part for each in trimmed), part])
        trimmed.append(Trimmed(part, Entrant(name, policy)))
    needs_translated = trimmed and digest_of(whole) != digest_of(baseline)
    return TakenApart(
        rounds[0] if rounds else (), Entrant(TRANSLATED, whole) if needs_translated else None, tuple(trimmed)
    )
