"""A policy as a Python file that defines `transform`, and `Learner` or `validation_transform` where they are needed."""

import importlib
import itertools
import math

from augsearch.errors import InputError, unknown_name
from augsearch.exporters import targets
from augsearch.exporters.code import Code, assignment, call, rounded
from augsearch.exporters.definitions import Definitions
from augsearch.exporters.framing import Framing
from augsearch.exporters.header import header
from augsearch.exporters.loss import Loss, needs_loss
from augsearch.exporters.pipeline import Translator
from augsearch.exporters.reading import reading
from augsearch.exporters.target import Range, Target
from augsearch.exporters.targets import target_names
from augsearch.exporters.trained import TrainedInput
from augsearch.policy.preparation import validation_view
from augsearch.policy.schema import Policy, View
from augsearch.sizes import Size

Normalisation = tuple[tuple[float, ...], tuple[float, ...]]


def export_source(
    policy: Policy,
    target: str,
    size: Size,
    *,
    channels: int = 3,
    normalisation: Normalisation | None = None,
    scale: Range | None = None,
    run: TrainedInput | None = None,
    loss: Loss | None = None,
    framing: Framing | None = None,
) -> str:
    """Source in which `transform(image)` gives the views that `Augmenter(policy, size)` would.

    `normalisation` is each channel's mean and standard deviation, of pixels in 0..1. `scale` is the stored
    values that become 0 and 1; without one, the `run` that the policy comes from decides, or else the image's type.
    `loss` is left out if the policy has two equal views and no heads.

    With a `framing`, the source is for supervised training on a policy of one view. `transform` then gives that
    view by itself, and `validation_transform` the whole image.
    """
    library = _target(target)
    _check(size, channels, normalisation, scale)
    library.check_channels(channels)
    to_unit = reading(channels, scale, run)
    loss = loss if needs_loss(policy) else None
    templates = (*library.templates, *(library.supervised_templates if framing else ()))
    definitions = Definitions(templates, loss.templates(channels_last=library.channels_last) if loss else ())

    constants, ending = [], []
    if normalisation is not None and not _changes_nothing(normalisation):
        mean, std = (tuple(map(rounded, values)) for values in normalisation)
        constants = [f"{assignment('MEAN', mean)}\n{assignment('STD', std)}"]
        ending = [library.normalise("MEAN", "STD")]
    if channels == 3 and (ending or framing):
        to_unit = to_unit._replace(code=call("partial", "as_rgb", to_unit.code))
    elif channels == 1 and framing:
        to_unit = to_unit._replace(code=call("partial", "as_grey", to_unit.code))

    def code_of(view: View) -> Code:
        translator = Translator(
            library, definitions, channels, view.size(size), is_supervised=framing is not None
        )
        first = [framing.code(size)] if framing else []
        return call("View", [*first, *translator.transforms(view), *ending], "to_unit")

    views = [code for view in policy.views for code in [code_of(view)] * view.count]
    if framing:
        (only,) = views
        transforms = [
            assignment("transform", only),
            assignment("validation_transform", code_of(validation_view(policy.views[0]))),
        ]
    else:
        transforms = _assignments(views)
    pipeline = "\n\n".join([*constants, assignment("to_unit", to_unit.code), *transforms]) + "\n"

    docstring = header(
        policy,
        library,
        size,
        channels=channels,
        values=to_unit.words,
        run=run,
        is_normalised=bool(ending),
        pipeline=pipeline,
        loss=loss,
        framing=framing,
    )
    return docstring + definitions.around(pipeline + (loss.constants(policy, size) if loss else ""))


def _target(name: str) -> Target:
    if name not in target_names():
        raise unknown_name("export target", name, target_names())
    target: Target = importlib.import_module(f"{targets.__name__}.{name}").TARGET
    return target


def _check(size: Size, channels: int, normalisation: Normalisation | None, scale: Range | None) -> None:
    if len(size) != 2 or not all(isinstance(side, int) and side >= 1 for side in size):
        raise InputError(f"size must be (height, width) in whole pixels, got {size!r}.")
    if channels < 1:
        raise InputError(f"channels must be 1 or more, got {channels!r}.")
    if scale is not None and not -math.inf < scale[0] < scale[1] < math.inf:
        raise InputError(f"scale must be the stored values of black and white, lower first, got {scale!r}.")
    if normalisation is not None:
        mean, std = normalisation
        is_finite = all(map(math.isfinite, (*mean, *std)))
        if not (len(mean) == len(std) == channels and is_finite and min(std) > 0):
            raise InputError(
                f"The normalisation must hold a mean and a positive standard deviation for each of {channels} "
                f"channels, got {mean!r} and {std!r}."
            )


def _changes_nothing(normalisation: Normalisation) -> bool:
    return set(normalisation[0]) == {0} and set(normalisation[1]) == {1}


def _assignments(views: list[Code]) -> list[str]:
    """Each kind of view once, by name, and then `transform`."""
    kinds = [view for number, view in enumerate(views) if views.index(view) == number]
    names = ["view"] if len(kinds) == 1 else [f"view_{number + 1}" for number in range(len(kinds))]
    listed: list[Code] = []
    for kind, run in itertools.groupby(map(kinds.index, views)):
        count = len(list(run))
        listed += [names[kind]] * count if count <= 2 else [f"*[{names[kind]}] * {count}"]
    return [*map(assignment, names, kinds), assignment("transform", call("MultiView", listed))]
