"""The ways in which a data set's paths and table columns might name the patient or video behind each image."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Literal, NamedTuple

from augsearch.data.catalog import Catalog, Item

PEOPLE = ("patient", "subject", "participant", "person", "donor", "mrn")
_SOURCES = ("case", "video", "recording", "clip", "study", "lesion", "slide", "specimen", "series", "volume")
NOUNS = (*PEOPLE, *_SOURCES)
_ID_WORDS = {"id", "uid", "uuid", "guid", "accession", "barcode", "identifier"}
_NOUN_COLUMN = re.compile(f"(?:anon|anonymous|pseudo)?({'|'.join(NOUNS)})(?:id|name|no|nr|num|number|code)?")
_BIDS_SUBJECT = "(?-i:sub(?=-[A-Z]*[0-9]))"
NUMBERED_NOUN = re.compile(
    rf"(?<![a-z])({'|'.join(NOUNS)}|{_BIDS_SUBJECT})[-_ ]?(?:id[-_ ]?)?([a-z]{{0,3}}[0-9]+)", re.IGNORECASE
)
_CLASS = re.compile("(sub|super)?(class|label|category|type)")
# One patient has one age, so such a column passes for the patient wherever few share it.
_NO_SOURCE = re.compile(f"age|years?|weight|bmi|fold|frame|slice|{_CLASS.pattern}")
_SEPARATOR = re.compile(r"[-_ .]+")
_UP_TO_A_NUMBER = re.compile(r"[^0-9]*[0-9]+(?=[^0-9]+[0-9])")
_MOST_FIELDS = 6


class Naming(IntEnum):
    """How plainly a candidate's name says that it holds ids."""

    NONE = 0
    ID = 1
    """Such as `tray_id`."""
    SOURCE = 2
    """Such as `lesion` or `slide_id`."""
    PERSON = 3


class Candidate(NamedTuple):
    kind: Literal["column", "noun", "folder", "name"]
    origin: str
    """In words that name no group."""
    values: Sequence[str | None]
    """By image. An empty text is a group of its own, and None an unknown one."""
    naming: Naming = Naming.NONE
    noun: str | None = None


def column_noun(column: str) -> str | None:
    match = _NOUN_COLUMN.fullmatch("".join(_words(column)))
    return match and match[1]


def candidates(catalog: Catalog, *, with_folders: bool) -> Iterator[Candidate]:
    yield from _columns(catalog)
    yield from _numbered_nouns(catalog.items)
    if with_folders:
        yield from _folder_levels(catalog.items)
    yield from _name_parts(catalog.items)


def names_a_class(text: str) -> bool:
    return any(map(_CLASS.fullmatch, _words(text)))


def _words(column: str) -> list[str]:
    """`LesionID` is two words, and `thyroid` one."""
    return [word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", column)]


def _naming(noun: str) -> Naming:
    return Naming.PERSON if noun in PEOPLE else Naming.SOURCE


def _columns(catalog: Catalog) -> Iterator[Candidate]:
    for column, cells in catalog.spare_columns.items():
        words, noun = _words(column), column_noun(column)
        if not any(map(_NO_SOURCE.fullmatch, words)):
            naming = _naming(noun) if noun else Naming(bool(_ID_WORDS.intersection(words)))
            values = [cells.get((item.path, item.frame)) for item in catalog.items]
            yield Candidate("column", f"the column {column!r}", values, naming, noun)


def _numbered_nouns(items: Sequence[Item]) -> Iterator[Candidate]:
    found: dict[str, list[str]] = {}
    for row, item in enumerate(items):
        for match in NUMBERED_NOUN.finditer(item.name):
            # A file called case_12.png is the twelfth of its folder, and other folders count from 1 again.
            if match[0] != _stem(item):
                noun = "subject" if match[1] == "sub" else match[1].lower()
                if noun not in found:
                    found[noun] = [""] * len(items)
                found[noun][row] = found[noun][row] or f"{noun}{match[2].lower()}"
    for noun, values in found.items():
        is_counter = noun not in PEOPLE and _counts_files(items, values, noun)
        naming = Naming.NONE if is_counter else _naming(noun)
        yield Candidate("noun", f"the number after {noun!r} in the paths", values, naming, noun)


def _counts_files(items: Sequence[Item], values: Sequence[str], noun: str) -> bool:
    """Whether no two files of a folder share a number, as with benign_case_12.png."""
    places = {
        item.path: (item.path.rpartition("/")[0], value)
        for item, value in zip(items, values, strict=True)
        if value
    }
    in_file_names = all(noun in path.rpartition("/")[2].lower() for path in places)
    return in_file_names and len(set(places.values())) == len(places)


def _folder_levels(items: Sequence[Item]) -> Iterator[Candidate]:
    folders = [item.name.rpartition("/")[0] for item in items]
    parts = {folder: folder.split("/") for folder in set(folders)}
    for depth in range(max(map(len, parts.values()))):
        # By its name alone, one patient's folder can lie in two classes. By its path, two can share a number.
        for first in dict.fromkeys((depth, 0)):
            names = {
                folder: "/".join(each[first : depth + 1]) if depth < len(each) else ""
                for folder, each in parts.items()
            }
            yield Candidate(
                "folder", f"the folders at level {depth + 1}", [names[folder] for folder in folders]
            )


def _name_parts(items: Sequence[Item]) -> Iterator[Candidate]:
    stems = [_stem(item) for item in items]
    fields = [_SEPARATOR.split(stem) for stem in stems]
    count = min(max(map(len, fields)), _MOST_FIELDS)
    starts = [
        ["_".join(each[:end]) if len(each) > abs(end) else "" for each in fields]
        for length in range(1, count)
        for end in (length, -length)
    ]
    starts.append([match[0] if (match := _UP_TO_A_NUMBER.match(stem)) else "" for stem in stems])
    for values in filter(any, starts):
        yield Candidate("name", "the start of the file names", values)
        in_folders = [
            value and item.name[: item.name.rfind("/") + 1] + value
            for item, value in zip(items, values, strict=True)
        ]
        yield Candidate("name", "the start of the file names", in_folders)
    for place in (*range(1, count), *range(-1, -count, -1)):
        values = [each[place] if len(each) > abs(place) else "" for each in fields]
        yield Candidate("name", "a part of the file names", values)


def _stem(item: Item) -> str:
    name = item.name.rpartition("/")[2]
    return name.rpartition(".")[0] or name
