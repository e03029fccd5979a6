"""`search`: find a policy, then judge it on seeds and images that the search never met."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from augsearch.commands.arguments import GivenPolicy, named_policy, settings_of
from augsearch.commands.demo import with_demo_task
from augsearch.encoders.planning import OwnEncoder
from augsearch.experiment.closed_form_search import closed_form_search
from augsearch.experiment.finals import Entrant
from augsearch.experiment.request import Request
from augsearch.experiment.run import Run
from augsearch.experiment.running import Command, carry_out
from augsearch.experiment.search_command import search_command
from augsearch.experiment.session import Session, scaled
from augsearch.experiment.sources import Data, PerImage, source_of
from augsearch.experiment.training_records import searched_on
from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.paths import PathLike
from augsearch.policy.schema import Policy, digest_of
from augsearch.runs.anonymity import PIPELINE_OBJECT, POLICY_OBJECT, policy_stand_ins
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
    baseline: GivenPolicy | None = None,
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

    The search tries policies in short trainings. It then trains the best one and the baselines afresh, and compares
    them on test images that it has not seen. Calling it again with the same arguments resumes the run.

    The example is far too short to learn anything. For a real search, give a `budget` in place of its settings.

    Args:
        data: The images: a folder, a file, an array, a torch Dataset, or one of "demo", "cifar10" and "svhn".
        labels: The path of a label table. For data in memory, give a label for each image.
        no_labels: Use no labels, even if there are some.
        masks: A folder of segmentation masks. For data in memory, give a mask for each image.
        group_by: What keeps related images, such as those of one patient, in one split: a column of the label
            table, a pattern in the paths, "folder" or "none". For data in memory, give a group for each image.
        test: Separate test data, in the same form as `data`.
        baseline: The augmentation that you use today, to compare the found policy with. Give your pipeline as a
            callable, as "FILE.py:NAME" or as a file that albumentations saved. A `Policy`, a policy file, a `Run`
            or a preset's name also works.
        strategy: How to search: "auto" (the default), "dda", "selfaugment", "evolve" or "random".
        method: The training method, such as "dino" or "supervised". Default: "simclr", or "closed-form" with the
            setting `init`.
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
        The finished `Run`, with the recommended `policy`, the `verdict`, the `weights` and the `report`.

    Example:
        >>> run = augsearch.search("demo", settings={"sample": 100, "steps": 2, "inline": True})
        >>> run.verdict.against
        'simclr'
    """
    given = (settings or {}).get("baseline") if baseline is None else baseline
    # An object is no setting, so the settings hold only a name for it.
    is_object = isinstance(given, Policy) or callable(given)
    stand_in = POLICY_OBJECT if isinstance(given, Policy) else PIPELINE_OBJECT
    chosen, own = settings_of(
        recipe,
        config,
        settings,
        encoder,
        baseline=stand_in if is_object else given,
        strategy=strategy,
        method=method,
        budget=budget,
        seed=seed,
    )
    chosen = chosen if own is not None else with_demo_task(data, chosen)
    strategy_named(chosen.strategy)
    given = given if is_object else chosen.baseline
    named = dict([] if given is None else [named_policy(given, taken=(FOUND, UNTRAINED))])
    stand_ins = policy_stand_ins(named)
    digests = [digest_of(policy) for policy in named.values()]
    source = source_of(data, labels, no_labels, masks, group_by, test)
    if isinstance(given, str):
        source = replace(source, trained_on=searched_on([given]))
    request = Request("search", source, chosen, out, workers, own, digests, cluster, stand_ins=stand_ins)

    def command_for(session: Session, look: int) -> Command:
        size = session.settings.verdict.size
        if isinstance(size, int):
            size = scaled(session.size, size / min(session.size))
        entrants = (Entrant(stand_ins[name], session.tried(name, each, size)) for name, each in named.items())
        if session.settings.method == CLOSED_FORM:
            return closed_form_search(next(entrants, None), session, look)
        return search_command(request, next(entrants, None), session, look)

    return carry_out(request, command_for)
