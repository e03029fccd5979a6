"""Where a command writes when --out does not say."""

import hashlib
import json
import re
from pathlib import Path

from augsearch.workflows.arguments import PathLike


def default_path(command: str, decisive: object, data: PathLike | None = None) -> Path:
    """Named without the folders that the data lies in, so that it may move."""
    digest = hashlib.sha256(json.dumps(decisive, sort_keys=True, default=str).encode()).hexdigest()
    name = f"{command}-{digest[:8]}"
    if data is not None:
        stem = re.sub(r"[^\w-]+", "-", Path(data).absolute().name.partition(".")[0]).strip("-")[:40]
        name = f"{stem or 'data'}-{name}"
    return Path("runs") / name
