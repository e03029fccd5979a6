"""A search from start to end: the strategy, the ablation, and the verdict's trainings."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from augsearch.console import note, warn
from augsearch.errors import InputError
from augsearch.experiment.ablation import ablate, parts_of
from augsearch.experiment.announcing import announce_space, announce_test, announce_training
from augsearch.experiment.finals import Entrant, Finals, Standings
from augsearch.experiment.handing_on import CHOSEN_BY, handed_on
from augsearch.experiment.judging import held_back_scoring
from augsearch.experiment.machine import open_on_every_rank
from augsearch.experiment.references import Reference
from augsearch.experiment.removals import TakenApart, take_apart
from augsearch.experiment.request import Request
from augsearch.experiment.resolving import make_context
from augsearch.experiment.session import Session
from augsearch.experiment.verdict import give_verdict, judge_removals
from augsearch.methods.catalogue import SUPERVISED, baseline_presets, method_views
from augsearch.policy.designs import PAIR
from augsearch.policy.rewrites import is_pair, with_origin
from augsearch.policy.schema import Policy, as_json, preset
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import FOUND, UNTRAINED, Part, Result, Trained, TwoViews
from augsearch.scoring.protocols import Scoring
from augsearch.settings.strategies import STRATEGIES
from augsearch.strategies.registry import strategy_named
from augsearch.strategies.strategy import Findings, Strategy
from augsearch.trials.context import SearchContext
from augsearch.trials.encoding_first import ready_to_run
from augsearch.trials.rehearsal import Scheduler

_STEPS_FOR_ANOTHER_SEED = (100, 300)
"""Where seeds are the main noise, the interval on 5 of them is half as wide as on 3."""


class _Searched(NamedTuple):
    findings: Findings
    """With the best finalist first."""
    policy: Policy
    parts: tuple[Part, ...]
    apart: TakenApart
    standings: Standings


def search_command(
    request: Request, baseline: Entrant | None, session: Session, look: int
) -> "SearchCommand":
    """The verdict gets data and a context of its own if the settings name another encoder or size for it."""
    settings, verdict = session.settings, session.settings.verdict
    strategy, final = strategy_named(settings.strategy), None
    if settings.methods and not strategy.searches_methods:
        able = " and ".join(name for name in STRATEGIES if strategy_named(name).searches_methods)
        raise InputError(f"Only {able} can search the method. Drop methods, or change --strategy.")
    multi_crop = [each for each in (settings.method, *settings.methods) if 2 not in method_views(each).kept]
    if settings.views == "2" and multi_crop:
        raise InputError(
            f"{multi_crop[0]} trains on more than two views. Drop views=2, or choose another method."
        )
    changes: dict[str, object] = {"size": verdict.size or session.size}
    if verdict.encoder or verdict.init:
        changes |= {"encoder": verdict.encoder, "init": verdict.init}
    if verdict.encoder or verdict.init or verdict.size:
        session = open_on_every_rank(session.source, settings.updated(changes), None, session.hardware)
        final = make_context(session, None if "encoder" in changes else request.encoder)
    return SearchCommand(session, final, strategy, baseline, held_back_scoring(session), look)


@dataclass(frozen=True)
class SearchCommand:
    session: Session
    """Of the verdict."""
    final: SearchContext | None
    strategy: Strategy
    baseline: Entrant | None
    scoring: Scoring | None
    look: int
    references: Sequence[Reference] = ()

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        seeds = 3 + sum(steps >= each for each in _STEPS_FOR_ANOTHER_SEED)
        return self.strategy.counts(context, steps) | {"verdict.seeds": seeds}

    def check(self, context: SearchContext) -> None:
        for each in filter(None, (context, self.final)):
            each.check_views([self.baseline.policy] if self.baseline else [])

    def announce(self, context: SearchContext) -> None:
        announce_training(context, context.plan["steps"])
        if self.final is not None or context.settings.verdict.steps:
            announce_training(self.final or context, _verdict_steps(context), "The final test trains")
        announce_space(context.space)
        if keys := self.strategy.counts(context, context.plan["steps"]):
            counts = ", ".join(f"{key}={context.plan[key]}" for key in keys)
            note(f"The search uses the strategy {context.settings.strategy}, with the settings {counts}.")
        is_supervised, layouts = (
            context.settings.method == SUPERVISED,
            self._for_search(context).space.layouts,
        )
        if layouts == (PAIR,) and context.settings.views == "any" and not is_supervised:
            note(
                "The search keeps the number and the sizes of the views, because the method or the encoder needs them."
            )
        if _cross_validates(context):
            how = (
                "each trial of the search is scored on a quarter of the labelled images, which it does not train on"
                if is_supervised
                else "the search scores its candidates by cross-validation"
            )
            note(f"The validation split is small, so {how}.")
        if self._takes_apart(context):
            note("Your baseline is also tried without each of its parts. --set parts=false saves that time.")
        announce_test(self.scoring, context.plan["verdict.seeds"], self.look)
        for caution in self.strategy.cautions(context):
            warn(caution)

    def train(
        self,
        context: SearchContext,
        scheduler: Scheduler,
        on_found: Callable[[Policy], None] = lambda policy: None,
    ) -> _Searched:
        settings, judging, seeds = context.settings, self.final or context, context.plan["verdict.seeds"]
        # Where the search also chooses the method, the baselines must wait for it.
        if len(settings.methods) <= 1:
            method = (settings.methods or (settings.method,))[0]
            scheduler.run_when_idle(ready_to_run(self._finals(context, [], method, seeds).trials(judging)))
        findings = self.strategy.search(self._for_search(context), scheduler.run)
        findings = replace(
            findings, finalists=tuple(sorted(findings.finalists, key=lambda each: -each.fitness))
        )
        winner = findings.finalists[0]
        # The winner may descend from a baseline that another run's test chose.
        origin = {key: value for key, value in winner.policy.origin.items() if key != CHOSEN_BY}
        policy = with_origin(
            Policy(views=winner.policy.views, origin=origin), strategy=settings.strategy, method=winner.method
        )
        on_found(policy)
        ablates = context.scoring is not None and (
            self.strategy.ablates if settings.parts is None else settings.parts
        )
        parts = ablate(context, policy, winner.method, scheduler.run) if ablates else ()
        apart = TakenApart()
        if self.baseline and self.baseline.policy and self._takes_apart(context):
            baseline = self.session.fitted(self.baseline.policy, winner.method)
            apart = take_apart(context, baseline, winner.method, scheduler.run)
        # The clock decides the number of seeds before any test score is read, so the interval holds.
        seeds = seeds if self.scoring is None else context.replan("verdict.seeds", least=seeds)
        finals = self._finals(context, [Entrant(FOUND, policy)], winner.method, seeds, apart.entrants)
        return _Searched(findings, policy, parts, apart, finals.run(judging, scheduler.run))

    def perform(self, context: SearchContext, scheduler: Scheduler, folder: RunFolder) -> Result:
        def keep(policy: Policy) -> None:
            # In an extension, the earlier result's files stay together until all of them are replaced.
            if not folder.policy_path.exists():
                policy.save(folder.found_path)

        findings, policy, parts, apart, standings = self.train(context, scheduler, keep)
        method, encoder = standings.finals.method, (self.final or context).plan.encoder
        trained = Trained(encoder=encoder, size=self.session.size, steps=standings.finals.steps)
        verdict = give_verdict(standings, trained, self.session.dataset.group_names)
        verdict = verdict.model_copy(update={"removals": judge_removals(standings, apart)})
        policies, name = standings.policies(), verdict.recommended
        recommended = handed_on(policies, name, method)
        needs_pair = method != SUPERVISED and not is_pair(recommended)
        two_views = _two_views(findings, folder, context.settings.strategy) if needs_pair else None
        pair = Policy.model_validate(two_views.policy) if two_views else recommended
        folder.hand_on(recommended, standings.weights(name), policy, pair if is_pair(pair) else None)
        untested = [
            f"The search did not try the operation {each}: it is {reason}."
            for each, reason in context.space.untested.items()
        ]
        return Result(
            metric=standings.metric,
            rows=standings.rows(),
            policies=policies | {name: as_json(recommended)},
            references=standings.references(),
            verdict=verdict,
            method=method,
            fitness=findings.fitness,
            held_out_folds=method == SUPERVISED and _cross_validates(context),
            generations=findings.generations,
            rungs=findings.rungs,
            parts=parts,
            baseline_parts=apart.parts,
            two_views=two_views,
            finalists=tuple(finalist.trials for finalist in findings.finalists),
            notes=(*findings.notes, *self.strategy.cautions(context), *untested),
        )

    def _takes_apart(self, context: SearchContext) -> bool:
        has_labels = context.scoring is not None and self.scoring is not None
        has_parts = self.baseline and self.baseline.policy and parts_of(self.baseline.policy)
        return bool(has_parts) and has_labels and context.settings.parts is not False

    def _for_search(self, context: SearchContext) -> SearchContext:
        """With the user's baseline, and only views that the verdict's encoder can take as well."""
        final = (self.final or context).spaces
        spaces = {
            method: space.model_copy(
                update={"layouts": tuple(each for each in space.layouts if each in final[method].layouts)}
            )
            for method, space in context.spaces.items()
        }
        return replace(context, spaces=spaces, baseline=self.baseline.policy if self.baseline else None)

    def _finals(
        self,
        context: SearchContext,
        found: list[Entrant],
        method: str,
        seeds: int,
        trimmed: Sequence[Entrant] = (),
    ) -> Finals:
        """Without labels there is nothing to repeat for: one seed gives the weights and the diagnostics."""
        baselines = {} if self.baseline is None else {self.baseline.name: self.baseline.policy}
        baselines |= {name: preset(name) for name in baseline_presets(method) if name not in baselines}
        fitted = (
            Entrant(name, self.session.fitted(each, method)) for name, each in baselines.items() if each
        )
        fresh = context.fresh_seeds("verdict", 1 if self.scoring is None else seeds)
        entrants = [*found, *fitted, *trimmed, *([] if method == SUPERVISED else [Entrant(UNTRAINED, None)])]
        return Finals(
            entrants, method, _verdict_steps(context), fresh, self.scoring, self.look, self.references
        )


def _two_views(findings: Findings, folder: RunFolder, strategy: str) -> TwoViews | None:
    """The best finalist that has them."""
    winner, records = findings.finalists[0], folder.trials()
    if (pair := next((each for each in findings.finalists if is_pair(each.policy)), None)) is None:
        return None
    scores = (
        (records[own].score, records[other].score)
        for own, other in zip(winner.trials, pair.trials, strict=True)
    )
    gaps = [own - other for own, other in scores if own is not None and other is not None]
    policy = with_origin(Policy(views=pair.policy.views), strategy=strategy, method=pair.method)
    is_scored = bool(gaps) and findings.fitness != "lid"
    return TwoViews(policy=as_json(policy), gives_up=statistics.mean(gaps) if is_scored else None)


def _cross_validates(context: SearchContext) -> bool:
    return context.scoring is not None and context.scoring.held_out is None


def _verdict_steps(context: SearchContext) -> int:
    return context.settings.verdict.steps or context.plan["steps"]
