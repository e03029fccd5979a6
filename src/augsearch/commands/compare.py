"""`compare`: train under each policy on the same seeds, and score on the test split."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from augsearch.commands.arguments import named_policy, settings_of
from augsearch.encoders.planning import OwnEncoder
from augsearch.errors import InputError
from augsearch.experiment.finals import Entrant
from augsearch.experiment.judging import held_back_scoring
from augsearch.experiment.request import Request
from augsearch.experiment.run import Run
from augsearch.experiment.running import carry_out
from augsearch.experiment.session import Session
from augsearch.experiment.sources import Data, PerImage, source_of
from augsearch.experiment.training_commands import CompareCommand
from augsearch.experiment.training_records import searched_on
from augsearch.paths import PathLike
from augsearch.policy.schema import Policy, digest_of, operations_in
from augsearch.runs.anonymity import policy_stand_ins
from augsearch.runs.records import UNTRAINED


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
    request = Request("compare", source, chosen, out, workers, own, digests, cluster, used, stand_ins)

    def command_for(session: Session, look: int) -> CompareCommand:
        entrants = [
            Entrant(stand_ins[name], policy and session.as_given(policy)) for name, policy in named.items()
        ]
        return CompareCommand(entrants, session.settings.seeds, held_back_scoring(session), look)

    return carry_out(request, command_for)
