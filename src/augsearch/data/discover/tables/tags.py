"""Several labels in one cell: `a|b`, `a b`, `a#b` or `['a', 'b']`."""

import re
from collections import Counter
from collections.abc import Sequence

from augsearch.errors import InputError

_LIST = re.compile(r"\[(.*)\]|\((\s*['\"].*|)\)|\{(\s*['\"].*|)\}", re.DOTALL)
_QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")
_WORDS = {"space": " ", "comma": ","}


def split_tags(cells: Sequence[str], separator: str | None, where: str) -> dict[str, list[str]]:
    """The names in each of the distinct `cells`. `separator` is the setting `tag_separator`."""
    if separator == "none":
        return {cell: [cell] for cell in cells}
    if separator:
        return _split(cells, re.escape(_WORDS.get(separator, separator)))
    if cells and all(map(_LIST.fullmatch, cells)):
        return {cell: _listed(cell[1:-1]) for cell in cells}
    for pattern in ("[|;]", "#", ",", r"\s+"):
        parts = _split(cells, pattern)
        if any(len(names) > 1 for names in parts.values()) and (
            pattern == "[|;]" or _are_tags(parts, pattern, where)
        ):
            return parts
    return _split(cells, "[|;]")


def are_flags(lists: Sequence[Sequence[object]]) -> bool:
    """Whether they are rows of 0 and 1, with a place for each class, and not lists of the classes 0 and 1."""
    lengths = {len(each) for each in lists}
    values = {value for each in lists for value in each}
    return len(lengths) == 1 and min(lengths) > 1 and values <= {0, 1, "0", "1"}


def _split(cells: Sequence[str], pattern: str) -> dict[str, list[str]]:
    return {cell: [name.strip() for name in re.split(pattern, cell) if name.strip()] for cell in cells}


def _listed(inside: str) -> list[str]:
    """As Python, JSON and NumPy write a list."""
    if quoted := _QUOTED.findall(inside):
        return [_unescaped(single + double) for single, double in quoted if single + double]
    return [
        name.strip()
        for name in inside.split("," if "," in inside or re.search("[^-0-9. ]", inside) else " ")
        if name.strip()
    ]


def _unescaped(text: str) -> str:
    return re.sub(r"\\u([0-9a-fA-F]{4})|\\(.)", lambda match: match[2] or chr(int(match[1], 16)), text)


def _are_tags(parts: dict[str, list[str]], pattern: str, where: str) -> bool:
    """Tags recur in other company. The words of `sea lion` and `tiger shark` seldom do."""
    sets = {frozenset(name.casefold() for name in names): cell for cell, names in parts.items()}
    joined = [names for names in sets if len(names) > 1]
    if not joined:
        return False
    words = {word for names in joined for word in names}
    alone = {word for names in sets if len(names) == 1 for word in names}
    uses = Counter(word for names in sets for word in names)
    is_space = pattern == r"\s+"
    if (
        (words <= alone and (len(joined) > 1 or not is_space))
        or (is_space and all(map(str.isdecimal, uses)))
        or (len(sets) > len(uses) and len({len(names) for names in sets}) > 2)
        or (pattern == "#" and 2 * sum(uses[word] > 1 for word in words) > len(words))
    ):
        return True
    made_of_classes = [names for names in joined if names <= alone]
    extended = [names for names in joined if any(names - {word} in sets for word in names)]
    lists = [names for names in parts.values() if len(names) > 1]
    have_no_order = all(uses[word] > 1 for word in words) and {each[0] for each in lists} & {
        each[-1] for each in lists
    }
    if 2 * len(made_of_classes) >= len(joined) or len(extended) > max(2, len(joined) / 2) or have_no_order:
        example, separator = (
            sets[(made_of_classes or extended or joined)[0]],
            {"#": "'#'", ",": "comma"}.get(pattern, "space"),
        )
        raise InputError(
            f"{where}: {example!r} may be the name of one class, or several tags. For tags, use "
            f"--set tag_separator={separator}. For one class in each cell, use --set tag_separator=none."
        )
    return False
