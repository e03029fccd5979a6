"""The policies, in words and on the user's own images."""

from augsearch.analysis.history import History
from augsearch.data.dataset import Dataset
from augsearch.policy.schema import Policy
from augsearch.policy.words import describe_views
from augsearch.report.blocks import PNG, Caution, Figure, KeptSection, Listing, Section, body_of, counted
from augsearch.report.views import as_png, choose_examples, shown_size

_IMAGES = 5
_LINES_FOR_A_STAGE = 5
_ANCHOR, _TITLE = "views", "Views"


def policy_section(history: History) -> Section:
    listings = [_listing(_title(history, name), history.policy(name)) for name in history.featured]
    reading = "Each view draws for itself. Steps apply from the top down; of lines joined by “or”, at most one applies."
    return Section("policy", "Policy" if len(listings) == 1 else "Policies", [reading, listings])


def views_section(history: History, dataset: Dataset | None, *, pictures: bool) -> Section | KeptSection:
    """Without the data, the pictures of the report that is being replaced stay."""
    if not pictures:
        return Section(
            _ANCHOR, _TITLE, ["This report holds no image from the data: explain.pictures is off."]
        )
    if dataset is None:
        return _without_data(history)
    height, width = trained = history.trained.size
    size = shown_size((height, width))
    examples = choose_examples(dataset, size, _IMAGES)
    figures = []
    for name in history.featured:
        policy = history.policy(name)
        across = sum(view.count * view.relative_size for view in policy.views) * size[1] / size[0]
        sheet = examples.sheet(policy, draws=2 if across <= 2.5 else 1)
        caption = f"{counted(len(examples.images), 'image')}, with views drawn at random."
        figures.append(Figure(_title(history, name), as_png(sheet), caption, PNG))
    if history.result.generations:
        found, length = history.policy(history.result.rows[0].policy), history.settings["evolve.genes"]
        sheet = examples.in_turn(found.views[0].stages[-length:])
        caption = "The chosen operations, one after another, with no crop. Each image draws as in training."
        figures.append(Figure("The found genes in turn", as_png(sheet), caption, PNG))
    scale = "as training saw them" if size == trained else f"reduced from training's {height}x{width}"
    introduction = (
        f"Images from outside the test split at {size[0]}x{size[1]} px, {scale}. {examples.display.note} "
        "To pass this report on without them, run augsearch explain with --set explain.pictures=false."
    )
    return Section(_ANCHOR, _TITLE, [introduction.strip(), figures])


def _listing(title: str, policy: Policy) -> Listing:
    """A stage of many choices shows its likeliest few."""
    full, lines = policy.describe(), describe_views(policy.views, _LINES_FOR_A_STAGE)
    return Listing(title, lines, () if lines == full else full)


def _without_data(history: History) -> Section | KeptSection:
    path = history.folder.report_path
    earlier = body_of(path.read_text("utf-8", "replace"), _ANCHOR) if path.exists() else None
    if earlier is not None and "<img" in earlier:
        return KeptSection(
            _ANCHOR, _TITLE, earlier, "The data was not at hand, so these are the earlier report's pictures."
        )
    advice = "No pictures: the data was not at hand. Run augsearch explain with --data to draw them."
    return Section(_ANCHOR, _TITLE, [Caution(advice)])


def _title(history: History, name: str) -> str:
    result = history.result
    if result.verdict is None:
        return name
    if name == result.rows[0].policy:
        return "The found policy"
    return f"The standard policy of {name}" if name == result.method else f"Your baseline, {name}"
