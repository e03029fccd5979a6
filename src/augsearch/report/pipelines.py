"""What a run must say of a user's pipeline, of which it stores only the translation."""

import re

from augsearch.policy.schema import PIPELINE
from augsearch.runs.records import Result


def _about(result: Result, name: str) -> dict[str, object] | None:
    about = result.policies.get(name, {}).get("origin", {}).get(PIPELINE)
    return about if isinstance(about, dict) else None


def is_pipeline(result: Result, name: str) -> bool:
    """Whether the user's own code made the views of that row."""
    return _about(result, name) is not None


def picture_name(result: Result, name: str) -> str | None:
    """Of the file that holds a pipeline's real views."""
    digest = str((_about(result, name) or {}).get("digest"))
    return f"pipeline-{digest}.png" if re.fullmatch("[0-9a-f]+", digest) else None


def translation_caveat(result: Result, name: str) -> str:
    steps = (_about(result, name) or {}).get("untranslated")
    lacks = f", and leaves out {', '.join(map(str, steps))}" if isinstance(steps, list) and steps else ""
    return f"The translation is approximate{lacks}."


def keep_yours(result: Result) -> list[str]:
    """A sentence if the run hands on a pipeline, and otherwise none."""
    if not is_pipeline(result, name := result.recommended):
        return []
    advice = "" if result.verdict is None else "Keep your pipeline. "
    return [
        f"{advice}The weights were trained with your pipeline itself. A file cannot hold its code, so policy.json "
        f"and its exports are only its translation. {translation_caveat(result, name)}"
    ]
