"""Take out what would carry answers into a split that is scored."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from augsearch.data.catalog import Catalog, Item
from augsearch.data.copies.clusters import units_of
from augsearch.errors import InputError
from augsearch.wording import counted

_LEAST_SHARE_LEFT = 0.1
_FEWEST_LEFT = 4

Link = Callable[[Item], Hashable | None]
"""Two images with the same link give each other away."""


def links(catalog: Catalog) -> dict[str, Link]:
    """By what is shared. A group that only resemblance suggests is too weak a reason to remove anything."""
    found: dict[str, Link] = {"a copy": _copy}
    if len({item.group for item in catalog.items}) > 1:
        return {"the same group": lambda item: None if item.has_guessed_group else item.group} | found
    return found


def _copy(item: Item) -> int | None:
    return item.copy_of


def linked(items: Sequence[Item], others: Sequence[Item], by: Sequence[Link]) -> list[Item]:
    known = [(link, {link(other) for other in others} - {None}) for link in by]
    return [item for item in items if any(link(item) in values for link, values in known)]


def clean_validation(catalog: Catalog) -> None:
    """Images of a given validation split that training gives away join the training images, so nothing is lost."""
    development, validation = catalog.outside("test"), catalog.inside("validation")
    if not validation:
        return
    units = units_of(development)
    is_train = np.array([item.split == "train" for item in development])
    given_away = [development[row] for row in np.flatnonzero(~is_train & np.isin(units, units[is_train]))]
    if given_away:
        is_spoilt = 2 * len(given_away) > len(validation)
        for item in validation if is_spoilt else given_away:
            item.split = "train"
        catalog.warnings.append(
            f"The given validation split has {counted(len(given_away), 'image')} with a copy or a group in train, "
            f"so {'another is made' if is_spoilt else 'those go to train'}."
        )


def remove_validation_copies(catalog: Catalog) -> None:
    """Those that lie in another group, or earlier in the only recording; unless they are most of what there is."""
    train = catalog.inside("train")
    copies = linked(train, catalog.inside("validation"), [_copy])
    if 2 * len(copies) < len(train):
        catalog.leave_out(copies, "the validation split holds a copy")


def remove_leaks(catalog: Catalog, *, is_given: bool, is_scored: bool) -> None:
    """The test split stays whole."""
    development, test = catalog.outside("test"), catalog.inside("test")
    labelled = [item for item in development if item.is_labelled]
    # A split that we made keeps groups whole, and a lone recording has to be divided.
    shared = links(catalog) if is_given else {"a copy": _copy}
    lost, before = (
        len(linked(labelled or development, test, list(shared.values()))),
        len(labelled or development),
    )
    if lost and before - lost < max(_FEWEST_LEFT, _LEAST_SHARE_LEFT * before):
        if is_given:
            raise _too_few_left(catalog, lost, before)
        if is_scored and labelled:
            raise InputError(
                f"{lost:,} of the {before:,} images to learn from are copies of test images, whichever way they are "
                "split, so no score would mean anything. Add other images, or accept that with --set leaks=keep."
            )
        return
    for what, link in shared.items():
        removed = linked(catalog.outside("test"), test, [link])
        catalog.leave_out(removed, f"the test split holds {what}")
        catalog.leaks_removed += len(removed)


def _too_few_left(catalog: Catalog, lost: int, before: int) -> InputError:
    grouping = catalog.grouping
    origin = f" Groups come from {grouping.origin}: if that is wrong, give --group-by." if grouping else ""
    return InputError(
        f"The given split leaks: {lost:,} of the {before:,} images to learn from share a group with a test image or "
        "are copies of one, and too few are left without them. Let augsearch make a clean split with "
        f"--set leaks=resplit, or keep this one and its flattering scores with --set leaks=keep.{origin}"
    )


def remove_trained_on(catalog: Catalog, *, is_scored: bool) -> None:
    """From a given test split."""
    test = catalog.inside("test")
    seen = [item for item in catalog.items if item.was_trained_on]
    known = {id(item) for item in (*seen, *linked(test, seen, list(links(catalog).values())))}
    removed = [item for item in test if id(item) in known]
    if is_scored:
        check_enough_unseen(len(test) - len(removed), len(test))
        catalog.leave_out(
            removed, "the encoder was trained on the same image or group, so it is not tested on"
        )
    else:
        for item in removed:
            item.split = "train"


def are_enough(unseen: int, wanted: float) -> bool:
    return unseen >= _LEAST_SHARE_LEFT * wanted


def check_enough_unseen(unseen: int, wanted: float) -> None:
    if not are_enough(unseen, wanted):
        raise InputError(
            f"The encoder was trained on these images, or on others of their groups: {unseen:,} are left to test on, "
            f"of about {wanted:,.0f}. Pretrain it with the --labels and --group-by that you give here, or give new "
            "images with --test. If other groups merely bear the same names, or to accept a flattering score, "
            "add --set leaks=keep."
        )
