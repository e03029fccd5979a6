"""Where the table and its contact sheets go: over nobody's work, and never where they would be read as data."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from augsearch.data.catalog import split_named
from augsearch.errors import InputError
from augsearch.experiment.selecting.table import as_file, is_unfilled
from augsearch.files import save_output
from augsearch.report.contact_sheet import PER_SHEET, is_contact_sheet

_READ_UNASKED = re.compile("metadata|_classes|_annotations|.*meta", re.IGNORECASE)


@dataclass(frozen=True)
class Outputs:
    table: Path
    count: int
    folder: Path | None
    """The data's, if it is one."""

    @property
    def is_among_data(self) -> bool:
        places = self.table.absolute().parent.resolve(), self.table.absolute().parent
        return self.folder is not None and any(
            each.resolve() == self.folder.resolve() for place in places for each in (place, *place.parents)
        )

    @property
    def sheet_format(self) -> str:
        """A PNG among the images would become one of them."""
        return "pdf" if self.is_among_data else "png"

    @property
    def sheets(self) -> list[Path]:
        return list(itertools.islice(self._sheets(), math.ceil(self.count / PER_SHEET)))

    def _sheets(self) -> Iterator[Path]:
        for number in itertools.count(1):
            suffix = f"-{number}" if number > 1 else ""
            yield self.table.with_name(f"{self.table.stem}{suffix}.{self.sheet_format}")

    def check(self, sheets: int = 1) -> None:
        table = self.table
        if table.suffix.lower() != ".csv":
            raise InputError(f"--out must name a .csv file, got {table}.")
        if table.exists() and not is_unfilled(table):
            raise InputError(f"{table} exists, and holds labels or other work. Give --out a new file.")
        of_a_split = split_named(table.name) or split_named(table.absolute().parent.name)
        if self.is_among_data and (of_a_split or _READ_UNASKED.fullmatch(table.stem)):
            raise InputError(
                f"With that name and place, {table} would be read as the data's own label table. "
                "Give --out a file outside the data's folder."
            )
        for sheet in itertools.islice(self._sheets(), sheets):
            if sheet.exists() and not is_contact_sheet(sheet):
                raise InputError(
                    f"The contact sheet would replace {sheet}. Move that, or give --out another name."
                )

    def write(self, table: pd.DataFrame, sheets: Sequence[bytes]) -> None:
        # Someone may have saved labels into the file since the first check.
        self.check(len(sheets))
        save_output(self.table, as_file(table))
        for path, content in zip(self.sheets, sheets, strict=True):
            save_output(path, content)
        for stale in itertools.takewhile(
            is_contact_sheet, itertools.islice(self._sheets(), len(sheets), None)
        ):
            stale.unlink()
