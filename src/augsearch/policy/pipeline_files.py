"""Which names stand for a user's pipeline, and not for a policy. Telling them apart runs nothing."""

import json
import re
from contextlib import suppress
from pathlib import Path

from augsearch.paths import expanded

_YAML = (".yaml", ".yml")
_LARGEST_FILE = 1_000_000


def python_file_and_name(source: str) -> tuple[str, str] | None:
    """Of `FILE.py:NAME`. The name is empty where only the file is given."""
    match = re.fullmatch(r"(.*\.py)(?::([^/\\]*))?", source, re.DOTALL)
    return match and (match[1], match[2] or "")


def names_pipeline(source: str) -> bool:
    path = expanded(source)
    with suppress(OSError, ValueError, RecursionError):
        if path.is_dir():
            return False
        if python_file_and_name(source) or path.suffix.lower() in _YAML:
            return True
        # A pipe can be read only once.
        content = parsed(path) if path.is_file() else None
        return isinstance(content, dict) and "transform" in content and "views" not in content
    return False


def parsed(path: Path) -> object:
    """JSON, or YAML by its suffix, as plain values."""
    with path.open("rb") as file:
        text = file.read(_LARGEST_FILE + 1)
    if len(text) > _LARGEST_FILE:
        raise ValueError(f"it is over {_LARGEST_FILE:,} bytes")
    if path.suffix.lower() not in _YAML:
        return json.loads(text)
    import yaml

    return yaml.safe_load(text)
