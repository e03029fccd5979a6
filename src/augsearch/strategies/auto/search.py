"""Race the portfolio and the presets, refine the leaders' views and operations, and let longer trials decide."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from augsearch.analysis.history import History
from augsearch.methods.catalogue import SUPERVISED, baseline_presets
from augsearch.policy.design_space import DesignSpace
from augsearch.policy.designs import MOST_COST, Design
from augsearch.policy.portfolio import PAIR_PRESETS, PORTFOLIO, SUPERVISED_PORTFOLIO, SUPERVISED_PRESETS
from augsearch.policy.presets import PRESET_DESCRIPTIONS
from augsearch.policy.rewrites import is_pair
from augsearch.policy.schema import Policy, preset
from augsearch.runs.records import TrialRecord
from augsearch.strategies.auto.analysis import agreement, standings
from augsearch.strategies.auto.cautions import NO_LABELS, on_epochs, on_labels, on_steps
from augsearch.strategies.auto.design_sampler import DesignSampler
from augsearch.strategies.auto.halving import decide, finalist_steps, guide, reversals, rung
from augsearch.strategies.auto.mutation_sampler import Mutations, MutationSampler
from augsearch.strategies.auto.mutations import mutated
from augsearch.strategies.strategy import Finalist, Findings, Strategy
from augsearch.training.batches import steps_in_epoch
from augsearch.trials.context import SearchContext
from augsearch.trials.trial import RunTrials

PRESETS = ("crop", "simclr-half", "simclr", "trivial")
_DESIGNS_IN_A_ROUND, _MUTANTS_IN_A_ROUND = 6, 8
_LEADERS_IN_THE_FINAL = 3
_EPOCHS_OF_A_TRIAL = 30


@dataclass(frozen=True)
class AutoSearch(Strategy):
    portfolio: Mapping[str, Design] | None = None
    """By default the one for the run's method."""
    ablates = True

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        """Trials must be long enough to tell before more of them help, and views matter more than operations."""
        if context.scoring is None:
            return {}
        if context.settings.method == SUPERVISED:
            length = context.plan.counts.get("steps", steps)
            return {
                "trial_steps": min(
                    max(min(steps, length) // 2, _EPOCHS_OF_A_TRIAL * _epoch(context)), length
                ),
                "auto.design_rounds": min(steps // 300, 5),
                "auto.rounds": min(max(steps // 500 - 3, 0), 12),
            }
        return {
            "trial_steps": max(steps // 2, 1),
            "auto.design_rounds": min(max(steps // 100 - 1, 0), 5),
            "auto.rounds": min(max(steps // 64 - 6, 0), 12 + steps // 400, 40),
            "auto.finalist_steps": steps,
        }

    def cautions(self, context: SearchContext) -> list[str]:
        if context.scoring is None:
            return [NO_LABELS]
        steps, is_own_length = (
            finalist_steps(context),
            bool(context.settings.steps or context.settings.epochs),
        )
        cautions = on_labels(len(context.development.labelled())) + on_steps(
            steps, is_own_length=is_own_length
        )
        if context.settings.method == SUPERVISED and not is_own_length:
            cautions += on_epochs(steps / _epoch(context))
        return cautions

    def search(self, context: SearchContext, run_trials: RunTrials) -> Findings:
        designs = DesignSpace(context.space)
        if context.scoring is None:
            return self._all_round(context, designs)
        context.scoring.check()
        race = _Race(context.steadied(), run_trials)
        known = self._known(context, designs)
        race.enter(known)
        presets = SUPERVISED_PRESETS if context.settings.method == SUPERVISED else PAIR_PRESETS
        members = map(designs.nearest, (*self._members(context).values(), *presets))
        leaders = _refined(race, designs, members)

        # A preset that is no design, such as `trivial`, may lead them all.
        anchor = race.best(known.values())
        finalists = [
            anchor,
            *leaders[: _LEADERS_IN_THE_FINAL - (anchor not in leaders[:_LEADERS_IN_THE_FINAL])],
        ]
        finalists += [race.best(pairs)] if (pairs := list(filter(is_pair, race.records))) else []
        names = {policy: race.names[policy] for policy in finalists}
        parent = race.best([anchor, *leaders[:1]])
        names = _mutants(race, parent) | names
        last, ranked = decide(race.context, {name: each for each, name in names.items()}, known, run_trials)

        rungs = rung({race.names[policy]: [record] for policy, record in race.records.items()}), last
        winner, notes = next(iter(ranked)), reversals(rungs)
        if winner in known:
            called = f"the {winner} preset" if winner in PRESET_DESCRIPTIONS else f'"{winner}"'
            called = "your baseline" if winner == "baseline" else called
            notes.insert(0, f"Nothing else that the search tried did better than {called}, so it chose that.")
        return Findings(tuple(ranked.values()), context.fitness, rungs=rungs, notes=tuple(notes))

    def tables(self, history: History) -> dict[str, pd.DataFrame]:
        rungs = history.result.rungs
        return {"rounds": standings(history), "ranking": agreement(rungs)} if rungs else {}

    def _members(self, context: SearchContext) -> Mapping[str, Design]:
        return self.portfolio or (
            SUPERVISED_PORTFOLIO if context.settings.method == SUPERVISED else PORTFOLIO
        )

    def _all_round(self, context: SearchContext, designs: DesignSpace) -> Findings:
        """The portfolio's first member and, where only two views will do, the preset that is best on average."""
        name, design = next(iter(self._members(context).items()))
        answers = {name: design} if design.layout in context.space.layouts else {}
        answers["crop"] = PAIR_PRESETS[0]
        method = context.settings.method
        finalists = tuple(Finalist(designs.policy(each), method, 0.0, ()) for each in answers.values())
        name = next(iter(answers))
        about = f": {PRESET_DESCRIPTIONS[name]}" if name in PRESET_DESCRIPTIONS else ""
        return Findings(finalists, None, notes=(f"The found policy is the {name} preset{about}.",))

    def _known(self, context: SearchContext, designs: DesignSpace) -> dict[str, Policy]:
        """Without repeats: on grey images, or under exclusions, two presets can be one policy."""
        space, method = context.space, context.settings.method
        presets = (*(() if method == SUPERVISED else PRESETS), *baseline_presets(method))
        given = {name: preset(name) for name in presets}
        given |= {} if context.baseline is None else {"baseline": context.baseline}
        named = {name: Policy(views=space.bounded(space.fitted(each)).views) for name, each in given.items()}
        if "baseline" in named and not _may_be_proposed(named["baseline"], context):
            del named["baseline"]
        for name, design in self._members(context).items():
            nearest = designs.nearest(design)
            named[name if nearest.layout == design.layout else nearest.name] = designs.policy(nearest)
        names: dict[Policy, str] = {}
        for name, policy in named.items():
            names.setdefault(policy, name)
        return {name: policy for policy, name in names.items()}


STRATEGIES = {"auto": AutoSearch()}


@dataclass
class _Race:
    """Short trials on one seed, one for each policy."""

    context: SearchContext
    run_trials: RunTrials
    names: dict[Policy, str] = field(default_factory=dict)
    records: dict[Policy, TrialRecord] = field(default_factory=dict)

    def enter(self, policies: Mapping[str, Policy]) -> None:
        for name, policy in policies.items():
            self.names.setdefault(policy, name)
        if new := {name: policy for policy, name in self.names.items() if policy not in self.records}:
            self.records |= dict(zip(new.values(), self.trained(new, number=0), strict=True))

    def trained(self, policies: Mapping[str, Policy], number: int) -> list[TrialRecord]:
        """On the seed of that round. The race itself is round 0."""
        context, seed = self.context, self.context.fresh_seeds("rounds", number + 1)[number]
        method, steps = context.settings.method, context.plan["trial_steps"]
        trials = [
            context.validation_trial(policy, method, steps, seed, "search", name)
            for name, policy in policies.items()
        ]
        return [result.record for result in self.run_trials(trials)]

    def best(self, policies: Iterable[Policy]) -> Policy:
        return max(policies, key=lambda policy: guide(self.records[policy]) or -float("inf"))


def _refined(race: _Race, designs: DesignSpace, members: Iterable[Design]) -> list[Policy]:
    """The policies of the members and of the designs that were tried near them, the most promising first."""

    def scores(entrants: Iterable[Design]) -> dict[Design, float | None]:
        policies = {design: designs.policy(design) for design in entrants}
        race.enter({design.name: policy for design, policy in policies.items()})
        return {design: guide(race.records[policy]) for design, policy in policies.items()}

    sampler = DesignSampler(designs, scores(members), race.context.settings.seed)
    for to_go in range(race.context.replan("auto.design_rounds", least=0), 0, -1):
        # What two views can do is shown best by the leader's own colours and turns.
        pair = [each.as_pair() for each in sampler.ranked()[:1] if to_go == 1]
        proposed = dict.fromkeys((*map(designs.nearest, pair), *sampler.proposed(_DESIGNS_IN_A_ROUND)))
        untried = [design for design in proposed if designs.policy(design) not in race.records]
        sampler.learn(scores(untried[:_DESIGNS_IN_A_ROUND]))
    return list(dict.fromkeys(map(designs.policy, sampler.ranked())))


def _mutants(race: _Race, parent: Policy) -> dict[Policy, str]:
    """The most promising changes to the operations of `parent`, with their names."""
    context = race.context
    if not context.plan["auto.rounds"] or not context.space.operations:
        return {}

    def named(changes: Iterable[Mutations]) -> dict[str, Policy]:
        return {
            "; ".join(
                [race.names[parent], *(each.words(context.space) for each in sorted(mutations))]
            ): mutated(parent, mutations, context.space)
            for mutations in changes
        }

    sampler = MutationSampler(context.space, parent, context.settings.seed)
    for number in range(1, context.replan("auto.rounds", least=1) + 1):
        proposed = sampler.proposed(_MUTANTS_IN_A_ROUND)
        sampler.learn(proposed, list(map(guide, race.trained(named(proposed), number))))
    return {policy: name for name, policy in named(sampler.finalists()).items()}


def _epoch(context: SearchContext) -> int:
    return steps_in_epoch(len(context.development), context.settings.batch_size)


def _may_be_proposed(policy: Policy, context: SearchContext) -> bool:
    """A policy must not win by costing more, or need a loop that the user has ruled out."""
    most = max(MOST_COST, context.space.base.cost)
    return policy.cost <= most and (context.settings.views == "any" or is_pair(policy))
