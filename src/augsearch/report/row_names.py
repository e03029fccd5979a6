"""What a row of scores is called, in a table and in a sentence, and what it stands for."""

from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.policy.presets import PRESET_DESCRIPTIONS
from augsearch.report.pipelines import is_pipeline
from augsearch.runs.records import FOUND, FROZEN, TRANSLATED, UNTRAINED, WITHOUT, RunRecord

SMALL_ENCODERS = ("small", "six-conv")
_OWN_ROWS = {FOUND: "found policy", UNTRAINED: "starting encoder"}


def row_label(name: str) -> str:
    """A preset is called one, since methods and operations have the same names."""
    return f"{name} preset" if name in PRESET_DESCRIPTIONS else _OWN_ROWS.get(name, name)


def row_in_words(name: str) -> str:
    """A name with a comma is quoted, or it would read as two."""
    if name.startswith((WITHOUT, TRANSLATED)):
        return f'"{name}"'
    return name if row_label(name) == name else f"the {row_label(name)}"


def row_as_subject(name: str) -> str:
    """To begin a sentence with. A user's file keeps its spelling."""
    return row_in_words(name) if row_label(name) == name else f"The {row_label(name)}"


def starting_weights(record: RunRecord) -> str | None:
    """Those that the rows' trainings started from, unless they were random."""
    verdict = record.settings.get("verdict") or {}
    has_own = record.command == "search" and (verdict.get("encoder") or verdict.get("init"))
    weights: str | None = (verdict if has_own else record.settings).get("init")
    return weights


def row_definition(record: RunRecord, name: str) -> str | None:
    """In a few words, for a row whose name does not speak for itself."""
    result = record.finished
    if name in result.references:
        reference, whose = result.references[name], name.removeprefix(FROZEN)
        height, width = reference.size
        labels = f", with a classifier fitted on {reference.labels:,} labels" if reference.labels else ""
        return f"{'your' if whose == 'encoder' else 'that'} encoder left unchanged, at {height}x{width} px{labels}"
    if name == UNTRAINED:
        if weights := starting_weights(record):
            return f"the weights {weights}, before this run changed them"
        encoder = result.verdict.trained.encoder if result.verdict else record.settings.get("encoder")
        if encoder in SMALL_ENCODERS:
            return "the same network with random weights"
        return f"the encoder before {'it was adapted' if result.method == CLOSED_FORM else 'pretraining'}"
    if name == TRANSLATED:
        return "your pipeline rewritten as a policy, so that parts of it can be left out"
    if is_pipeline(result, name):
        return "your own pipeline, run as it is"
    return PRESET_DESCRIPTIONS.get(name)
