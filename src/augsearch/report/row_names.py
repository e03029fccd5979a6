"""The name of a row, as it stands in a sentence."""

from augsearch.runs.records import FOUND, TRANSLATED, WITHOUT


def row_in_words(name: str) -> str:
    """A name with a comma is quoted, or it would read as two."""
    if name == FOUND:
        return "the found policy"
    return f'"{name}"' if name.startswith((WITHOUT, TRANSLATED)) else name
