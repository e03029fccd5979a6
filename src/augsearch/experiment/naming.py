"""Where a command writes when --out does not say, and where it must not."""

import hashlib
import json
import re
from pathlib import Path

from augsearch.data.discover.files import is_litter
from augsearch.paths import PathLike, expanded
from augsearch.runs.folder import RunFolder


def default_path(command: str, decisive: object, data: PathLike | None = None) -> Path:
    """Named without the folders that the data lies in, so that it may move."""
    digest = hashlib.sha256(json.dumps(decisive, sort_keys=True, default=str).encode()).hexdigest()
    name = f"{command}-{digest[:8]}"
    if data is not None:
        stem = re.sub(r"[^\w-]+", "-", Path(data).absolute().name.partition(".")[0]).strip("-")[:40]
        name = f"{stem or 'data'}-{name}"
    return Path("runs") / name


def read_as_part_of(path: Path, *data: PathLike | None) -> Path | None:
    """The one among the `data` folders whose next reading would take in what is written at `path`."""
    target = path.resolve()
    for folder in (expanded(each) for each in data if each):
        if folder.is_dir() and target.is_relative_to(root := folder.resolve()):
            between = (each for each in (target, *target.parents) if root in each.parents)
            if not any(is_litter(each.name) or RunFolder(each).journal_path.exists() for each in between):
                return folder
    return None
