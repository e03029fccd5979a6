"""`pretrain`: one training under one policy, and its weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from augsearch.commands.arguments import named_policy, settings_of
from augsearch.encoders.planning import OwnEncoder
from augsearch.errors import InputError
from augsearch.experiment.announcing import announce_space, announce_training
from augsearch.experiment.budget import Schedule
from augsearch.experiment.finals import Entrant, Finals
from augsearch.experiment.request import Request
from augsearch.experiment.run import Run
from augsearch.experiment.running import carry_out
from augsearch.experiment.sources import Data, PerImage, source_of
from augsearch.paths import PathLike
from augsearch.policy.schema import Policy, digest_of, operations_in
from augsearch.runs.anonymity import policy_stand_in
from augsearch.runs.folder import RunFolder
from augsearch.runs.records import Result
from augsearch.trials.context import SearchContext
from augsearch.trials.runner import Runner
from augsearch.trials.trial import cannot_go_on


def pretrain(
    data: Data,
    policy: Policy | PathLike,
    *,
    labels: PerImage | None = None,
    no_labels: bool = False,
    masks: PerImage | None = None,
    group_by: PerImage | None = None,
    test: Data | None = None,
    method: str | None = None,
    encoder: str | OwnEncoder | None = None,
    budget: str | float | None = None,
    seed: int | None = None,
    recipe: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
) -> Run:
    """Train an encoder on every image outside the test split. The run's `weights` is its safetensors file."""
    if out is not None and Path(out).suffix == ".safetensors":
        raise InputError(
            f"--out names a run folder, which will hold encoder.safetensors. Use --out {Path(out).with_suffix('')}."
        )
    chosen, own = settings_of(recipe, config, settings, encoder, method=method, budget=budget, seed=seed)
    name, loaded = named_policy(policy)
    shown = policy_stand_in(name)
    source = source_of(data, labels, no_labels, masks, group_by, test)
    request = Request(
        "pretrain",
        source,
        chosen,
        out,
        1,
        own,
        [digest_of(loaded)],
        operations=operations_in(loaded),
        stand_ins={name: shown},
    )
    return carry_out(request, lambda session, _: _Pretraining(shown, session.as_given(loaded)))


@dataclass(frozen=True)
class _Pretraining:
    name: str
    policy: Policy

    def counts(self, context: SearchContext, steps: int) -> dict[str, int]:
        return {}

    def schedule(self, context: SearchContext) -> Schedule:
        return Schedule([self._finals(context).trials(context)])

    def announce(self, context: SearchContext) -> None:
        announce_training(context)
        announce_space(context.space)

    def perform(self, context: SearchContext, runner: Runner, folder: RunFolder) -> Result:
        standings = self._finals(context).run(context, runner.run)
        record = standings.results[0][0].record
        if not record.files:
            raise cannot_go_on("The training", record, "Lower learning_rate")
        folder.hand_on(self.policy, standings.weights(self.name))
        return Result(
            metric=standings.metric,
            rows=standings.rows(),
            policies=standings.policies(),
            method=record.method,
        )

    def _finals(self, context: SearchContext) -> Finals:
        return Finals(
            [Entrant(self.name, self.policy)], context.settings.method, [context.settings.seed], scoring=None
        )
