"""`export`: a policy as Python source for another library. It starts without torch."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from augsearch.console import note, warn
from augsearch.errors import InputError
from augsearch.exporters.framing import framing
from augsearch.exporters.loss import Loss, needs_loss
from augsearch.exporters.source import export_source
from augsearch.exporters.trained import TWO_VIEWS_FILE, TrainedInput, read_trained
from augsearch.files import save_output
from augsearch.methods.catalogue import (
    SUPERVISED,
    gradient_method,
    method_names,
    method_views,
    standard_preset,
)
from augsearch.methods.defaults import SHARED_DEFAULTS
from augsearch.paths import PathLike, expanded
from augsearch.policy.rewrites import argmax, on_views_of
from augsearch.policy.schema import Policy, preset
from augsearch.policy.space import build_space
from augsearch.report.sentences import verdict_line
from augsearch.settings.loading import load_settings
from augsearch.settings.model import Settings
from augsearch.settings.tuning import Tuning
from augsearch.sizes import Size


def export(
    policy: Policy | PathLike,
    to: str,
    *,
    size: int | str | Sequence[int] | None = None,
    method: str | None = None,
    recipe: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
) -> str:
    """Write a policy as Python source, in which `transform(image)` returns the policy's views.

    If the policy has more than two views, views of several sizes or heads, the source also defines `Learner`, a
    torch module that maps a batch's views to the loss.

    With the method "supervised", `transform` gives one image, and `validation_transform` gives the whole image as
    scoring sees it. In torchvision and albumentations, both move a mask with the image.

    Args:
        policy: A `Policy`, a policy file, or the name of a preset. A `Run` or its folder also gives its channels,
            intensity scale, normalisation, method and hyperparameters.
        to: The library to write for: "torchvision", "albumentations", "kornia" or "lightly".
        size: One side of a square, or height and width. Default: the size that the run was given, or else that of
            its images, up to 224 px.
        method: The training method whose loss is written, or "supervised". If that method needs more views
            than the policy has, it gets them. Default: the method that the policy was found with, or else "simclr".
        recipe: A set of settings that comes with augsearch, such as "dda-paper".
        config: A TOML file of settings. They override those of `recipe`.
        settings: Settings by name, such as {"exclude": ["flip_x"]}. They override `config`, and a keyword argument
            overrides them.
        out: A file to write, which must be new or hold the same source.

    Returns:
        The Python source, which does not import augsearch.

    Example:
        >>> exported = {}
        >>> exec(augsearch.export("simclr", "torchvision", size=32), exported)
        >>> [tuple(view.shape) for view in exported["transform"](torch.rand(3, 40, 40))]
        [(3, 32, 32), (3, 32, 32)]
    """
    options = {key: value for key, value in {"size": size, "method": method}.items() if value is not None}
    chosen = load_settings(recipe, config, dict(settings or {}) | options)
    wants_two_views = chosen.views == "2"
    if wants_two_views and not isinstance(policy, Policy) and (expanded(policy) / TWO_VIEWS_FILE).is_file():
        policy = expanded(policy) / TWO_VIEWS_FILE
    loaded = policy if isinstance(policy, Policy) else Policy.load(policy)
    if not isinstance(policy, Policy) and (line := verdict_line(policy)):
        note(line)
    trained = _trained(policy, chosen)
    sides = _size(chosen, trained, is_square=size is not None)
    known_method = _method(loaded, chosen, trained)
    is_supervised = known_method == SUPERVISED
    fitted = _fitted(loaded, chosen, known_method, trained.channels, sides)
    if known_method is None and sum(view.count for view in fitted.views) == 1:
        note(
            "This export gives a list of one view. For a classifier or a segmenter, add --method supervised."
        )
    if wants_two_views and is_supervised:
        raise InputError(
            "Supervised training takes one view. Drop --set views=2, or choose another --method."
        )
    if wants_two_views and needs_loss(fitted):
        raise InputError(
            f"This policy has other views than two of one size, and no {TWO_VIEWS_FILE} comes with it. Give the "
            "folder of a search, or search with --set views=2."
        )
    source = export_source(
        fitted,
        to.strip().lower(),
        sides,
        channels=trained.channels,
        normalisation=trained.normalisation if chosen.normalise else None,
        scale=chosen.intensity_range,
        run=trained,
        loss=None if is_supervised else _loss(known_method or chosen.method, chosen, trained),
        framing=framing(sides, trained, chosen.given().get("resize")) if is_supervised else None,
    )
    _say_what_is_unknown(trained, chosen, sides)
    if out is not None:
        _save(source, expanded(out))
        note(
            f"A full-size view of this export has {sides[0]}x{sides[1]} pixels. For another size, give --size."
        )
    return source


def _trained(policy: Policy | PathLike, settings: Settings) -> TrainedInput:
    """What the run knows about its images; without a run, plain RGB."""
    path = None if isinstance(policy, Policy) else expanded(policy)
    if path is not None and path.name == "policy.json" and path.with_name("run.json").exists():
        note(f"This is the policy alone. For its run's size, scale and normalisation, export {path.parent}.")
    is_runner_up = path is not None and path.name == TWO_VIEWS_FILE and path.with_name("run.json").exists()
    path = path.parent if path is not None and is_runner_up else path
    trained = read_trained(path) if path is not None and path.is_dir() else None
    if trained is not None and is_runner_up:
        trained = trained.model_copy(update={"is_judged": False})
    if trained is not None and trained.normalisation is None and settings.normalise:
        warn(f"The run in {path} has no encoder.safetensors, so the export has no normalisation.")
    return trained or TrainedInput(channels=3)


def _method(policy: Policy, settings: Settings, trained: TrainedInput) -> str | None:
    """The user's, or else the one that the policy was trained or found with."""
    if "method" in settings.model_fields_set:
        return settings.method
    known = (trained.method, policy.origin.get("method"), policy.origin.get("preset"))
    return next((str(name) for name in known if name in method_names()), None)


