"""`pretrain`: one training under one policy, and its weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from augsearch.commands.arguments import GivenPolicy, named_policy, settings_of
from augsearch.encoders.planning import OwnEncoder
from augsearch.errors import InputError
from augsearch.experiment.finals import Entrant
from augsearch.experiment.request import Request
from augsearch.experiment.run import Run
from augsearch.experiment.running import carry_out
from augsearch.experiment.session import Session
from augsearch.experiment.sources import Data, PerImage, source_of
from augsearch.experiment.training_commands import PretrainCommand
from augsearch.paths import PathLike
from augsearch.policy.schema import digest_of, operations_in
from augsearch.runs.anonymity import policy_stand_in


def pretrain(
    data: Data,
    policy: GivenPolicy,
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
    """Train an encoder under `policy`, on every image outside the test split.

    Calling it again with the same arguments resumes the run.

    Args:
        data: The images: a folder, a file, an array, a torch Dataset, or one of "demo", "cifar10" and "svhn".
        policy: A `Policy`, a policy file, a `Run` or its folder, or the name of a preset. It may also be
            your own pipeline, as a callable, as "FILE.py:NAME" or as a file that albumentations saved.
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
        seed: The seed of the random numbers. Default: 0.
        recipe: A set of settings that comes with augsearch, such as "dda-paper".
        config: A TOML file of settings. They override those of `recipe`.
        settings: Settings by name, such as {"steps": 400}. They override `config`, and a keyword argument
            overrides them.
        out: The run folder. Default: one under runs/, named after the data and the arguments.

    Returns:
        The finished `Run`. Its `weights` is the encoder's safetensors file, which `load_encoder` opens.

    Example:
        >>> run = augsearch.pretrain("demo", "simclr", settings={"sample": 100, "steps": 2, "inline": True})
        >>> run.weights.name
        'encoder.safetensors'
    """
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

    def command_for(session: Session, look: int) -> PretrainCommand:
        return PretrainCommand([Entrant(shown, session.as_given(session.tried(name, loaded)))])

    return carry_out(request, command_for)
