"""File names that declare an image to be a copy of another."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from augsearch.data.catalog import split_named

_SUFFIX = r"(?:jpe?g|png|bmp|tiff?|webp|gif|dcm)"
_AXIS = r"(?:[hvxy]|lr|ud|tb|horizontal|vertical)"
_CHANGE = (
    rf"(?:aug(?:ment(?:ed|ation)?)?|(?:{_AXIS}[_-]?)?flip(?:p?ed)?(?:[_-]?{_AXIS})?|mirror(?:ed)?|"
    r"rot(?:ated?|ation)?|resized?|blur(?:red)?|nois[ey]|zoom(?:ed)?|shift(?:ed)?|shear(?:ed)?|crop(?:ped)?|"
    r"cutout|bright(?:ness|ened)?|copy|copie|copia|kopie|duplicate|dup|orig(?:inal)?)"
)
_BY_TOOLS = re.compile(
    rf"(.+?)(?:[_.-]{_SUFFIX})?\.rf\.[0-9a-z]{{8,}}"  # Roboflow
    rf"|.+?_original_(.+)\.{_SUFFIX}_[0-9a-f]{{8}}-[0-9a-f-]{{27}}"  # Augmentor
)
_MARKED = re.compile(
    rf"(.+?)(?:\.{_SUFFIX})?[ _.(-]+{_CHANGE}(?:[ _(-]*[0-9]{{1,3}}(?:deg)?)?\)?"
    r"|copy (?:\([0-9]+\) )?of (.+)"
    rf"|{_CHANGE}[0-9]{{0,3}}[_-](.*[a-z].*)"
)
_NAME = re.compile(r"(.*?)(?:\.[a-z][a-z0-9]{1,4})?(#[0-9]+|)\Z", re.DOTALL)
_FEW, _MOST = 10, 200


def named_families(names: Sequence[str]) -> list[list[int]]:
    """The rows of each source that has several, with the source itself first if it is there.

    A family lies in one folder, or in that folder of each split: classes often reuse one another's names.
    """
    families: dict[tuple[str, str, str], list[tuple[bool, str, int]]] = defaultdict(list)
    paths = [name.casefold().rpartition("/") for name in names]
    unsplit = {
        folder: "/".join(part for part in folder.split("/") if not split_named(part))
        for folder in {folder for folder, _, _ in paths}
    }
    files = Counter(unsplit[folder] for folder, _, _ in paths)
    for row, (folder, _, file) in enumerate(paths):
        stem, frame = _NAME.findall(file)[0]
        source = _without(_MARKED, _without(_BY_TOOLS, stem))
        families[unsplit[folder], source, frame].append((source != stem, names[row], row))
    found = []
    for (folder, source, _), family in families.items():
        family.sort()
        # In `black_rot_12` and `cat_aug7` the rest of the name is a class, and not one picture.
        is_picture = (
            not family[0][0] or re.search("[0-9]", source) or _BY_TOOLS.match(family[0][1].casefold())
        )
        if family[-1][0] and is_picture and 1 < len(family) <= min(_MOST, max(_FEW, files[folder] // 2)):
            found.append([row for _, _, row in family])
    return found


def _without(mark: re.Pattern[str], stem: str) -> str:
    while found := mark.fullmatch(stem):
        stem = "".join(found.groups(""))
    return stem
