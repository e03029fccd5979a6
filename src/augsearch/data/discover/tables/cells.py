"""A CSV, TSV or xlsx file as a header and rows of text."""

import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from augsearch.data.catalog import Label, some
from augsearch.data.decode.format import UnreadableError, reading
from augsearch.errors import InputError

MAX_BYTES = 200_000_000
MAX_COLUMNS = 2_000
_KINDS = "CSV, TSV, xlsx, JSON Lines or parquet"
_LONGEST_LINE = 10_000_000
_SHEET_ROWS = 2**20
_MOST_CELLS = 10_000_000
_RANGE = rb'(?:mergeCell|hyperlink) [^>]*?\bref="([^"]+)"'

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    path: Path
    lines: list[int]
    """Where each row stands in the file, counting from 1."""
    columns: dict[str, list[str]]
    declared: dict[str, list[Label | None]] = field(default_factory=dict)
    """The labels of those columns whose type says what they are."""

    pooled: dict[str, Counter[str]] = field(default_factory=dict)
    """The cells of each column in all the tables of a data set, which must be understood alike."""

    def counts(self, column: str) -> Counter[str]:
        return self.pooled.get(column) or Counter(self.columns[column])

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


def pooled(tables: Sequence[Table]) -> list[Table]:
    """A test split whose cells all say `yes` means by that what the other splits do."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for column, cells in (each for table in tables for each in table.columns.items() if len(tables) > 1):
        counts[column].update(cells)
    return [replace(table, pooled=counts) for table in tables]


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


def read_text(path: Path) -> str:
    """Unicode, or else what Excel and Notepad write in western Europe and the Americas."""
    from bs4.dammit import UnicodeDammit

    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if not content:
        return ""
    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""


def check_table_size(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"The label table {path} is not a file. Give a {_KINDS} file.")
    _check_size(path, path.stat().st_size)
    return path


def read_rows(path: Path) -> list[Row]:
    """Every row that holds something, with its line number."""
    if check_table_size(path).suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is not a {_KINDS} file. Save it as one.")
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


def check_width(path: Path, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise _too_wide(path)


def _text_rows(path: Path) -> list[Row]:
    text = read_text(path)
    reader = csv.reader(_lines(path, text), delimiter=_separator(text), skipinitialspace=True)
    rows = []
    try:
        for row in reader:
            check_width(path, len(row))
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
    import openpyxl

    try:
        with reading(path), path.open("rb") as file:
            _check_workbook(path)
            sheets = openpyxl.load_workbook(file, data_only=True, keep_links=False).worksheets
            return max((_filled_rows(path, sheet) for sheet in sheets), key=len, default=[])
    except UnreadableError as error:
        raise InputError(f"{path} {error}. Save it again as xlsx, without a password.") from None


def _check_workbook(path: Path) -> None:
    """Before it is loaded, which makes an object of every cell in a merged range."""
    from openpyxl.worksheet.cell_range import CellRange

    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
        texts = map(archive.read, archive.namelist())
        ranges = [CellRange(cells.decode()) for text in texts for cells in re.findall(_RANGE, text)]
    _check_cells(sum(cells.size["rows"] * cells.size["columns"] for cells in ranges))


def _check_cells(count: int) -> None:
    if count > _MOST_CELLS:
        raise UnreadableError(f"is past the limit of {_MOST_CELLS:,} cells for a sheet")


def _filled_rows(path: Path, sheet: Any) -> list[Row]:
    if sheet.max_row > _SHEET_ROWS:
        raise UnreadableError(f"claims more than the {_SHEET_ROWS:,} rows that a sheet can have")
    check_width(path, sheet.max_column)
    _check_cells(sheet.max_row * sheet.max_column)
    rows = {line: cells for line, row in enumerate(sheet.rows, 1) if any(cells := list(map(_shown, row)))}
    # A cell that is merged downwards, as a patient's is over their images, holds for each of its rows.
    for merged in sheet.merged_cells.ranges:
        for line in range(merged.min_row, merged.max_row + 1):
            if line in rows:
                rows[line][merged.min_col - 1] = _shown(sheet.cell(merged.min_row, merged.min_col))
    return list(rows.items())


def _shown(cell: Any) -> str:
    """The number 7 in the format 000 is the id 007."""
    if cell.value is None:
        return ""
    padded = type(cell.value) is int and re.fullmatch("0+", cell.number_format)
    return str(cell.value).strip().zfill(len(padded[0]) if padded else 0)
