"""`compare`: train under each policy on the same seeds, and score on the test split."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from augsearch.commands.arguments import GivenPolicy, named_policy, settings_of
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
    policies: Sequence[GivenPolicy],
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
    """Train under each of `policies` on the same seeds, and score each on the test split.

    Calling it again with the same arguments resumes the run.

    Args:
        data: The images: a folder, a file, an array, a torch Dataset, or one of "demo", "cifar10" and "svhn".
        policies: Each is a `Policy`, a policy file, a `Run` or its folder, or the name of a preset. One may also be
            your own pipeline, as a callable, as "FILE.py:NAME" or as a file that albumentations saved.
            "untrained" stands for the encoder before pretraining.
        seeds: How many trainings each policy gets. Default: 3.
        labels: The path of a label table. For data in memory, give a label for each image.
        no_labels: Use no labels, even if there are some.
        masks: A folder of segmentation masks. For data in memory, give a mask for each image.
        group_by: What keeps related images, such as those of one patient, in one split: a column of the label
            table, a pattern in the paths, "folder" or "none". For data in memory, give a group for each image.
        test: Separate test data, in the same form as `data`.
        method: The training method, such as "dino" or "supervised". Default: "simclr".
        encoder: An architecture ("small" by default, or a timm name), a torch module, or a function that
            makes one.
        budget: Wall time for the whole call, in seconds or as text such as "30m". Default: 10 minutes.
        workers: How many trials run at a time. Default: as many as fill all cores.
        cluster: Spread trials over the Ray cluster at "HOST:PORT", or "auto".
        seed: The seed of the random numbers. Default: 0.
        recipe: A set of settings that comes with augsearch, such as "dda-paper".
        config: A TOML file of settings. They override those of `recipe`.
        settings: Settings by name, such as {"steps": 400}. They override `config`, and a keyword argument
            overrides them.
        out: The run folder. Default: one under runs/, named after the data and the arguments.

    Returns:
        The finished `Run`. Its `rows` hold each policy's scores, and its gain over the first.

    Example:
        >>> quick = {"sample": 100, "steps": 2, "inline": True}
        >>> run = augsearch.compare("demo", ["simclr", "crop"], seeds=2, settings=quick)
        >>> [(row.policy, len(row.scores)) for row in run.rows]
        [('simclr', 2), ('crop', 2)]
    """
    if isinstance(policies, str | os.PathLike | Policy) or callable(policies) or not policies:
        raise InputError("Give the policies to compare as a list.")
    chosen, own = settings_of(
        recipe, config, settings, encoder, method=method, budget=budget, seed=seed, seeds=seeds
    )
    named: dict[str, Policy | None] = {}
    for policy in policies:
        is_untrained = isinstance(policy, str) and policy == UNTRAINED and not Path(UNTRAINED).exists()
        named.update([(UNTRAINED, None) if is_untrained else named_policy(policy, taken=named)])
    if not any(named.values()):
        raise InputError("Nothing is pretrained in this comparison. Add a policy, or use evaluate.")
    digests = [digest_of(policy) if policy else UNTRAINED for policy in named.values()]
    source = source_of(data, labels, no_labels, masks, group_by, test)
    source = replace(
        source, trained_on=searched_on(os.fspath(p) for p in policies if isinstance(p, str | os.PathLike))
    )
    used = {name for policy in named.values() if policy for name in operations_in(policy)}
    stand_ins = policy_stand_ins(named)
    request = Request("compare", source, chosen, out, workers, own, digests, cluster, used, stand_ins)

    def command_for(session: Session, look: int) -> CompareCommand:
        entrants = [
            Entrant(stand_ins[name], policy and session.as_given(session.tried(name, policy)))
            for name, policy in named.items()
        ]
        return CompareCommand(entrants, session.settings.seeds, held_back_scoring(session), look)

    return carry_out(request, command_for)
