"""File names that declare an image to be a copy of another."""

import re
from collections import defaultdict
from collections.abc import Sequence

_SUFFIX = r"(?:jpe?g|png|bmp|tiff?|webp|gif|dcm)"
_CHANGE = (
    r"(?:aug(?:ment(?:ed|ation)?)?|(?:[hv]|horizontal|vertical)?[_-]?flip(?:p?ed)?(?:[_-]?(?:[hvxy]|lr|ud|tb|"
    r"horizontal|vertical))?|mirror(?:ed)?|rot(?:ated?|ation)?|resized|blurred|noisy|zoomed|shifted|sheared|"
    r"brightened|copy|copie|copia|kopie|duplicate|dup)"
)
_UNIQUE_SOURCE = [
    re.compile(rf"(.+?)(?:[_.-]{_SUFFIX})?\.rf\.[0-9a-z]{{16,}}"),  # Roboflow
    re.compile(rf".+?_original_(.+)\.{_SUFFIX}_[0-9a-f]{{8}}-[0-9a-f-]{{27}}"),  # Augmentor
]
_MARKS = [
    re.compile(rf"(.+?)(?:\.{_SUFFIX})?[ _.(-]+{_CHANGE}(?:[ _(-]*[0-9]{{1,3}}(?:deg)?)?\)?"),
    re.compile(r"copy (?:\([0-9]+\) )?of (.+)"),
]
_ORIGINAL = re.compile(r"(.+?)[ _-]+orig(?:inal)?")


def named_families(names: Sequence[str]) -> list[list[int]]:
    """The rows of each source that has several, with the source itself first if it is there."""
    families: dict[tuple[str, str, str], list[tuple[bool, str, int]]] = defaultdict(list)
    for row, name in enumerate(names):
        folder, _, file = name.casefold().rpartition("/")
        file, frame = re.fullmatch(r"(.*?)(#[0-9]+|)", file, re.DOTALL).groups()  # type: ignore[union-attr]
        stem = re.sub(r"\.[a-z][a-z0-9]{1,4}$", "", file)
        source = _source(stem)
        families[folder, source, frame].append((source != stem, name, row))
    return [
        [row for *_, row in sorted(family)]
        for family in families.values()
        if len(family) > 1 and any(marked for marked, *_ in family)
    ]


def _source(stem: str) -> str:
    while found := next(
        filter(None, (mark.fullmatch(stem) for mark in (*_UNIQUE_SOURCE, *_MARKS, _ORIGINAL))), None
    ):
        stem = found[1]
    return stem
