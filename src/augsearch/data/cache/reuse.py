"""Earlier copies of a data set in the cache: their unchanged images are taken over, and unused ones removed."""

import hashlib
import json
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from augsearch.data import cache
from augsearch.data.cache.writer import Job, Writer, record_type
from augsearch.data.catalog import Catalog
from augsearch.files import write_atomically

_KEPT_SECONDS = 7 * 24 * 3600
"""A search may still be running on a copy whose files have changed since."""
_KEY = np.dtype("V16")


class Lineage(NamedTuple):
    """The copies of one folder in one form. Each has a file, named after both, with a key for each row."""

    catalog: Catalog
    writer: Writer

    @property
    def _marker(self) -> Path:
        name = cache.digest(cache.VERSION, str(self.catalog.root), self.writer.form)
        return self.writer.folder / f"rows-{name}"

    def take_over(self, jobs: Sequence[Job]) -> Iterator[Job]:
        """Fill the jobs whose images the copy that was used last holds unchanged, and yield each."""
        copies = self._others()
        if not copies:
            return
        earlier = max(copies, key=lambda path: path.stat().st_mtime)
        finished = json.loads((earlier.parent / "finished.json").read_bytes())
        bad = {int(row) for problems in finished.values() for row in problems}
        rows = {key: row for row, key in enumerate(np.fromfile(earlier, _KEY).tolist()) if row not in bad}
        keys = self._keys()
        for job in jobs:
            found = [rows.get(key, -1) for key in keys[job.start : job.start + len(job.addresses)]]
            if -1 not in found:
                self._copy(earlier.parent, found, job.start)
                yield job

    def record_use(self) -> None:
        """For a complete copy. A cache that cannot be written can still be read."""
        with suppress(OSError):
            if self._marker.exists():
                self._marker.touch()
                return
            write_atomically(self._marker, b"".join(self._keys()))
            for marker in self._others():
                if time.time() - marker.stat().st_mtime > _KEPT_SECONDS:
                    with cache.locked(marker.parent):
                        # First what says that the pixels are there, in case this is interrupted.
                        for path in (marker, marker.with_name("finished.json"), marker.with_name("records")):
                            path.unlink()
                        shutil.rmtree(marker.parent)

    def _others(self) -> list[Path]:
        markers = self.writer.folder.parent.glob(f"*/{self._marker.name}")
        return [marker for marker in markers if marker.parent != self.writer.folder]

    def _keys(self) -> list[bytes]:
        facts = (ascii((item.address, item.changed)) for item in self.catalog.items)
        return [hashlib.blake2s(fact.encode(), digest_size=_KEY.itemsize).digest() for fact in facts]

    def _copy(self, earlier: Path, rows: Sequence[int], start: int) -> None:
        form = self.writer.form
        for name, size in {"pixels": form.bytes, "records": record_type(form).itemsize}.items():
            with (earlier / name).open("rb") as source, (self.writer.folder / name).open("r+b") as target:
                target.seek(start * size)
                for row in rows:
                    source.seek(row * size)
                    target.write(source.read(size))
