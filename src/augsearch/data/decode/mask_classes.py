"""The class that each value in the masks stands for."""

import re
from collections import Counter
from collections.abc import Sequence

from augsearch.data.catalog import Catalog
from augsearch.data.dataset import IGNORED
from augsearch.data.decode.mask_values import COLOUR
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings

MOST_VALUES = 1_000
_STRAY_SHARE = 0.2
_MOST_STRAYS, _STRAY_PIXELS = 5, 0.01
"""More rare values than so many are classes, unless they cover as few of the pixels as smoothed edges do."""
_FEWEST_COUNTS = 5
"""Of objects. Fewer may be classes that lie inside one another, as a tumour does in its organ."""

Counts = dict[int, int]
"""A mask's pixels of each value."""


def mask_classes(
    masks: Sequence[Counts], settings: DataSettings, catalog: Catalog
) -> tuple[dict[int, str], set[int]]:
    """Each class's value and name, in order; and the values that are ignored on purpose."""
    ignored = {_parsed(value, "mask_ignore") for value in settings.mask_ignore or catalog.mask_ignore}
    negative = {value for mask in masks for value in mask if value < 0}
    masks = [{value: pixels for value, pixels in mask.items() if value >= 0} for mask in masks]
    if declared := settings.mask_values or catalog.mask_values:
        entries = [entry.partition("=") for entry in declared]
        classes = {_parsed(value, "mask_values"): name.strip() or value.strip() for value, _, name in entries}
        ignored = ignored or {IGNORED}
    else:
        values = sorted({value for mask in masks for value in mask} - ignored)
        is_undeclared = not ignored and not catalog.mask_names
        if is_undeclared and _are_instances(masks):
            catalog.warnings.append(
                "Each mask numbers its objects from 1, so all are taken as one class. If the numbers are classes, "
                "declare them with --set mask_values=0,1,2."
            )
            return {0: "background"} | dict.fromkeys(range(1, MOST_VALUES), "foreground"), negative
        if is_undeclared and _is_binary(masks):
            classes = {0: "background", 255: "foreground"}
        elif indices := _indices([value for value in values if value != IGNORED], masks):
            # Beside a single class, 255 is the other.
            indices += [IGNORED] * (len(indices) == 1 and IGNORED in values and not ignored)
            classes = {value: catalog.mask_names.get(value, str(value)) for value in indices}
            ignored |= {IGNORED} - classes.keys()
        else:
            classes = {value: catalog.mask_names.get(value) or spelt(value) for value in values}
    if not 0 < len(classes) <= IGNORED:
        raise InputError(
            f"The masks hold {len(classes):,} classes, and from 1 to {IGNORED} are possible. "
            "Check that they are masks, or declare the classes with --set mask_values=0,1,2."
        )
    return classes, ignored | negative


def _are_instances(masks: Sequence[Counts]) -> bool:
    """Masks of classes leave out the numbers of those that they do not show."""
    have_no_gaps = all(0 in mask and max(mask) == len(mask) - 1 for mask in masks)
    return have_no_gaps and len({len(mask) for mask in masks} - {1}) >= _FEWEST_COUNTS


def _is_binary(masks: Sequence[Counts]) -> bool:
    """0 and 255, give or take a stray value or smoothed edges."""
    marked = [mask for mask in masks if set(mask) - {0}]
    plain = sum(set(mask) <= {0, 255} for mask in marked)
    smoothed = sum(
        len(mask) > 16 and mask.get(0, 0) + mask.get(255, 0) > sum(mask.values()) / 2 for mask in marked
    )
    return 2 * (plain + smoothed) > len(marked)


def _indices(values: list[int], masks: Sequence[Counts]) -> list[int]:
    """The rising `values` as class numbers, without rare strays far above the rest. Empty if they are none."""
    holders = Counter(value for mask in masks for value in mask)
    for end in range(len(values), 0, -1):
        if _are_indices(values[:end]):
            if _are_rare_classes(values[end:], masks):
                return values
            return values[:end] if end > 1 or end == len(values) else []
        if holders[values[end - 1]] > max(1, _STRAY_SHARE * len(masks)):
            break
    return []


def _are_rare_classes(values: list[int], masks: Sequence[Counts]) -> bool:
    """A small part of a set with many classes shows most of them only once or twice."""
    pixels = sum(mask.get(value, 0) for mask in masks for value in values)
    total = sum(sum(mask.values()) for mask in masks)
    return len(values) > _MOST_STRAYS and values[-1] < IGNORED and pixels > _STRAY_PIXELS * total


def _are_indices(values: Sequence[int]) -> bool:
    """Unlike grey levels such as 0, 128 and 255, which are spread out to be seen."""
    return values[0] >= 0 and values[-1] < min(IGNORED, max(40, 2 * len(values)))


def _parsed(text: str, setting: str) -> int:
    text = text.strip()
    if re.fullmatch("#[0-9a-fA-F]{6}", text):
        red, green, blue = bytes.fromhex(text[1:])
        return red if red == green == blue else COLOUR | int(text[1:], 16)
    if not re.fullmatch("-?[0-9]{1,7}", text):
        raise InputError(f"{setting} holds {text!r}. Give whole numbers, or colours such as #ff8000.")
    return int(text)


def spelt(value: int) -> str:
    return f"#{value - COLOUR:06x}" if value >= COLOUR else str(value)
