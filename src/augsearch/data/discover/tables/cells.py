"""A CSV, TSV or xlsx file as a header and rows of text."""

import bisect
import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import webencodings

from augsearch.data.catalog import some
from augsearch.data.decode.format import UnreadableError, reading
from augsearch.errors import InputError

MAX_BYTES = 200_000_000
MAX_COLUMNS = 2_000
_LONGEST_LINE = 10_000_000
_SHEET_ROWS = 2**20

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    path: Path
    lines: list[int]
    """Where each row stands in the file, counting from 1."""
    columns: dict[str, list[str]]

    def find(self, name: str) -> str | None:
        """The column of that name, in any letter case."""
        if name in self.columns:
            return name
        return next((column for column in self.columns if plain(column) == plain(name)), None)

    def require(self, name: str, option: str) -> str:
        if column := self.find(name):
            return column
        raise InputError(
            f"{self.path} has no column {name!r} for {option}. It has: {some(self.columns, 30)}."
        )


def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """For each name, the most common of those that differ from it only in case, spacing or Unicode form."""
    chosen: dict[str, str] = {}
    spelling = {}
    for name, _ in Counter(names).most_common():
        tidy = unicodedata.normalize("NFC", " ".join(name.strip("\0").split()))
        # Single letters keep their case: it may be what tells them apart.
        key = unicodedata.normalize("NFKC", tidy.casefold() if len(tidy) > 1 else tidy)
        spelling[name] = chosen.setdefault(key, tidy)
    return spelling


def read_rows(path: Path) -> list[Row]:
    """Every row that holds something, with its line number."""
    if not path.is_file():
        raise InputError(f"The label table {path} is not a file. Give a CSV, TSV or xlsx file.")
    _check_size(path, path.stat().st_size)
    if path.suffix.lower() in (".xls", ".ods", ".numbers", ".json", ".parquet"):
        raise InputError(f"{path} is not a CSV, TSV or xlsx file. Save it as one.")
    rows = _sheet_rows(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _text_rows(path)
    if not rows:
        raise InputError(f"{path} is empty. A label table has a header, and a row for each image.")
    return rows


def as_table(path: Path, header: list[str], rows: list[Row]) -> Table:
    width = len(header)
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under a header of {width}. "
                "Put quotes around a value that holds the separator."
            )
    columns: dict[str, list[str]] = {}
    for place, name in enumerate(header):
        values = [cells[place] if place < len(cells) else "" for _, cells in rows]
        if name in columns and columns[name] != values:
            raise InputError(f"{path} has two columns named {name!r}. Rename or remove one.")
        if name or any(values):
            columns[name or f"Unnamed: {place}"] = values
    return Table(path, [line for line, _ in rows], columns)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} is past the limit of {MAX_BYTES // 10**6} MB for a table. Remove columns or rows."
        )


def _too_wide(path: Path) -> InputError:
    return InputError(
        f"{path} has a row past the limit of {MAX_COLUMNS:,} columns or {_LONGEST_LINE:,} characters. "
        "Keep the columns that you need."
    )


def _check_width(path: Path, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise _too_wide(path)


def _text_rows(path: Path) -> list[Row]:
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text, and does not name its encoding. Save it as 'CSV UTF-8' or as xlsx."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    reader = csv.reader(_lines(path, text), delimiter=_separator(text), skipinitialspace=True)
    rows = []
    try:
        for row in reader:
            _check_width(path, len(row))
            if any(cells := list(map(_unwrapped, row))):
                rows.append((reader.line_num, cells))
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: {error}. Look for a quote that is not closed."
        ) from None
    return rows


def _lines(path: Path, text: str) -> Iterator[str]:
    for line in io.StringIO(text, newline=None):
        # Cut into cells, such a line would take twenty times its size before its width is known.
        if len(line) > _LONGEST_LINE:
            raise _too_wide(path)
        yield line


def _unwrapped(cell: str) -> str:
    """Exports write ="007" so that spreadsheets keep the zeros, and some pad with NUL."""
    cell = cell.strip("\0").strip()
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def _separator(text: str) -> str:
    """The one that cuts most lines into equally many cells. csv.Sniffer trips over titles and `1,0`."""
    lines = text[:30_000].splitlines()[:200]

    def even_lines(separator: str) -> int:
        reader, counted = csv.reader(lines, delimiter=separator), 0
        widths: Counter[int] = Counter()
        for cells in reader:
            # A quoted cell may span lines, each of which a wrong separator would count as a row.
            widths[len(cells)] += (reader.line_num - counted) * (len(cells) > 1)
            counted = reader.line_num
        return max(widths.values(), default=0)

    best = max("\t;,|", key=even_lines)
    return best if even_lines(best) or 2 * even_lines(" ") <= len(lines) else " "


def _sheet_rows(path: Path) -> list[Row]:
    """The sheet with the most rows: the others are usually notes."""
    from openpyxl.reader.excel import ExcelReader

    try:
        with reading(path), path.open("rb") as file:
            reader = ExcelReader(file, read_only=True, data_only=True)
            _check_size(path, sum(member.file_size for member in reader.archive.infolist()))
            reader.read()
            members = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
            sheets = ((members[sheet.title], _filled_rows(path, sheet)) for sheet in reader.wb.worksheets)
            member, rows = max(sheets, key=lambda pair: len(pair[1]), default=("", []))
            if rows:
                _fill_merged(reader.archive.read(member), rows)
    except UnreadableError as error:
        raise InputError(f"{path} {error}. Save it again as xlsx, without a password.") from None
    return rows


def _filled_rows(path: Path, sheet: Any) -> list[Row]:
    sheet.reset_dimensions()
    rows = []
    # openpyxl makes up every row and cell before one that the file names, however far away that is.
    for line, row in enumerate(sheet.rows, 1):
        if line > _SHEET_ROWS:
            raise UnreadableError(f"claims more than the {_SHEET_ROWS:,} rows that a sheet can have")
        _check_width(path, len(row))
        if any(cells := list(map(_shown, row))):
            rows.append((line, cells))
    return rows


def _shown(cell: Any) -> str:
    """The number 7 in the format 000 is the id 007."""
    if cell.value is None:
        return ""
    padded = type(cell.value) is int and re.fullmatch("0+", cell.number_format)
    return str(cell.value).strip().zfill(len(padded[0]) if padded else 0)


def _fill_merged(xml: bytes, rows: list[Row]) -> None:
    """A cell that is merged downwards, as a patient's is over their images, holds for each of its rows."""
    from openpyxl.utils import range_boundaries

    # openpyxl lists merged cells only when it loads a whole workbook, at some 50 times the file's size.
    ranges = re.findall(rb'mergeCell ref="([A-Z]{1,3}[0-9]+:[A-Z]{1,3}[0-9]+)"', xml)
    places = {line: place for place, (line, _) in enumerate(rows)}
    for merged in ranges:
        column, top, _, bottom = range_boundaries(merged.decode())
        if top in places and (value := rows[places[top]][1][column - 1 : column]):
            for _, cells in rows[places[top] + 1 : bisect.bisect(rows, bottom, key=lambda row: row[0])]:
                cells += [""] * (column - len(cells))
                cells[column - 1] = value[0]
