"""What each column of a label table is for, and what its cells mean."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from augsearch.data.catalog import FRAMES_PER_SECOND, Label, Split, Tags, some, split_named
from augsearch.data.dataset import UNKNOWN, Task
from augsearch.data.decode.arrays import as_tags
from augsearch.data.decode.format import formats_by_suffix
from augsearch.data.discover.tables.cells import Table, one_spelling, plain
from augsearch.data.discover.tables.tags import are_flags, split_tags
from augsearch.data.groups.candidates import column_noun
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

_GROUP_NAMES = [
    re.compile(f"{word}(id|name|no|number)?")
    for word in ("patient", "subject", "participant", "case", "video", "recording", "clip", "study", "group")
]
_SPLIT_NAME = re.compile(".*(split|subset|partition).*|set|usage")
_FRAME_NAME = re.compile("frame(id|no|number|index|idx)?")
_TIME_NAME = re.compile("(time|timestamp|seconds)(s|sec|seconds)?")
_LABEL_NAME = re.compile(
    "(label|class|target|category|categorie|diagnosis|dx|finding|findinglabel|tag|object|y)(e?s)?(name)?"
)
_CLASS_NUMBER_NAME = re.compile("(label|class|category)(id|idx|index)|cls")
_REMARK_NAME = re.compile("unnamed[0-9]*|index|id|row|no|(note|comment|remark)s?|width|height|date|")
_CAPTION_NAME = re.compile("(text|caption|prompt|description)s?|(image|img)(id|url)|url|key")
_BOX_NAME = re.compile("[xy](min|max|center|[12])|b?box(es)?")
_FLAGS = {
    **dict.fromkeys(["true", "yes", "y", "x", "present", "✓", "✔", "wahr", "ja", "vrai", "oui"], 1),
    **dict.fromkeys(
        ["verdadero", "sí", "verdadeiro", "sim", "vero", "sì", "waar", "sant", "prawda", "истина"], 1
    ),
    **dict.fromkeys(["falso", "não", "onwaar", "nee", "falskt", "fałsz", "ложь"], 0),
    **dict.fromkeys(["false", "no", "n", "absent", "falsch", "nein", "faux", "non"], 0),
}
_MISSING = {"", "na", "n/a", "nan", "?", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
_WHOLE_NUMBER = re.compile(r"([-+]?[0-9]{1,18})[.,]0*")
_SCIENTIFIC = re.compile(r"[-+]?[0-9][.,][0-9]+[eE]\+0?[0-9]")
_FRACTION = re.compile(r"[-+]?[0-9]*[.,][0-9]+(e[-+]?[0-9]+)?", re.I)


@dataclass(frozen=True)
class TableLabels:
    task: Task
    class_names: tuple[str, ...]
    values: Sequence[Label | None]
    notes: tuple[str, ...] = ()
    columns: Sequence[str] = ()


def is_label_name(column: str) -> bool:
    return bool(_LABEL_NAME.fullmatch(plain(column)))


def box_columns(table: Table) -> list[str]:
    """Those of a table with a row for each object, and not for each image."""
    found = [column for column in table.columns if _BOX_NAME.fullmatch(plain(column))]
    return found if len(found) >= 4 or any("box" in plain(column) for column in found) else []


def group_columns(table: Table) -> list[str]:
    """The columns named like groups, the widest kind first: a patient may have several videos."""
    named = [column for name in _GROUP_NAMES for column in table.columns if name.fullmatch(plain(column))]
    # A clip is also a surgical tool.
    return [column for column in named if plain(column) != "clip" or _flag_share(table.columns[column]) < 1]


def names_study_arms(table: Table, column: str) -> bool:
    """A column called `group` or `case` often says who was treated and who was a control."""
    return plain(column) in ("group", "case") and len(set(table.columns[column]) - {""}) == 2


def split_columns(table: Table) -> list[str]:
    return [
        column
        for column, cells in table.columns.items()
        if column not in table.declared
        if _SPLIT_NAME.fullmatch(plain(column)) or all(map(_is_split_cell, set(cells) - {""} or {""}))
    ]


def _is_split_cell(cell: str) -> bool:
    """Unlike the path train/a.png, or the id train_0001."""
    return bool(split_named(cell)) and not re.search(r"[0-9./\\]", cell)


def is_frame_name(cell: str) -> bool:
    return bool(_FRAME_NAME.fullmatch(plain(cell)))


def frame_column(table: Table) -> str | None:
    return next(filter(is_frame_name, table.columns), None)


def time_column(table: Table) -> str | None:
    return next((column for column in table.columns if _TIME_NAME.fullmatch(plain(column))), None)


def read_splits(table: Table, settings: DataSettings) -> Sequence[Split | None]:
    if settings.split_column and settings.split_column != "none":
        columns = [table.require(settings.split_column, "split_column")]
    else:
        columns = [] if settings.split_column else split_columns(table)
        columns = [column for column in columns if plain(column) == "split"] or columns
    if not columns:
        return [None] * len(table.lines)
    if len(columns) > 1:
        raise InputError(f"{table.path} has the splits {some(columns)}. Choose with --set split_column=NAME.")
    cells = table.columns[columns[0]]
    splits = {cell: split_named(cell) for cell in set(cells)}
    for line, cell in zip(table.lines, cells, strict=True):
        if splits[cell] is None and not is_missing(cell):
            raise InputError(
                f"{table.path}, line {line}: {cell!r} in column {columns[0]!r} is not train, val or test. "
                "Correct it, or ignore the column with --set split_column=none."
            )
    return [splits[cell] for cell in cells]


def read_groups(table: Table, column: str) -> list[str]:
    spelling = one_spelling(table.columns[column])
    return [spelling[cell] for cell in table.columns[column]]


def read_times(table: Table) -> Sequence[float | None]:
    """Seconds, from a column of times or of frame numbers."""
    if column := time_column(table):
        return [seconds(cell) for cell in table.columns[column]]
    if column := frame_column(table):
        numbers = [frame_number(cell) for cell in table.columns[column]]
        return [None if number is None else number / FRAMES_PER_SECOND for number in numbers]
    return [None] * len(table.lines)


def seconds(cell: str) -> float | None:
    if not re.fullmatch(r"([0-9]+:){0,2}[0-9]+([.,][0-9]+)?", cell):
        return None
    return sum(
        float(part) * 60.0**power for power, part in enumerate(cell.replace(",", ".").split(":")[::-1])
    )


def frame_number(cell: str) -> int | None:
    """Also as a spreadsheet shows it: 2075.0, 2,075 or 2 075."""
    if cell.isascii() and cell.isdigit() and len(cell) <= 18:
        return int(cell)
    digits = re.sub(r"[,.'\s](?=[0-9]{3}(?![0-9]))", "", cell)
    return int(whole(digits)) if re.fullmatch("[0-9]{1,18}", whole(digits)) else None


def whole(cell: str) -> str:
    """`1.0`, `1,0` and NumPy's `1.000e+00` as `1`."""
    if _SCIENTIFIC.fullmatch(cell):
        cell = str(float(cell.replace(",", ".")))
    match = _WHOLE_NUMBER.fullmatch(cell)
    return match[1] if match else cell


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def read_labels(
    table: Table, taken: set[str | None], settings: DataSettings, known: Collection[str] = ()
) -> TableLabels:
    """`taken` are the columns known to have another role, and `known` the classes that folders give."""
    if settings.target:
        return _labels_from(table, [table.require(name, "target") for name in settings.target], settings)
    taken = taken | {frame_column(table), time_column(table), *group_columns(table), *split_columns(table)}
    free = [
        column
        for column, cells in table.columns.items()
        if column not in taken and not _REMARK_NAME.fullmatch(plain(column)) and any(cells)
        if not (_CAPTION_NAME.fullmatch(plain(column)) and 2 * len(set(cells)) > len(cells))
    ]
    boxes = box_columns(table)
    free = [column for column in free if column not in boxes and not _names_pictures(table.columns[column])]
    # Alone, `lesion` is the label. Beside a column of fewer values it says which lesion.
    values = {column: len(set(table.columns[column])) for column in free}
    free = [
        column
        for column in free
        if not (column_noun(column) and values[column] > 2 * min(values.values()) > 2)
    ]
    flags = [column for column in free if _flag_share(table.columns[column]) > 0.8]
    named = (
        list(filter(is_label_name, free))
        or [column for column in free if column in table.declared]
        or [column for column in free if _CLASS_NUMBER_NAME.fullmatch(plain(column))]
        or [column for column in free if column not in flags and set(table.columns[column]) <= {"", *known}]
    )
    if len(free) <= 1 or flags == free:
        chosen = free if len(named) != 1 else named
    elif len(named) == 1:
        chosen = named
    elif len(flags) > 1 and not named:
        chosen = flags
    else:
        raise InputError(
            f"{table.path} has several columns that could be the labels: {some(free, 30)}. "
            f"Choose with --set target=NAME (or NAME,NAME for columns of 0 and 1)."
        )
    if not chosen:
        return TableLabels("none", (), [None] * len(table.lines), ("The label table has no label column.",))
    labels = _labels_from(table, chosen, settings)
    if unused := [column for column in free if column not in chosen]:
        note = f"The labels are {some(chosen)}, and not {some(unused)}. Change that with --set target=NAME."
        return replace(labels, notes=(*labels.notes, note))
    return labels


