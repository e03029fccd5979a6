"""`compare`: train under each policy on the same seeds, and score on the test split."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from augsearch.commands.arguments import named_policy, settings_of
from augsearch.encoders.planning import OwnEncoder
from augsearch.errors import InputError
from augsearch.experiment.announcing import announce_space, announce_test, announce_training
from augsearch.experiment.budget import Schedule
from augsearch.experiment.finals import Entrant, Finals
from augsearch.experiment.judging import held_back_scoring
from augsearch.experiment.request import Request
from augsearch.experiment.run import Run
from augsearch.experiment.running import carry_out
from augsearch.experiment.session import Session
from augsearch.experiment.sources import Data, PerImage, source_of
from augsearch.experiment.training_records import searched_on
from augsearch.paths import PathLike
from augsearch.policy.schema import Policy, digest_of, operations_in
from augsearch.runs.anonymity import policy_stand_ins
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import UNTRAINED, Result
from augsearch.scoring.protocols import Scoring
from augsearch.trials.context import SearchContext
from augsearch.trials.runner import Runner


def compare(
    data: Data,
    policies: Sequence[Policy | PathLike],
    *,
    seeds: int | None = None,
    labels: PerImage | None = None,
    no_labels: bool = False,
    masks: PerImage | None = None,
    group_by: PerImage | None = None,
    test: Data | None = None,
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
    """Train under each of `policies`. The run's `rows` hold their scores, and their gains over the first.

    Among them, "untrained" stands for the encoder before pretraining.
    """
    if isinstance(policies, str | os.PathLike | Policy) or not policies:
        raise InputError("Give the policies to compare as a list, or with one --policy for each.")
    chosen, own = settings_of(
        recipe, config, settings, encoder, method=method, budget=budget, seed=seed, seeds=seeds
    )
    named: dict[str, Policy | None] = {}
    for policy in policies:
        is_untrained = policy == UNTRAINED and not Path(UNTRAINED).exists()
        named.update([(UNTRAINED, None) if is_untrained else named_policy(policy, taken=named)])
    if not any(named.values()):
        raise InputError("Nothing is pretrained in this comparison. Add a policy, or use evaluate.")
    digests = [digest_of(policy) if policy else UNTRAINED for policy in named.values()]
    source = source_of(data, labels, no_labels, masks, group_by, test)
    source = replace(
        source, trained_on=searched_on(os.fspath(p) for p in policies if not isinstance(p, Policy))
    )
    used = {name for policy in named.values() if policy for name in operations_in(policy)}
    stand_ins = policy_stand_ins(named)
    shown = {stand_ins[name]: policy for name, policy in named.items()}
    request = Request("compare", source, chosen, out, workers, own, digests, cluster, used, stand_ins)
    return carry_out(
        request, lambda session, look: _Comparison(session, shown, held_back_scoring(session), look)
    )


@dataclass(frozen=True)
class _Comparison:
    session: Session
    policies: Mapping[str, Policy | None]
    scoring: Scoring | None
    look: int

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        return {}

    def schedule(self, context: SearchContext) -> Schedule:
        return Schedule([self._finals(context).trials(context)])

    def announce(self, context: SearchContext) -> None:
        announce_training(context)
        announce_space(context.space)
        announce_test(self.scoring, context.settings.seeds, self.look)

    def perform(self, context: SearchContext, runner: Runner, folder: RunFolder) -> Result:
        standings = self._finals(context).run(context, runner.run)
        return Result(
            metric=standings.metric,
            rows=standings.rows(),
            policies=standings.policies(),
            method=context.settings.method,
        )

    def _finals(self, context: SearchContext) -> Finals:
        settings = context.settings
        entrants = [
            Entrant(name, policy and self.session.as_given(policy)) for name, policy in self.policies.items()
        ]
        return Finals(
            entrants,
            settings.method,
            range(settings.seed, settings.seed + settings.seeds),
            self.scoring,
            self.look,
        )
