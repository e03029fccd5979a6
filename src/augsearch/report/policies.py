"""The policies, in words and on the user's own images."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from PIL import Image

from augsearch.analysis.history import History, read_history
from augsearch.data.dataset import Dataset
from augsearch.files import write_atomically
from augsearch.methods.catalogue import standard_preset
from augsearch.policy.pipeline import Pipeline
from augsearch.policy.schema import PIPELINE, Policy, as_json
from augsearch.policy.words import describe_views
from augsearch.report.blocks import PNG, Block, Caution, Figure, Listing, Section, body_of
from augsearch.report.pipelines import is_pipeline, picture_name, translation_caveat
from augsearch.report.row_names import row_as_subject, row_in_words
from augsearch.report.structure import ground_of, structure_figure
from augsearch.report.views import Examples, as_png, choose_examples, shown_size
from augsearch.runs.folder import PICTURES, RunFolder
from augsearch.runs.records import RunRecord
from augsearch.runs.stored import stored_settings
from augsearch.settings.explain import ExplainSettings

_IMAGES = 5
_LINES_FOR_A_STAGE = 5
_ANCHOR, _TITLE = "views", "Example views"
_PICTURE = re.compile(
    rf'<img src="(?:data:{PNG};base64,([^"]+)|({PICTURES}/(?:views|pipeline)-[0-9a-f]+\.png))"'
)


def policy_section(history: History, dataset: Dataset | None, shown: ExplainSettings) -> Section:
    names = history.featured
    if history.is_supervised:
        reading = (
            "A policy says how each training image is cropped and changed, at random, to make a view of it."
        )
    else:
        reading = (
            "A policy says how to make several views of one image, and the encoder learns to give them the same "
            "features. Each view gets its own random crop and changes."
        )
    reading += (
        " The steps apply from the top down, each with the chance that stands before it. Of steps that are joined by "
        "“or”, at most one applies."
    )
    caveats = [
        Caution(
            f"{name} is your own code, and ran as it is. Below is its translation into a policy. "
            + translation_caveat(history.result, name)
        )
        for name in names
        if is_pipeline(history.result, name)
    ]
    ground = ground_of(history, _examples(history, dataset) if dataset and shown.pictures else None, shown)
    pairs: list[Block] = [
        [_listing(_title(history, name), history.policy(name)), structure_figure(history, name, ground)]
        for name in names
    ]
    return Section("policy", "The policy" if len(names) == 1 else "The policies", [reading, *caveats, *pairs])


@contextmanager
def real_views_drawn(
    folder: RunFolder, record: RunRecord, dataset: Dataset, pipelines: Iterable[Pipeline]
) -> Iterator[None]:
    """Draw the pipelines' own views for the report that is written meanwhile, and for later ones.

    Only the command that was given their code can. The files stay only where a report keeps its pictures beside it.
    """
    shown, result = stored_settings(record).explain, record.finished
    paths: list[Path] = []
    for pipeline in pipelines if shown.pictures else ():
        names = (name for name, each in result.policies.items() if _is_stored(pipeline, each))
        if file_name := next((picture_name(result, name) for name in names), None):
            paths.append(folder.path / PICTURES / file_name)
            paths[-1].parent.mkdir(exist_ok=True)
            write_atomically(
                paths[-1], as_png(_sheet(_examples(read_history(folder, record), dataset), pipeline))
            )
    try:
        yield
    finally:
        for path in paths if shown.embed_pictures else ():
            path.unlink(missing_ok=True)


def _is_stored(pipeline: Pipeline, policy: dict[str, Any]) -> bool:
    stored = [policy["origin"].get(PIPELINE), policy["views"]]
    return stored == [pipeline.origin[PIPELINE], as_json(pipeline)["views"]]


def views_section(history: History, dataset: Dataset | None, shown: ExplainSettings) -> Section:
    """Without the data, the pictures of the report that is being replaced stay."""
    if not shown.pictures:
        return Section(
            _ANCHOR,
            _TITLE,
            ["This report shows none of your images, because the setting explain.pictures is off."],
        )
    captions = [(_title(history, name), _caption(history, name, dataset)) for name in history.featured]
    kept = {place: _real_views(history, name) for place, name in enumerate(history.featured, start=1)}
    files = {place: path.name for place, path in kept.items() if path}
    if _genes(history):
        in_turn = "Each column adds one of the chosen operations, with a random strength as in training, and no crop."
        captions.append(("The found operations, one after another", in_turn))
    introduction: Block
    if dataset is not None:
        introduction, sheets = _drawn(history, dataset)
    elif len(sheets := _earlier_pictures(history)) == len(captions):
        introduction = Caution("The data could not be found, so these pictures are from the earlier report.")
    else:
        advice = "The data could not be found. To draw pictures, run augsearch explain with --data."
        return Section(_ANCHOR, _TITLE, [Caution(advice)])
    is_embedded = shown.embed_pictures
    figures = [
        Figure(title, sheet, caption, PNG, None if is_embedded else files.get(place, f"views-{place}.png"))
        for place, ((title, caption), sheet) in enumerate(zip(captions, sheets, strict=True), start=1)
    ]
    where = (
        Caution("This file holds images of the data, because explain.embed_pictures is on.")
        if is_embedded
        else f"The pictures stay in the folder {PICTURES}/, so you can send this file without sending your images."
    )
    return Section(_ANCHOR, _TITLE, [introduction, where, figures])


def _real_views(history: History, name: str) -> Path | None:
    file_name = picture_name(history.result, name)
    return path if file_name and (path := history.folder.path / PICTURES / file_name).is_file() else None


def _caption(history: History, name: str, dataset: Dataset | None) -> str:
    drawn = "Each row shows one image, and random views of it."
    if _real_views(history, name):
        return f"{drawn} Your pipeline itself made them."
    if is_pipeline(history.result, name) and dataset is not None:
        return f"{drawn} Your pipeline's code was not available, so its translation made them."
    return drawn


def _examples(history: History, dataset: Dataset) -> Examples:
    return choose_examples(dataset, shown_size(history.trained.size), _IMAGES)


def _sheet(examples: Examples, policy: Policy) -> Image.Image:
    height, width = examples.size
    across = sum(view.count * view.relative_size for view in policy.views) * width / height
    return examples.sheet(policy, draws=2 if across <= 2.5 else 1)


def _genes(history: History) -> int:
    """How many a chromosome has, or 0."""
    return max((len(trial.genes or ()) for trial in history.searched), default=0)


def _drawn(history: History, dataset: Dataset) -> tuple[str, list[bytes]]:
    """What the pictures show, and the pictures."""
    height, width = trained = history.trained.size
    examples = _examples(history, dataset)
    size, sheets = examples.size, []
    for name in history.featured:
        path = _real_views(history, name)
        sheets.append(path.read_bytes() if path else as_png(_sheet(examples, history.policy(name))))
    if genes := _genes(history):
        found = history.policy(history.result.rows[0].policy)
        sheets.append(as_png(examples.in_turn(found.views[0].stages[-genes:])))
    scale = "as training saw them" if size == trained else f"reduced from training's {height}x{width}"
    introduction = (
        f"These training and validation images are shown at {size[0]}x{size[1]} px, {scale}. "
        f"{examples.display.note}"
    )
    return introduction.strip(), sheets


def _listing(title: str, policy: Policy) -> Listing:
    """A stage of many choices shows its likeliest few."""
    full, lines = describe_views(policy.views), describe_views(policy.views, _LINES_FOR_A_STAGE)
    return Listing(title, lines, () if lines == full else full)


def _earlier_pictures(history: History) -> list[bytes]:
    """Whether the report holds them or they lie beside it. Its words are not kept, since they may hold names."""
    folder = history.folder
    with suppress(OSError, ValueError):
        section = body_of(folder.report_path.read_text("utf-8", "replace"), _ANCHOR)
        return [
            base64.b64decode(content) if content else (folder.path / name).read_bytes()
            for content, name in _PICTURE.findall(section)
        ]
    return []


def _title(history: History, name: str) -> str:
    result = history.result
    title = row_as_subject(name)
    if result.verdict is None or name == result.rows[0].policy:
        return title
    if name == result.verdict.against and name != standard_preset(result.method):
        title = f"Your baseline, {row_in_words(name)}"
    return f"{title} (recommended)" if name == result.recommended else title