def _names_pictures(cells: list[str]) -> bool:
    """As the column of each image's mask does."""
    suffixes = tuple(formats_by_suffix())
    return all(cell.lower().endswith(suffixes) or is_missing(cell) for cell in cells) and not all(
        map(is_missing, cells)
    )


def _flag(cell: str) -> int | None:
    return {"1": 1, "0": 0, "-1": -1, "+1": 1}.get(
        whole(cell).replace("\N{MINUS SIGN}", "-"), _FLAGS.get(cell.casefold())
    )


def _flag_share(cells: list[str]) -> float:
    """Not all or nothing: a column with one mistyped cell should be reported, not dropped."""
    is_flag = {cell: _flag(cell) is not None for cell in set(cells) if not is_missing(cell)}
    filled = [is_flag[cell] for cell in cells if cell in is_flag]
    return sum(filled) / max(1, len(filled))


def _labels_from(table: Table, columns: list[str], settings: DataSettings) -> TableLabels:
    if len(columns) == 1:
        return replace(_one_column(table, columns[0], settings), columns=columns)
    # In a table of ticks, a blank is the only way to say no.
    ticks = not any(_flag(cell) == 0 for column in columns for cell in table.counts(column))
    flags = [
        np.array(_flag_column(table, column, settings, 0 if ticks else UNKNOWN), np.int8)
        for column in columns
    ]
    rows = [as_tags(row, columns) for row in np.stack(flags, axis=1)]
    return TableLabels("multilabel", tuple(columns), rows, columns=columns)


