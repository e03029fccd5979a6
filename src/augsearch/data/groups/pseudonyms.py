"""Names for groups that are patients."""

import contextlib
import os
from pathlib import Path

from augsearch.data import cache
from augsearch.data.catalog import Catalog

_SALT_BYTES = 65_536


def hide_group_names(catalog: Catalog) -> None:
    """The same files give the same names in every command, so that `test_groups` can use them."""
    first_files = {item.group: item.path for item in reversed(catalog.items) if item.group}
    key = cache.digest("pseudonyms", catalog.signature, first_files)
    names = cache.remembered(
        key, lambda: {group: _pseudonym(group, path) for group, path in first_files.items()}
    )
    catalog.group_ids = {pseudonym: group for group, pseudonym in names.items()}
    for item in catalog.items:
        item.group = names.get(item.group)


def _pseudonym(group: str, path: str) -> str:
    """A hash of a short ID alone could be guessed back, so pixels from the end of a file go in as well."""
    salt = b""
    with contextlib.suppress(OSError), Path(path).open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _SALT_BYTES))
        salt = file.read()
    return f"patient {cache.digest(group, salt or os.urandom(16))[:12]}"
