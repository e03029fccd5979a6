"""`preview`: a picture of the user's images beside their views."""

import hashlib
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from augsearch.analysis.privacy import without_folders
from augsearch.console import note
from augsearch.errors import InputError
from augsearch.policy.schema import Policy
from augsearch.report.views import choose_examples
from augsearch.runs.files import write_atomically
from augsearch.workflows.session import PathLike, named_policy, open_session, settings_of, source_of

_SHORT_SIDE = 128
_IMAGES, _VIEWS_ACROSS = 6, 6
# Enough for a spread of classes and a stable intensity scale, without decoding the whole data set.
_DECODED_IMAGES = 256
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_MARK = "augsearch preview"


def preview(
    data: PathLike,
    policy: Policy | PathLike,
    *,
    labels: PathLike | None = None,
    no_labels: bool = False,
    masks: PathLike | None = None,
    group_by: str | None = None,
    test: PathLike | None = None,
    method: str | None = None,
    seed: int | None = None,
    recipe: str | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
) -> Path:
    """Draw a few images from outside the test split under `policy`, and return the picture's path.

    `out` is a PNG or JPEG file, or a folder. With a `method`, the policy is laid over that method's views.
    """
    chosen, _ = settings_of(recipe, config, settings, method=method, seed=seed)
    name, given = named_policy(policy)
    source = source_of(data, labels, no_labels, masks, group_by, test)
    path = _picture_path(out, data, [source, given.digest(), chosen])
    session = open_session(source, chosen.updated({"sample": chosen.sample or _DECODED_IMAGES}), _SHORT_SIDE)
    if len(session.dataset.development) == 0:
        raise InputError(
            f"Every image of {data} is in the test split, and those are never shown. Add others."
        )
    space = session.space()
    shown = session.fitted(given) if "method" in chosen.model_fields_set else space.restrict(given)
    used = {step.op for view in given.views for stage in view.stages for each in stage for step in each.ops}
    for operation in sorted(used & space.dropped.keys()):
        note(f"Left out, as in training: {operation} ({space.dropped[operation]}).")

    height, width = session.size
    examples = choose_examples(session.dataset, session.size, _IMAGES, chosen.seed)
    across = sum(view.count * view.relative_size for view in shown.views) * max(1, width / height)
    title = f"{without_folders(name)} on {without_folders(session.dataset.name)}, at {height}x{width} px"
    _save(examples.sheet(shown, max(1, round(_VIEWS_ACROSS / across)), title), path)
    return path


def _picture_path(out: PathLike | None, data: PathLike, decisive: object) -> Path:
    if out is None:
        name = re.sub(r"[^\w-]+", "-", Path(data).absolute().stem).strip("-")[:40] or "data"
        digest = hashlib.sha256(ascii(decisive).encode()).hexdigest()
        return Path("runs") / f"{name}-preview-{digest[:8]}.png"
    path = Path(out).expanduser()
    if path.is_dir() or not path.suffix:
        path /= "preview.png"
    if path.suffix.lower() not in _FORMATS:
        raise InputError(
            f"preview writes PNG or JPEG, not {path.suffix}. Use --out {path.with_suffix('.png')}."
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
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, buffer.getvalue())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Give --out another place.") from None
