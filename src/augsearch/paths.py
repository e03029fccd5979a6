"""Paths as users type them."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def expanded(path: str | os.PathLike[str]) -> Path:
    """`Path.expanduser` raises on a name such as `~draft.csv`, which is no user's home."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
