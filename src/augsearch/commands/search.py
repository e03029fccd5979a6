"""`search`: find a policy, then judge it on seeds and images that the search never met."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from augsearch.commands.arguments import named_policy, settings_of
from augsearch.encoders.planning import OwnEncoder
from augsearch.experiment.finals import Entrant
from augsearch.experiment.request import Request
from augsearch.experiment.run import Run
from augsearch.experiment.running import carry_out
from augsearch.experiment.search_command import search_command
from augsearch.experiment.sources import Data, PerImage, source_of
from augsearch.paths import PathLike
from augsearch.policy.schema import digest_of
from augsearch.runs.anonymity import policy_stand_ins
from augsearch.runs.records import FOUND, UNTRAINED
from augsearch.strategies.registry import strategy_named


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
    strategy_named(chosen.strategy)
    named = dict(
        [named_policy(chosen.baseline, taken=(FOUND, UNTRAINED))] if chosen.baseline is not None else []
    )
    stand_ins = policy_stand_ins(named)
    baseline = next((Entrant(stand_ins[name], policy) for name, policy in named.items()), None)
    digests = [digest_of(policy) for policy in named.values()]
    source = source_of(data, labels, no_labels, masks, group_by, test)
    request = Request("search", source, chosen, out, workers, own, digests, cluster, stand_ins=stand_ins)
    return carry_out(request, partial(search_command, request, baseline))
