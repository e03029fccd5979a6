"""`auto` on a frozen encoder: the trials that choose the changes, and whether to pretrain further."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch

from augsearch.data.dataset import Samples
from augsearch.encoders.encoder import EncoderPlan
from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.methods.closed_form import Floats
from augsearch.policy.changes import UNCHANGED, Change, changes_in, changes_nothing, policy_of
from augsearch.policy.schema import Policy, digest_of
from augsearch.policy.space import SearchSpace
from augsearch.runs.records import Effect, TrialRecord
from augsearch.scoring.encoding import at_most_by_class
from augsearch.scoring.frozen import FrozenEncoder
from augsearch.scoring.left_out import STRENGTHS, LeftOut, standard_errors
from augsearch.strategies.auto.weighing import summed, weigh
from augsearch.training.monitor import Monitor
from augsearch.trials.context import SearchContext
from augsearch.trials.encoding_first import Encoding, NeedsFeatures
from augsearch.trials.frozen import Shown, scatter_of, solve_work
from augsearch.trials.trial import Outcome, RunTrials, Trial, Work, cannot_go_on

CONTINUED_STEPS = "auto.continued_steps"
FEWEST_CONTINUED_STEPS = 200
_MOST_LABELS = 1000


class Choice(NamedTuple):
    """What one search chose."""

    policy: Policy
    continued_steps: int = 0
    effects: tuple[Effect, ...] = ()
    trials: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class WeighChanges(NeedsFeatures):
    """Scatters add up, so a candidate is a weighted sum of each change's, one solve and one fit."""

    kind: ClassVar[str] = "WeighChanges"

    plan: EncoderPlan
    shown: Shown
    space: SearchSpace
    labelled: Samples
    balanced: bool

    def identity(self) -> dict[str, Any]:
        return {
            "encoder": self.plan.identity,
            "shown": self.shown.identity(),
            "changes": [digest_of(each.always) for each in changes_in(self.space)],
            "bounds": self.space.bounds,
            "labels": [len(self.labelled), self.balanced],
        }

    def needs(self) -> list[Encoding]:
        views = (each for change in changes_in(self.space) for each in self._views(change))
        return [self.shown.plain(self.plan), Encoding(self.plan, self.labelled), *views]

    def work(self) -> list[Work]:
        candidates = 3 * len(changes_in(self.space)) + len(STRENGTHS)
        return [solve_work(self.plan, candidates * (1 + 2 * len(self.labelled) // _MOST_LABELS))]

    def run(self, device: torch.device, monitor: Monitor) -> Outcome:
        encoder, changes = FrozenEncoder(self.plan, device, monitor), changes_in(self.space)
        space = self.shown.space(encoder)
        scatters = {each: scatter_of(self._views(each), encoder, space) for each in changes}
        standard = space.standardised(encoder.of_images(self.labelled))

        def mapped(weights: Mapping[Change, float] | None) -> Floats:
            monitor.beat("candidates", next(candidates))
            return space.mapped(
                standard, None if weights is None else summed(scatters, weights, len(space.gain))
            )

        candidates = itertools.count(1)
        weighing = weigh(changes, mapped, LeftOut.of(self.labelled, balanced=self.balanced))
        measures = {
            f"{change.name}/{fact}": round(float(value), 3)
            for change in changes
            for fact, value in (
                ("scatter", scatters[change].diagonal().mean()),
                ("gain", weighing.gains[change]),
                ("standard_errors", weighing.errors[change]),
                ("weight", weighing.weights[change]),
            )
        }
        return Outcome(
            measures=measures,
            found=UNCHANGED if weighing.is_worse else policy_of(weighing.weights, self.space),
        )

    def _views(self, change: Change) -> list[Encoding]:
        return self.shown.views(self.plan, change.always, 0)


def search_closed_form(contexts: Sequence[SearchContext], run_trials: RunTrials) -> list[Choice]:
    """One search for each context. They run side by side, and none sees another's labels."""
    space = contexts[0].space
    usual = policy_of({each: each.usual for each in changes_in(space)}, space)
    if contexts[0].scoring is None:
        note = (
            "Without labels, the encoder is adapted to the augmentations that help on most kinds of images."
        )
        return [Choice(usual, notes=(note,))]
    records = [result.record for result in run_trials([_weighing(each, usual) for each in contexts])]
    choices = list(map(_choice, records))
    steps = contexts[0].plan[CONTINUED_STEPS]
    pairs = [
        _with_and_without(context, choice.policy, steps) if steps and choice.policy != UNCHANGED else []
        for context, choice in zip(contexts, choices, strict=True)
    ]
    results = iter(run_trials([trial for pair in pairs for trial in pair]) if any(pairs) else ())
    return [
        _continued(choice, next(results).record, next(results).record) if pair else choice
        for choice, pair in zip(choices, pairs, strict=True)
    ]


def _weighing(context: SearchContext, usual: Policy) -> Trial:
    assert context.scoring is not None
    balanced = context.scoring.balanced
    labelled = at_most_by_class(context.development.labelled(), _MOST_LABELS, balanced=balanced)
    task = WeighChanges(context.encoder, context.shown, context.space, labelled, balanced)
    return Trial(task, context.fingerprint, "search", "changes", CLOSED_FORM, 0, 0, usual, essential=True)


def _choice(record: TrialRecord) -> Choice:
    if record.status != "ok":
        raise cannot_go_on("The search", record, "Check the weights of init")
    facts: dict[str, dict[str, float]] = {}
    for key, value in record.measures.items():
        name, is_fact, fact = key.rpartition("/")
        if is_fact:
            facts.setdefault(name, {})[fact] = value
    policy = Policy.model_validate(record.policy)
    notes = ("No augmentation helped on validation data, so the search left the encoder as it is.",)
    effects = tuple(Effect(name=name, **own) for name, own in facts.items())
    return Choice(policy, 0, effects, (record.key,), notes if changes_nothing(policy) else ())


def _with_and_without(context: SearchContext, policy: Policy, steps: int) -> list[Trial]:
    (seed,), scoring = context.fresh_seeds("finalists", 1), context.steadied().scoring
    return [
        context.training_trial(context.closed_form(policy, seed, scoring, own_steps), "finalist", name)
        for name, own_steps in (("continued", steps), ("frozen", 0))
    ]


def _continued(choice: Choice, continued: TrialRecord, frozen: TrialRecord) -> Choice:
    """Continued pretraining must lead by a standard error over the folds of the validation images."""
    # A rehearsal's trials have no folds, and must take the dearer way.
    gains = np.subtract(continued.folds, frozen.folds) if continued.status == frozen.status == "ok" else None
    helps = gains is not None and (len(gains) == 0 or standard_errors(gains) > 1)
    outcome = "helped on validation data, so it comes first" if helps else "did not help, so it is left out"
    return choice._replace(
        continued_steps=continued.steps if helps else 0,
        notes=(f"Pretraining the last blocks for {continued.steps:,} more steps {outcome}.",),
    )
