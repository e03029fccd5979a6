"""A search from start to end: the strategy, the ablation, and the verdict's trainings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from augsearch.console import note, warn
from augsearch.errors import InputError
from augsearch.experiment.ablation import ablate
from augsearch.experiment.announcing import announce_space, announce_test, announce_training
from augsearch.experiment.finals import Entrant, Finals, Standings
from augsearch.experiment.judging import held_back_scoring
from augsearch.experiment.machine import open_on_every_rank
from augsearch.experiment.request import Request
from augsearch.experiment.resolving import make_context
from augsearch.experiment.session import Session
from augsearch.experiment.verdict import give_verdict
from augsearch.policy.rewrites import with_origin
from augsearch.policy.schema import Policy, as_json, preset
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import FOUND, UNTRAINED, Part, Result, Trained
from augsearch.scoring.protocols import Scoring
from augsearch.settings.strategies import STRATEGIES
from augsearch.strategies.registry import strategy_named
from augsearch.strategies.strategy import Findings, Strategy
from augsearch.trials.context import SearchContext
from augsearch.trials.rehearsal import Scheduler

_CHOSEN_BY = "chosen_by"


class _Searched(NamedTuple):
    findings: Findings
    """With the best finalist first."""
    policy: Policy
    parts: tuple[Part, ...]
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

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        return self.strategy.counts(context, steps)

    def announce(self, context: SearchContext) -> None:
        announce_training(context, context.plan["steps"])
        if self.final is not None or context.settings.verdict.steps:
            announce_training(self.final or context, _verdict_steps(context), "Verdict")
        announce_space(context.space)
        counts = ", ".join(
            f"{key}={context.plan[key]}" for key in self.counts(context, context.plan["steps"])
        )
        note(f"Search: {context.settings.strategy}, with {counts}.")
        if context.scoring is not None and context.scoring.held_out is None:
            note("Validation labels or groups are few, so any probe in the search is cross-validated.")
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
            scheduler.run_when_idle(self._finals(context, [], method, seeds).trials(judging))
        baseline = self.baseline.policy if self.baseline else None
        findings = self.strategy.search(replace(context, baseline=baseline), scheduler.run)
        findings = replace(
            findings, finalists=tuple(sorted(findings.finalists, key=lambda each: -each.fitness))
        )
        winner = findings.finalists[0]
        # The winner may descend from a baseline that another run's test chose.
        origin = {key: value for key, value in winner.policy.origin.items() if key != _CHOSEN_BY}
        policy = with_origin(
            Policy(views=winner.policy.views, origin=origin), strategy=settings.strategy, method=winner.method
        )
        on_found(policy)
        ablates = context.scoring is not None and (
            self.strategy.ablates if settings.parts is None else settings.parts
        )
        parts = ablate(context, policy, winner.method, scheduler.run) if ablates else ()
        # The clock decides the number of seeds before any test score is read, so the interval holds.
        seeds = seeds if self.scoring is None else context.replan("verdict.seeds", least=seeds)
        finals = self._finals(context, [Entrant(FOUND, policy)], winner.method, seeds)
        return _Searched(findings, policy, parts, finals.run(judging, scheduler.run))

    def perform(self, context: SearchContext, scheduler: Scheduler, folder: RunFolder) -> Result:
        def keep(policy: Policy) -> None:
            # In an extension, the earlier result's files stay together until all of them are replaced.
            if not folder.policy_path.exists():
                policy.save(folder.found_path)

        findings, policy, parts, standings = self.train(context, scheduler, keep)
        method, encoder = standings.finals.method, (self.final or context).plan.encoder
        trained = Trained(encoder=encoder, size=self.session.size, steps=standings.finals.steps)
        verdict = give_verdict(standings, trained, self.session.dataset.group_names)
        policies, name = standings.policies(), verdict.recommended
        recommended = Policy.model_validate(policies[name])
        if name != FOUND:
            recommended = with_origin(recommended, method=method, baseline=name, **{_CHOSEN_BY: "test"})
        folder.hand_on(recommended, standings.weights(name), found=policy)
        untested = [f"{each} is untested: it is {reason}." for each, reason in context.space.untested.items()]
        return Result(
            metric=standings.metric,
            rows=standings.rows(),
            policies=policies | {name: as_json(recommended)},
            verdict=verdict,
            method=method,
            fitness=findings.fitness,
            generations=findings.generations,
            rungs=findings.rungs,
            parts=parts,
            finalists=tuple(finalist.trials for finalist in findings.finalists),
            notes=(*findings.notes, *self.strategy.cautions(context), *untested),
        )

    def _finals(self, context: SearchContext, found: list[Entrant], method: str, seeds: int) -> Finals:
        """Without labels there is nothing to repeat for: one seed gives the weights and the diagnostics."""
        baselines = {} if self.baseline is None else {self.baseline.name: self.baseline.policy}
        baselines |= {name: preset(name) for name in (method, "crop") if name not in baselines}
        fitted = (
            Entrant(name, self.session.fitted(each, method)) for name, each in baselines.items() if each
        )
        fresh = context.fresh_seeds("verdict", 1 if self.scoring is None else seeds)
        entrants = [*found, *fitted, Entrant(UNTRAINED, None)]
        return Finals(entrants, method, _verdict_steps(context), fresh, self.scoring, self.look)


def _verdict_steps(context: SearchContext) -> int:
    return context.settings.verdict.steps or context.plan["steps"]
