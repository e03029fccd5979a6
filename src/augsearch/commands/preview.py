"""`preview`: a picture of what a policy, or each operation, does to the user's images."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from augsearch.commands.arguments import GivenPolicy, named_policy, settings_of
from augsearch.console import note
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.experiment.naming import default_path, read_as_part_of
from augsearch.experiment.session import Session, open_session
from augsearch.experiment.sources import Data, PerImage, source_of
from augsearch.files import save_output
from augsearch.paths import PathLike, expanded
from augsearch.policy.pipeline import Pipeline
from augsearch.policy.schema import Policy, Step, digest_of
from augsearch.report.galleries import operations_gallery, stages_gallery
from augsearch.report.views import choose_examples
from augsearch.sizes import Sides

_SHORT_SIDE = 128
_IMAGES, _VIEWS_ACROSS = 6, 6
# Enough for a spread of classes and a stable intensity scale, without decoding the whole data set.
_DECODED_IMAGES = 256
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_MARK = "augsearch preview"


def preview(
    data: Data,
    policy: GivenPolicy | None = None,
    *,
    labels: PerImage | None = None,
    no_labels: bool = False,
    masks: PerImage | None = None,
    group_by: PerImage | None = None,
    test: Data | None = None,
    method: str | None = None,
    seed: int | None = None,
    recipe: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
) -> Path:
    """Draw some of your images beside their views under `policy`. Test images are never shown.

    The setting `preview.show` chooses another picture: "stages" draws one image stage by stage, and
    "operations" draws each operation across its magnitudes.

    Args:
        data: The images: a folder, a file, an array, a torch Dataset, or one of "demo", "cifar10" and "svhn".
        policy: A `Policy`, a policy file, a `Run` or its folder, or the name of a preset. It may also be
            your own pipeline, as a callable, as "FILE.py:NAME" or as a file that albumentations saved.
            "operations" needs none, and then shows the search space.
        labels: The path of a label table. For data in memory, give a label for each image.
        no_labels: Use no labels, even if there are some.
        masks: A folder of segmentation masks. For data in memory, give a mask for each image.
        group_by: What keeps related images, such as those of one patient, in one split: a column of the label
            table, a pattern in the paths, "folder" or "none". For data in memory, give a group for each image.
        test: Separate test data, in the same form as `data`.
        method: Show the views that this training method would get, such as the eight of "dino".
        seed: The seed of the random numbers. Default: 0.
        recipe: A set of settings that comes with augsearch, such as "dda-paper".
        config: A TOML file of settings. They override those of `recipe`.
        settings: Settings by name, such as {"steps": 400}. They override `config`, and a keyword argument
            overrides them.
        out: A PNG or JPEG file, or a folder. Default: under runs/.

    Returns:
        The picture's path.

    Example:
        >>> augsearch.preview("demo", "simclr", out="views.png").name
        'views.png'
    """
    chosen, _ = settings_of(recipe, config, settings, method=method, seed=seed)
    if policy is None and chosen.preview.show != "operations":
        raise InputError(
            "preview needs a policy, such as --policy simclr. To see every operation of the search space "
            "instead, use --set preview.show=operations."
        )
    name, given = ("the search space", None) if policy is None else named_policy(policy)
    source = source_of(data, labels, no_labels, masks, group_by, test)
    path = _picture_path(out, source, [source, given and digest_of(given), chosen.given()])
    # Nothing is scored, so a split that leaks is no reason to refuse.
    leaks = "keep" if chosen.leaks == "remove" else chosen.leaks
    for_looking = {"sample": chosen.sample or _DECODED_IMAGES, "leaks": leaks}
    session = open_session(source, chosen.updated(for_looking), Sides(_SHORT_SIDE))
    if len(session.dataset.development) == 0:
        raise InputError(
            f"Every image of {session.dataset.name} is in the test split, and those are never shown. Add others."
        )
    given = given and session.tried(name, given)
    shown = None if given is None else _as_trained(given, session, "method" in chosen.model_fields_set)
    _save(_picture(session, Path(name).name, shown), path)
    return path


def _as_trained(policy: Policy, session: Session, on_the_methods_views: bool) -> Policy:
    space = session.space()
    used = set() if isinstance(policy, Pipeline) else {step.op for step in _steps(policy)}
    for operation in sorted(used & space.dropped.keys()):
        note(f"Left out, as in training: {operation} ({space.dropped[operation]}).")
    return session.fitted(policy) if on_the_methods_views else space.restrict(policy)


def _picture(session: Session, name: str, policy: Policy | None) -> Image.Image:
    (height, width), show = session.size, session.settings.preview.show
    examples = choose_examples(session.dataset, session.size, _IMAGES, session.settings.seed)
    if isinstance(policy, Pipeline) and show != "views":
        name = f"the translation of {name}"
    title = f"{name} on {Path(session.dataset.name).name}, at {height}x{width} px"
    if policy is None or show == "operations":
        searched = [each.step(each.low, each.high) for each in session.space().operations]
        steps = searched if policy is None else _steps(policy)
        if not steps:
            raise InputError(
                f"No operation is left to show in {name}. Give another --policy, or exclude fewer operations."
            )
        return operations_gallery(examples, steps, f"The operations of {title}")
    if show == "stages":
        return stages_gallery(examples, policy, f"The stages of {title}")
    across = sum(view.count * view.relative_size for view in policy.views) * max(1, width / height)
    return examples.sheet(policy, max(1, round(_VIEWS_ACROSS / across)), title)


def _steps(policy: Policy) -> list[Step]:
    choices = (choice for view in policy.views for stage in view.stages for choice in stage)
    return [step for choice in choices if choice.p > 0 for step in choice.ops]


def _picture_path(out: PathLike | None, source: Source, decisive: object) -> Path:
    folders = source.data, source.masks, source.test
    if out is None:
        path = default_path("preview", decisive, source.data).with_suffix(".png")
        # Hidden folders are never read as data.
        return Path(".previews", path.name) if read_as_part_of(path, *folders) else path
    path = expanded(out)
    if path.is_dir() or not path.suffix:
        path /= "preview.png"
    if path.suffix.lower() not in _FORMATS:
        raise InputError(
            f"preview writes PNG or JPEG, not {path.suffix}. Use --out {path.with_suffix('.png')}."
        )
    if folder := read_as_part_of(path, *folders):
        raise InputError(
            f"{path} lies in {folder}, so the picture would become one of your images. Give --out a place "
            "outside the data."
        )
    if path.exists() and not _is_preview(path):
        raise InputError(f"{path} exists, and is no earlier preview. Give --out a new file.")
    return path


def _is_preview(path: Path) -> bool:
    try:
        with Image.open(path) as picture:
            return picture.info.get("comment") in (_MARK, _MARK.encode())
    except (OSError, Image.DecompressionBombError):
        return False


def _save(picture: Image.Image, path: Path) -> None:
    buffer, text = io.BytesIO(), PngInfo()
    text.add_text("comment", _MARK)
    picture.save(
        buffer, _FORMATS[path.suffix.lower()], pnginfo=text, comment=_MARK, quality=95, subsampling=0
    )
    save_output(path, buffer.getvalue())
