"""The policies, in words and on the user's own images."""

import base64
import re
from contextlib import suppress

from augsearch.analysis.history import History
from augsearch.data.dataset import Dataset
from augsearch.methods.catalogue import standard_preset
from augsearch.policy.schema import Policy
from augsearch.policy.words import describe_views
from augsearch.report.blocks import PNG, Block, Caution, Figure, Listing, Section, body_of
from augsearch.report.views import as_png, choose_examples, shown_size
from augsearch.runs.folder import PICTURES
from augsearch.settings.explain import ExplainSettings

_IMAGES = 5
_LINES_FOR_A_STAGE = 5
_ANCHOR, _TITLE = "views", "Views"
_PICTURE = re.compile(rf'<img src="(?:data:{PNG};base64,([^"]+)|({PICTURES}/views-[0-9]+\.png))"')


def policy_section(history: History) -> Section:
    listings = [_listing(_title(history, name), history.policy(name)) for name in history.featured]
    reading = "Each view draws for itself. Steps apply from the top down; of lines joined by “or”, at most one applies."
    return Section("policy", "Policy" if len(listings) == 1 else "Policies", [reading, listings])


def views_section(history: History, dataset: Dataset | None, shown: ExplainSettings) -> Section:
    """Without the data, the pictures of the report that is being replaced stay."""
    if not shown.pictures:
        return Section(
            _ANCHOR, _TITLE, ["This report shows no image from the data: explain.pictures is off."]
        )
    drawn = "A row for each image, with views drawn at random."
    captions = [(_title(history, name), drawn) for name in history.featured]
    if _genes(history):
        in_turn = "The chosen operations, one after another, with no crop. Each image draws as in training."
        captions.append(("The found genes in turn", in_turn))
    introduction: Block
    if dataset is not None:
        introduction, sheets = _drawn(history, dataset)
    elif len(sheets := _earlier_pictures(history)) == len(captions):
        introduction = Caution("The data was not at hand, so these are the earlier report's pictures.")
    else:
        advice = "No pictures: the data was not at hand. Run augsearch explain with --data to draw them."
        return Section(_ANCHOR, _TITLE, [Caution(advice)])
    is_embedded = shown.embed_pictures
    figures = [
        Figure(title, sheet, caption, PNG, None if is_embedded else f"views-{place}.png")
        for place, ((title, caption), sheet) in enumerate(zip(captions, sheets, strict=True), start=1)
    ]
    where = (
        Caution("This file holds images of the data, because explain.embed_pictures is on.")
        if is_embedded
        else f"The pictures are read from the folder {PICTURES}/ beside this file, and do not travel with it."
    )
    return Section(_ANCHOR, _TITLE, [introduction, where, figures])


def _genes(history: History) -> int:
    """How many a chromosome has, or 0."""
    return max((len(trial.genes or ()) for trial in history.searched), default=0)


def _drawn(history: History, dataset: Dataset) -> tuple[str, list[bytes]]:
    """What the pictures show, and the pictures."""
    height, width = trained = history.trained.size
    size = shown_size((height, width))
    examples = choose_examples(dataset, size, _IMAGES)
    sheets = []
    for policy in map(history.policy, history.featured):
        across = sum(view.count * view.relative_size for view in policy.views) * size[1] / size[0]
        sheets.append(examples.sheet(policy, draws=2 if across <= 2.5 else 1))
    if genes := _genes(history):
        found = history.policy(history.result.rows[0].policy)
        sheets.append(examples.in_turn(found.views[0].stages[-genes:]))
    scale = "as training saw them" if size == trained else f"reduced from training's {height}x{width}"
    introduction = (
        f"Images from outside the test split at {size[0]}x{size[1]} px, {scale}. {examples.display.note}"
    )
    return introduction.strip(), [as_png(sheet) for sheet in sheets]


def _listing(title: str, policy: Policy) -> Listing:
    """A stage of many choices shows its likeliest few."""
    full, lines = policy.describe(), describe_views(policy.views, _LINES_FOR_A_STAGE)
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
    if result.verdict is None:
        return name
    if name == result.rows[0].policy:
        return "The found policy"
    title = f"Your baseline, {name}" if name == result.verdict.against else f"The policy {name}"
    title = f"The standard policy of {name}" if name == standard_preset(result.method) else title
    return f"{title} (recommended)" if name == result.recommended else title
