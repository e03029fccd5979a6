"""`pretrain`: one training under one policy, and its weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from augsearch.commands.arguments import named_policy, settings_of
from augsearch.encoders.planning import OwnEncoder
from augsearch.errors import InputError
from augsearch.experiment.finals import Entrant
from augsearch.experiment.request import Request
from augsearch.experiment.run import Run
from augsearch.experiment.running import carry_out
from augsearch.experiment.sources import Data, PerImage, source_of
from augsearch.experiment.training_commands import PretrainCommand
from augsearch.paths import PathLike
from augsearch.policy.schema import Policy, digest_of, operations_in
from augsearch.runs.anonymity import policy_stand_in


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
    return carry_out(request, lambda session, _: PretrainCommand([Entrant(shown, session.as_given(loaded))]))
