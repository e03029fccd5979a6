"""Choose the grouping that the data shows: by an id-like name, or by its structure.

`evidence.py` says which candidates count. One that names people comes first, then one that names another source,
and then the one that joins the most images that are alike. A wider grouping replaces it if that names people, or
if the images that it joins also resemble one another.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from augsearch.data.catalog import Catalog, Grouping, Item
from augsearch.data.groups.candidates import PEOPLE, Candidate, Naming, candidates
from augsearch.data.groups.evidence import Appearance, Evidence, Partition, numbered
from augsearch.data.groups.paths import extend_groups, plural
from augsearch.wording import counted

_MOST_TRIALS = 10
"""A column of more studies than this holds examinations."""


def infer_groups(catalog: Catalog, appearance: Callable[[], Appearance], *, with_folders: bool) -> None:
    """Give the images groups, or wider ones than they have: a patient may have several videos."""
    items, appearance = catalog.items, cache(appearance)
    evidence = Evidence(items, appearance)
    _check_declared(catalog, evidence)
    found = _checked(catalog, evidence, candidates(catalog, with_folders=with_folders))
    if catalog.grouping and catalog.grouping.noun in map(plural, PEOPLE):
        _group_the_rest(catalog, found, appearance)
        return
    options = _distinct(found)
    chosen, groups = None, numbered([item.group for item in items])
    if groups.max() == len(items) - 1:
        if (chosen := evidence.plainest(options)) is None:
            return
        groups = chosen.groups
    taken = chosen.candidate if chosen else None
    for option in sorted(options, key=lambda each: -each.groups.max()):
        if taken and taken.naming == Naming.PERSON:
            break
        wider = _filled(option, taken.values if taken else [item.group for item in items])
        if wider.holds(groups) and evidence.widens(option, groups):
            taken, groups = wider.candidate, wider.groups
    if taken:
        _take(catalog, taken)
    _group_the_rest(catalog, [option.candidate for option in options], appearance)
    cells = zip(items, taken.values, strict=True) if taken else ()
    if unlisted := sum(item.group is None and value is None for item, value in cells):
        catalog.warnings.append(
            f"The group of {counted(unlisted, 'image')} without a row is unknown. They are pretrained on. If they "
            "may share a group with test images, name the column with --group-by, which leaves them out."
        )
    for item in items:
        item.group = item.group or item.lone_group


def _check_declared(catalog: Catalog, evidence: Evidence) -> None:
    """Against a given split. A study may be a whole trial, and the folders of each split may count from 1."""
    grouping, values = catalog.grouping, [item.group for item in catalog.items]
    if grouping is None:
        return
    may_be_trials = grouping.noun == "studies" and len(set(values)) <= _MOST_TRIALS
    if grouping.origin == "the folders" and evidence.starts_again(numbered(values)):
        values = _by_split(catalog, grouping.origin, values)
    elif may_be_trials and _is_decoy(catalog, evidence, grouping.origin, values):
        catalog.grouping, values = None, [None] * len(values)
    for item, value in zip(catalog.items, values, strict=True):
        item.group = value


def _checked(catalog: Catalog, evidence: Evidence, found: Iterable[Candidate]) -> Iterator[Candidate]:
    """Against a given split, which a mere name must not shrink. Columns that name a source need no pixels."""
    for candidate in found:
        _, origin, values, naming, _ = candidate
        if candidate.kind == "noun" and naming and evidence.starts_again(numbered(values)):
            yield candidate._replace(values=_by_split(catalog, origin, values))
        elif not (naming == Naming.ID and _is_decoy(catalog, evidence, origin, values)):
            yield candidate


def _is_decoy(catalog: Catalog, evidence: Evidence, origin: str, values: Sequence[str | None]) -> bool:
    if is_decoy := evidence.ignores_the_split(numbered(values)):
        catalog.warnings.append(
            f"No groups are taken from {origin}: its values lie on both sides of the given split, in images that "
            "do not look alike. If it does name groups, give it to --group-by."
        )
    return is_decoy


def _by_split(catalog: Catalog, origin: str, values: Sequence[str | None]) -> list[str | None]:
    catalog.warnings.append(
        f"Each given split is taken to number its groups afresh, in {origin}, since equal numbers do not look alike "
        "across it. If they are the same groups, name them with --group-by."
    )
    pairs = zip(catalog.items, values, strict=True)
    return [value and f"{item.split or 'train'}/{value}" for item, value in pairs]


def _distinct(found: Iterable[Candidate]) -> list[Partition]:
    """Of candidates that divide the images alike, the most plainly named."""
    distinct: dict[bytes, Partition] = {}
    for candidate in found:
        groups = numbered(candidate.values)
        known = distinct.get(groups.tobytes())
        if 0 < groups.max() < len(groups) - 1 and (
            known is None or candidate.naming > known.candidate.naming
        ):
            distinct[groups.tobytes()] = Partition(candidate, groups)
    return list(distinct.values())


def _filled(option: Partition, finer: Sequence[str | None]) -> Partition:
    """The videos whose patient is not named stay as they are."""
    candidate = option.candidate
    if candidate.naming != Naming.PERSON or all(candidate.values):
        return option
    values = [value or own or value for value, own in zip(candidate.values, finer, strict=True)]
    return Partition(candidate._replace(values=values), numbered(values))


def _take(catalog: Catalog, candidate: Candidate) -> None:
    is_guess = catalog.grouping is None and not candidate.naming
    for item, value in zip(catalog.items, candidate.values, strict=True):
        item.group, item.has_guessed_group = value or None, is_guess
    if None in candidate.values:
        extend_groups(catalog)
    catalog.grouping = Grouping(candidate.origin, plural(candidate.noun))


def _group_the_rest(
    catalog: Catalog, options: Iterable[Candidate], appearance: Callable[[], Appearance]
) -> None:
    """A grouping may cover only some images, as when the files of each hospital are named in its own way."""
    items = catalog.items
    rows = [row for row, item in enumerate(items) if item.group in (None, item.lone_group)]
    if not rows or catalog.grouping is None:
        return
    found = list(options)
    narrowed = [each._replace(values=[each.values[row] for row in rows]) for each in found]
    chosen = Evidence([items[row] for row in rows], cache(lambda: appearance()[rows])).plainest(
        _distinct(narrowed)
    )
    if chosen is None:
        return
    candidate = found[narrowed.index(chosen.candidate)]
    homes = _homes(items, candidate.values)
    names = {item.group for item in items}
    for row in rows:
        item, value = items[row], candidate.values[row]
        if value in homes:
            item.group, item.has_guessed_group = homes[value].group, homes[value].has_guessed_group
        elif value:
            item.group, item.has_guessed_group = value + "'" * (value in names), not candidate.naming
    if candidate.origin not in catalog.grouping.origin:
        catalog.grouping = catalog.grouping._replace(
            origin=f"{catalog.grouping.origin}, or else {candidate.origin}"
        )
    _group_the_rest(catalog, [each for each in found if each is not candidate], appearance)


def _homes(items: Sequence[Item], values: Sequence[str | None]) -> dict[str | None, Item]:
    """For each value that lies in a single one of the known groups, an image of that group."""
    known: dict[str | None, dict[str | None, Item]] = defaultdict(dict)
    for item, value in zip(items, values, strict=True):
        if value and item.group not in (None, item.lone_group):
            known[value][item.group] = item
    return {value: groups.popitem()[1] for value, groups in known.items() if len(groups) == 1}
