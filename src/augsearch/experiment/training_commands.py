"""`compare` and `pretrain`: full-length trainings under given policies, with no search before them."""

from collections.abc import Sequence
from dataclasses import dataclass

from augsearch.console import warn
from augsearch.errors import InputError
from augsearch.experiment.announcing import announce_space, announce_test, announce_training
from augsearch.experiment.finals import Entrant, Finals, Standings
from augsearch.experiment.references import Reference
from augsearch.methods.catalogue import SUPERVISED
from augsearch.methods.registry import METHODS
from augsearch.policy.changes import changes_nothing
from augsearch.policy.pipeline import Pipeline
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import Result
from augsearch.scoring.protocols import Scoring
from augsearch.trials.context import SearchContext
from augsearch.trials.rehearsal import Scheduler
from augsearch.trials.trial import cannot_go_on


@dataclass(frozen=True)
class _Trainings:
    entrants: Sequence[Entrant]
    seeds: int = 1
    scoring: Scoring | None = None
    look: int = 1
    references: Sequence[Reference] = ()

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        return {}

    def check(self, context: SearchContext) -> None:
        context.check_views(each.policy for each in self.entrants)
        if context.settings.method == SUPERVISED and any(each.policy is None for each in self.entrants):
            raise InputError(
                "The row untrained has no classifier to score. To train without augmentation, name the preset none."
            )

    def announce(self, context: SearchContext) -> None:
        announce_training(context, context.plan["steps"])
        announce_space(context.space)
        for name, policy, _ in self.entrants:
            is_idle = policy and not isinstance(policy, Pipeline) and changes_nothing(policy)
            if is_idle and context.settings.method in METHODS:
                warn(f"The views of {name} are all the same, so the training has nothing to compare.")

    def train(self, context: SearchContext, scheduler: Scheduler) -> Standings:
        settings = context.settings
        seeds = range(settings.seed, settings.seed + self.seeds)
        steps = context.plan["steps"]
        finals = Finals(
            self.entrants, settings.method, steps, seeds, self.scoring, self.look, self.references
        )
        return finals.run(context, scheduler.run)


class CompareCommand(_Trainings):
    def announce(self, context: SearchContext) -> None:
        super().announce(context)
        announce_test(self.scoring, self.seeds, self.look)

    def perform(self, context: SearchContext, scheduler: Scheduler, folder: RunFolder) -> Result:
        return _result(self.train(context, scheduler))


class PretrainCommand(_Trainings):
    def perform(self, context: SearchContext, scheduler: Scheduler, folder: RunFolder) -> Result:
        standings, ((name, policy, _),) = self.train(context, scheduler), self.entrants
        record = standings.results[0][0][0].record
        if policy is None or not record.files:
            raise cannot_go_on("The training", record, "Lower learning_rate")
        folder.hand_on(policy, standings.weights(name))
        return _result(standings)


def _result(standings: Standings) -> Result:
    method = standings.finals.method
    return Result(
        metric=standings.metric,
        rows=standings.rows(),
        policies=standings.policies(),
        references=standings.references(),
        method=method,
    )