def _flag_column(table: Table, column: str, settings: DataSettings, blank: int = UNKNOWN) -> list[int]:
    cells = table.columns[column]
    flags = {cell: _flag(cell) for cell in set(cells) if not is_missing(cell)}
    for line, cell in zip(table.lines, cells, strict=True):
        if flags.get(cell, 0) is None:
            raise InputError(
                f"{table.path}, line {line}: {cell!r} in column {column!r} is not 0, 1, yes, no, true or "
                "false. Correct it, or name the label columns with --set target=NAME,NAME."
            )
    uncertain = {"ignore": UNKNOWN, "positive": 1, "negative": 0}[settings.uncertain]
    meaning = {cell: uncertain if flag == -1 else flag or 0 for cell, flag in flags.items()}
    meaning[""] = blank
    return [meaning.get(cell, UNKNOWN) for cell in cells]


def _one_column(table: Table, column: str, settings: DataSettings) -> TableLabels:
    if column in table.declared:
        return _listed(table.declared[column])
    cells, counts = table.columns[column], table.counts(column)
    distinct = [cell for cell in counts if not is_missing(cell)]
    flags = {cell: _flag(cell) for cell in distinct}
    if set(flags.values()) in ({0, 1}, {0, 1, -1}):
        values = _flag_column(table, column, settings)
        return TableLabels("multiclass", (), [None if value == UNKNOWN else str(value) for value in values])
    if fraction := next((cell for cell in dict.fromkeys(cells) if _FRACTION.fullmatch(whole(cell))), None):
        raise InputError(
            f"{table.path}, line {table.lines[cells.index(fraction)]}: {fraction!r} in column {column!r} is "
            "a measurement, not a class. Name a column of classes with --set target=NAME."
        )
    tags = split_tags(distinct, settings.tag_separator, f"{table.path}, column {column!r}")
    lists = {cell: list(map(whole, names)) for cell, names in tags.items()}
    if are_flags(list(lists.values())):
        lists = {cell: [str(n) for n, flag in enumerate(row) if flag == "1"] for cell, row in lists.items()}
    spelling = one_spelling(_uses(lists, counts))
    names = {cell: [spelling[name] for name in listed] for cell, listed in lists.items()}
    is_one_each = all(len(listed) == 1 for listed in names.values())
    labels = {cell: listed[0] if is_one_each else Tags.of(listed) for cell, listed in names.items()}
    notes = list(_doubts(table, column, spelling))
    if not (is_one_each or settings.tag_separator or re.search(r"[|;#,\[({]", "".join(distinct))):
        notes.append(
            f"Spaces in column {column!r} are taken to part tags. If not, use --set tag_separator=none."
        )
    return replace(_listed([labels.get(cell) for cell in cells]), notes=tuple(notes))


def _uses(lists: dict[str, list[str]], counts: Counter[str]) -> Counter[str]:
    uses: Counter[str] = Counter()
    for cell, names in lists.items():
        uses.update(dict.fromkeys(names, counts[cell]))
    return uses


def _listed(labels: Sequence[Label | None]) -> TableLabels:
    tags = [label for label in labels if isinstance(label, Tags)]
    classes = tuple(sorted({name for label in tags for name in label.present}))
    return TableLabels("multilabel" if tags else "multiclass", classes, labels)


def _doubts(table: Table, column: str, spelling: dict[str, str]) -> Iterator[str]:
    cells = table.columns[column]
    if respelt := [
        name for name, chosen in spelling.items() if name.lower() == chosen.lower() and name != chosen
    ]:
        yield f"Classes that differ only in letter case are taken as one: {some(respelt)}."
    if blanks := [cell for cell in dict.fromkeys(cells) if cell and is_missing(cell)]:
        yield f"In column {column!r}, {some(blanks)} is taken as no label."
    words = [name for name in set(spelling.values()) if not name.lstrip("+-").isdecimal()]
    if len(words) == 1 and cells.count(words[0]) == 1 and len(spelling) > 2:
        yield (
            f"In line {table.lines[cells.index(words[0])]} of the label table, {words[0]!r} is taken as a class, "
            "though all others are numbers."
        )