def _loss(method: str, settings: Settings, trained: TrainedInput) -> Loss:
    """The user's choices beat the run's, and those beat the defaults."""
    given = settings.chosen() | settings.per_method.get(method, Tuning()).chosen()
    return Loss(
        gradient_method(method),
        SHARED_DEFAULTS.model_dump() | trained.hyperparameters.get(method, {}) | given,
    )


def _say_what_is_unknown(trained: TrainedInput, settings: Settings, size: Size) -> None:
    """Earlier versions recorded less of a run's images."""
    if trained.size and not (trained.native_size or trained.has_given_size or settings.size):
        warn(
            f"This run did not record its images' own size, so views are {size[0]}x{size[1]}, as in the run. "
            "Give --size the size that you will train at."
        )
    if trained.may_be_dicom and not settings.intensity_range:
        warn(
            "This run did not record whether its files were DICOM. If they were, give the export each pydicom "
            "Dataset, which holds the rescale, window and inversion, and not its pixel_array."
        )


def _size(settings: Settings, trained: TrainedInput, *, is_square: bool) -> tuple[int, int]:
    """One number is a square as an option; as a setting it is the short side, as in every other command."""
    if isinstance(settings.size, tuple):
        return settings.size
    height, width = trained.training_size
    if settings.size is None:
        return height, width
    if is_square:
        return settings.size, settings.size
    factor = settings.size / min(height, width)
    return round(height * factor), round(width * factor)


def _fitted(policy: Policy, settings: Settings, method: str | None, channels: int, size: Size) -> Policy:
    """The policy that `pretrain` would train on under these settings."""
    if settings.sampling == "argmax":
        policy = argmax(policy)
    if method and (method == SUPERVISED or "method" in settings.model_fields_set):
        policy = on_views_of(policy, preset(standard_preset(method)), method_views(method).kept)
    if not settings.exclude:
        return policy
    space = build_space(
        standard=policy, channels=channels, grey=False, size=size, exclude=settings.exclude, bounds={}
    )
    return space.restrict(policy)


def _save(source: str, path: Path) -> None:
    if path.stem in re.findall(r"^(?:import|from) (\w+)", source, re.MULTILINE):
        raise InputError(
            f"A file named {path.name} would hide the module {path.stem}, which it imports. "
            f"Use --out {path.with_name('augmentation.py')}."
        )
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give --out a file, such as {path / 'augmentation.py'}.")
        if not path.exists():
            save_output(path, source)
        elif not path.is_file() or path.read_bytes() != source.encode():
            raise InputError(f"{path} exists, with other content. Give --out a new file, or delete that one.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Give --out another place.") from None
