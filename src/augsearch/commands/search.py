"""`search`: find a policy, then judge it on seeds and images that the search never met."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from augsearch.commands.arguments import named_policy, settings_of
from augsearch.console import note, warn
from augsearch.encoders.planning import OwnEncoder
from augsearch.experiment.ablation import ablate, expected_trials
from augsearch.experiment.announcing import announce_space, announce_test, announce_training
from augsearch.experiment.budget import Schedule
from augsearch.experiment.finals import Entrant, Finals
from augsearch.experiment.judging import held_back_scoring
from augsearch.experiment.machine import open_on_every_rank
from augsearch.experiment.request import Request
from augsearch.experiment.resolving import make_context
from augsearch.experiment.run import Run
from augsearch.experiment.running import carry_out
from augsearch.experiment.session import Session
from augsearch.experiment.sources import Data, PerImage, source_of
from augsearch.experiment.verdict import give_verdict
from augsearch.paths import PathLike
from augsearch.policy.rewrites import with_origin
from augsearch.policy.schema import Policy, as_json, digest_of, preset
from augsearch.runs.anonymity import policy_stand_ins
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import FOUND, UNTRAINED, Result, Trained
from augsearch.scoring.protocols import Scoring
from augsearch.strategies.registry import strategy_named
from augsearch.strategies.strategy import Strategy
from augsearch.trials.context import SearchContext
from augsearch.trials.runner import Runner

_CHOSEN_BY = "chosen_by"


def search(
    data: Data,
    *,
    labels: PerImage | None = None,
    no_labels: bool = False,
    masks: PerImage | None = None,
    group_by: PerImage | None = None,
    test: Data | None = None,
    strategy: str | None = None,
    method: str | None = None,
    encoder: str | OwnEncoder | None = None,
    budget: str | float | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    seed: int | None = None,
    recipe: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
) -> Run:
    """Search for an augmentation policy on `data`, and say whether it beats the standard one.

    The arguments are the command's options. `encoder` may also be a function that makes a torch module.
    Calling it again with the same arguments resumes the run.
    """
    chosen, own = settings_of(
        recipe, config, settings, encoder, strategy=strategy, method=method, budget=budget, seed=seed
    )
    searcher = strategy_named(chosen.strategy)
    named = dict(
        [named_policy(chosen.baseline, taken=(FOUND, UNTRAINED))] if chosen.baseline is not None else []
    )
    stand_ins = policy_stand_ins(named)
    baseline = next((Entrant(stand_ins[name], policy) for name, policy in named.items()), None)
    digests = [digest_of(policy) for policy in named.values()]
    source = source_of(data, labels, no_labels, masks, group_by, test)
    request = Request("search", source, chosen, out, workers, own, digests, cluster, stand_ins=stand_ins)

    def command_for(session: Session, look: int) -> SearchCommand:
        judged, final = _for_the_verdict(request, session)
        return SearchCommand(judged, final, searcher, baseline, held_back_scoring(judged), look)

    return carry_out(request, command_for)


def _for_the_verdict(request: Request, session: Session) -> tuple[Session, SearchContext | None]:
    """The data and a context at the verdict's encoder and size, if the settings name others than the search's."""
    verdict = session.settings.verdict
    changes: dict[str, object] = {"size": verdict.size or session.size}
    if verdict.encoder or verdict.init:
        changes |= {"encoder": verdict.encoder, "init": verdict.init}
    elif verdict.size is None:
        return session, None
    judged = open_on_every_rank(session.source, session.settings.updated(changes))
    final = make_context(judged, None if "encoder" in changes else request.encoder)
    return judged, final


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

    def schedule(self, context: SearchContext) -> Schedule:
        method = (context.settings.methods or (context.settings.method,))[0]
        finals = self._finals(context, context.spaces[method].base, method)
        trials, seeds = finals.trials(self._judging(context)), len(finals.seeds)
        rounds, parts = self.strategy.rounds(self._searching(context)), []
        if self._ablates(context):
            parts = expected_trials(context, method)
        # Where the search also chooses the method, the baselines must wait for it.
        if len(context.settings.methods) > 1:
            return Schedule([*rounds, parts, trials])
        return Schedule([*rounds, parts, trials[:seeds]], spare=trials[seeds:])

    def announce(self, context: SearchContext) -> None:
        announce_training(context)
        if self.final is not None or context.settings.verdict.steps:
            announce_training(self._judging(context), "Verdict")
        announce_space(context.space)
        values = context.settings.by_key()
        counts = ", ".join(f"{key}={values[key]}" for key in self.strategy.counts(context, 1))
        note(f"Search: {context.settings.strategy}, with {counts}.")
        if context.scoring is not None and context.scoring.held_out is None:
            note("Validation labels or groups are few, so any probe in the search is cross-validated.")
        announce_test(self.scoring, context.settings.verdict.seeds, self.look)
        for caution in self.strategy.cautions(context):
            warn(caution)

    def perform(self, context: SearchContext, runner: Runner, folder: RunFolder) -> Result:
        settings = context.settings
        findings = self.strategy.search(self._searching(context), runner.run)
        winner, *others = sorted(findings.finalists, key=lambda finalist: -finalist.fitness)
        # The winner may descend from a baseline that another run's test chose.
        origin = {key: value for key, value in winner.policy.origin.items() if key != _CHOSEN_BY}
        policy = with_origin(
            Policy(views=winner.policy.views, origin=origin), strategy=settings.strategy, method=winner.method
        )
        # In an extension, the earlier result's files stay together until all of them are replaced.
        if not folder.policy_path.exists():
            policy.save(folder.found_path)
        parts = ablate(context, policy, winner.method, runner.run) if self._ablates(context) else ()

        judging = self._judging(context)
        standings = self._finals(context, policy, winner.method).run(judging, runner.run)
        assert judging.settings.steps is not None
        trained = Trained(
            encoder=judging.encoder.card.encoder, size=self.session.size, steps=judging.settings.steps
        )
        verdict = give_verdict(standings, trained, self.session.dataset.group_names)
        policies, name = standings.policies(), verdict.recommended
        recommended = Policy.model_validate(policies[name])
        if name != FOUND:
            recommended = with_origin(
                recommended, method=winner.method, baseline=name, **{_CHOSEN_BY: "test"}
            )
        folder.hand_on(recommended, standings.weights(name), found=policy)
        untested = [f"{each} is untested: it is {reason}." for each, reason in context.space.untested.items()]
        return Result(
            metric=standings.metric,
            rows=standings.rows(),
            policies=policies | {name: as_json(recommended)},
            verdict=verdict,
            method=winner.method,
            fitness=findings.fitness,
            generations=findings.generations,
            rungs=findings.rungs,
            parts=parts,
            finalists=tuple(finalist.trials for finalist in (winner, *others)),
            notes=(*findings.notes, *self.strategy.cautions(context), *untested),
        )

    def _ablates(self, context: SearchContext) -> bool:
        asked = context.settings.parts
        return context.scoring is not None and (self.strategy.ablates if asked is None else asked)

    def _searching(self, context: SearchContext) -> SearchContext:
        return replace(context, baseline=self.baseline.policy if self.baseline else None)

    def _judging(self, context: SearchContext) -> SearchContext:
        settings, final = context.settings, self.final or context
        own = {key: getattr(final.settings, key) for key in ("encoder", "init", "size")}
        return final.with_settings(
            settings.updated(own | {"steps": settings.verdict.steps or settings.steps})
        )

    def _finals(self, context: SearchContext, found: Policy, method: str) -> Finals:
        """Without labels there is nothing to repeat for: one seed gives the weights and the diagnostics."""
        baselines = {} if self.baseline is None else {self.baseline.name: self.baseline.policy}
        baselines |= {name: preset(name) for name in (method, "crop") if name not in baselines}
        fitted = (
            Entrant(name, self.session.fitted(each, method)) for name, each in baselines.items() if each
        )
        seeds = context.fresh_seeds("verdict", 1 if self.scoring is None else context.settings.verdict.seeds)
        return Finals(
            [Entrant(FOUND, found), *fitted, Entrant(UNTRAINED, None)], method, seeds, self.scoring, self.look
        )
