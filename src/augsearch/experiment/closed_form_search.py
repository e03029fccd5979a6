"""A search on a frozen encoder, from start to end: choose the changes in each fold, and fit again on real views."""

from collections.abc import Sequence
from dataclasses import dataclass

from augsearch.console import note
from augsearch.experiment.announcing import announce_space, announce_test, announce_training
from augsearch.experiment.finals import Entrant, Finals, Standings, run_folds
from augsearch.experiment.folds import Folds, folds_of
from augsearch.experiment.handing_on import handed_on
from augsearch.experiment.judging import held_back_scoring
from augsearch.experiment.references import Reference, starting_name
from augsearch.experiment.session import Session
from augsearch.experiment.verdict import give_verdict
from augsearch.methods.catalogue import CLOSED_FORM, gradient_method
from augsearch.policy.changes import UNCHANGED, changes_nothing
from augsearch.policy.rewrites import is_pair, with_origin
from augsearch.policy.schema import as_json, preset
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import FOUND, ReferenceRecord, Result, Trained
from augsearch.scoring.protocols import Scoring
from augsearch.strategies.auto.closed_form import (
    CONTINUED_STEPS,
    FEWEST_CONTINUED_STEPS,
    Choice,
    search_closed_form,
)
from augsearch.trials.context import SearchContext
from augsearch.trials.encoding_first import EncodingFirst
from augsearch.trials.rehearsal import Scheduler


def closed_form_search(baseline: Entrant | None, session: Session, look: int) -> "ClosedFormSearch":
    scoring = held_back_scoring(session)
    return ClosedFormSearch(session, baseline, None if scoring is None else folds_of(session, scoring), look)


def _with_note_on_folds(choices: Sequence[Choice]) -> Choice:
    """The first, which must not seem to gain what only the others did."""
    first, changing = choices[0], sum(not changes_nothing(each.policy) for each in choices)
    if not changing or not changes_nothing(first.policy):
        return first
    note = (
        f"The scores of the found policy come from {len(choices)} searches, of which {changing} did find changes. "
        "These weights are the frozen ones, and gain nothing over them."
    )
    return first._replace(notes=(*first.notes, note))


@dataclass(frozen=True)
class ClosedFormSearch:
    session: Session
    baseline: Entrant | None
    folds: Folds | None
    """None without test labels."""
    look: int
    references: Sequence[Reference] = ()

    @property
    def scoring(self) -> Scoring | None:
        return None if self.folds is None else self.folds.pooled

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        may_continue = context.scoring is not None and steps >= FEWEST_CONTINUED_STEPS
        return {"verdict.seeds": 3, CONTINUED_STEPS: steps if may_continue else 0}

    def check(self, context: SearchContext) -> None:
        context.check_views([self.baseline.policy] if self.baseline else [])

    def announce(self, context: SearchContext) -> None:
        announce_training(context, context.plan["steps"])
        announce_space(context.space)
        if steps := context.plan[CONTINUED_STEPS]:
            note(f"The search also tries {steps:,} steps of further pretraining for the last blocks.")
        if self.folds is not None and len(self.folds.scorings) > 1:
            note(
                f"Labels are few, so the search runs {len(self.folds.scorings)} times, each tested on another "
                "share of them."
            )
        announce_test(self.scoring, context.plan["verdict.seeds"], self.look)

    def train(self, context: SearchContext, scheduler: Scheduler) -> tuple[Choice, Standings]:
        """The choice is that of the run's own split. The others only serve the verdict."""
        run_trials, folds = EncodingFirst(scheduler.run), self.folds
        contexts = [context] if folds is None else folds.contexts(context)
        choices = search_closed_form(contexts, run_trials)
        standard = gradient_method(CLOSED_FORM)
        baselines = {each.name: each.policy for each in filter(None, [self.baseline])}
        baselines.setdefault(standard, preset(standard))
        others = [Entrant(name, each and self.session.fitted(each)) for name, each in baselines.items()]
        others.append(Entrant(starting_name(context), UNCHANGED))
        seeds = context.fresh_seeds("verdict", 1 if folds is None else context.plan["verdict.seeds"])
        finals = [
            Finals(
                [Entrant(FOUND, choice.policy, choice.continued_steps), *others],
                CLOSED_FORM,
                choice.continued_steps,
                seeds,
                scoring,
                self.look,
                self.references,
                keeps_weights=fold == 0,
            )
            for fold, (choice, scoring) in enumerate(
                zip(choices, folds.scorings if folds else [None], strict=True)
            )
        ]
        return _with_note_on_folds(choices), run_folds(finals, contexts, self.scoring, run_trials)

    def perform(self, context: SearchContext, scheduler: Scheduler, folder: RunFolder) -> Result:
        (choice, standings), frozen = self.train(context, scheduler), starting_name(context)
        found = with_origin(choice.policy, strategy=context.settings.strategy, method=CLOSED_FORM)
        trained = Trained(encoder=context.plan.encoder, size=self.session.size, steps=choice.continued_steps)
        against = self.baseline.name if self.baseline else frozen
        verdict = give_verdict(standings, trained, self.session.dataset.group_names, against)
        policies = standings.policies() | {FOUND: as_json(found)}
        recommended = handed_on(policies, verdict.recommended, CLOSED_FORM)
        weights = standings.weights(verdict.recommended)
        folder.hand_on(recommended, weights, found, recommended if is_pair(recommended) else None)
        labels = len(self.folds.pooled.fit) if self.folds else 0
        return Result(
            metric=standings.metric,
            rows=standings.rows(),
            policies=policies | {verdict.recommended: as_json(recommended)},
            references={frozen: ReferenceRecord(size=self.session.size, labels=labels)}
            | standings.references(),
            verdict=verdict,
            method=CLOSED_FORM,
            finalists=(choice.trials,),
            effects=choice.effects,
            folds=len(standings.results),
            tested=len(self.folds.pooled.judged) if self.folds else None,
            notes=choice.notes,
        )
