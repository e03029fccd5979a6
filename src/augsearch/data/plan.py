"""From a source to a catalog in which every image has its label, group and split."""

from dataclasses import replace
from typing import NamedTuple

from augsearch.data import cache
from augsearch.data.cache.thumbnails import Thumbnails
from augsearch.data.catalog import Catalog, Item, some, without_suffix
from augsearch.data.discover import saved_rows
from augsearch.data.discover.annotations.objects import NoImagesNamedError
from augsearch.data.discover.arrange import discover
from augsearch.data.discover.masks.strays import refuse_stray_masks
from augsearch.data.discover.split_folders import read_split_prefixes
from augsearch.data.discover.tables.dividing import divide_by_own_tables
from augsearch.data.discover.tables.finding import read_given_table
from augsearch.data.discover.unread import list_unknown_files, warn_of_unread_labels, warn_of_unread_splits
from augsearch.data.first_look import FirstLook
from augsearch.data.groups.inference import infer_groups
from augsearch.data.groups.paths import assign_groups, assign_times
from augsearch.data.groups.pseudonyms import hide_group_names
from augsearch.data.source import Source
from augsearch.data.splits.completing import complete_splits, hold_out_groups, sampled
from augsearch.data.splits.format1 import sample_as_format_1
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings


class Plan(NamedTuple):
    catalog: Catalog
    thumbnails: Thumbnails
    """One for each of the catalog's items."""


def plan(source: Source, settings: DataSettings) -> Plan:
    catalog, source = discover(source, settings)
    tested = (
        [] if source.test is None else _add_test_data(catalog, replace(source, data=source.test), settings)
    )
    if source.labels and "labels" not in catalog.used_options:
        read_given_table(catalog, source.labels, source.group_by, settings)
    may_guess = not (source.as_format_1 or saved_rows.are_given(source))
    if may_guess:
        divide_by_own_tables(catalog, source.group_by, settings)
    list_unknown_files(catalog)
    if may_guess and settings.folders == "auto":
        refuse_stray_masks(catalog)
    if may_guess and not (
        tested or settings.split_column or settings.test_groups or settings.leaks == "resplit"
    ):
        read_split_prefixes(catalog)
        warn_of_unread_splits(catalog)
    if settings.leaks == "resplit":
        for item in catalog.items:
            item.split = None
    if tested:
        _keep_apart(catalog, tested)
    assign_groups(catalog, source.group_by, settings)
    _settle_task(catalog, source, settings)

    first_look = FirstLook(catalog, settings, is_sampled=not source.as_format_1)
    if not source.as_format_1:
        first_look.mark_copies()
        if source.group_by is None and settings.folders != "groups":
            infer_groups(
                catalog, lambda: first_look.appearance(catalog.items), with_folders=settings.folders != "none"
            )
    if catalog.private:
        hide_group_names(catalog)
    assign_times(catalog)
    if source.trained_on is not None:
        first_look.mark_trained_on(catalog, source.trained_on)

    if settings.test_groups:
        if tested:
            raise InputError("--test and test_groups both give the test split. Drop one of them.")
        hold_out_groups(catalog, settings.test_groups)
    keep_test = bool(tested or settings.test_groups or source.keeps_unlabelled_test)
    complete_splits(catalog, source, settings, keep_test)
    if settings.sample:
        before, sample = len(catalog.items), sample_as_format_1 if source.as_format_1 else sampled
        catalog.items = sample(first_look.among(catalog.items), settings.sample, settings.split_seed)
        if len(catalog.items) < before:
            catalog.warnings.append(
                f"Working on a sample of {len(catalog.items):,} of the {before:,} images."
            )
    if all(item.split == "test" for item in catalog.items):
        raise InputError(f"Every image of {source.data} is in the test split. Give other data to train on.")
    return Plan(catalog, first_look.thumbnails_of(catalog.items))


def _add_test_data(catalog: Catalog, source: Source, settings: DataSettings) -> list[Item]:
    """Of test data with splits of its own, the test split."""
    try:
        test = discover(replace(source, masks=None), settings)[0]
    except NoImagesNamedError:
        # The annotations that --labels names are those of the other data, and the test data may have its own.
        test = discover(replace(source, masks=None, labels=None), settings)[0]
    if source.masks and test.task != "segmentation":
        test = discover(source, settings)[0]
    if catalog.task == "multiclass" and test.task == "none":
        _label_by_known_folders(test, catalog)
    if "none" not in (catalog.task, test.task) and catalog.task != test.task:
        raise InputError(
            f"The data's labels are {catalog.task}, but those of --test are {test.task}. Give both alike."
        )
    if (
        catalog.classes_are_columns
        and test.classes_are_columns
        and set(catalog.class_names) != set(test.class_names)
    ):
        raise InputError(
            f"--test has the classes {some(test.class_names)}, the data {some(catalog.class_names)}."
        )
    if catalog.task == test.task != "multiclass":
        catalog.class_names = tuple(dict.fromkeys(catalog.class_names + test.class_names))
    items = [item for item in test.items if item.split == "test"] or test.items
    for item in [] if source.as_format_1 else items:
        item.origin = f"{test.name}/"
        if item.group == without_suffix(item.name):
            item.group = item.origin + item.group
    tested = {(item.path, item.frame) for item in items}
    catalog.items = [item for item in catalog.items if (item.path, item.frame) not in tested] + items
    catalog.signature = cache.digest(catalog.signature, test.signature)
    catalog.files = (
        test.files | catalog.files | {path: file for path, file in test.files.items() if file.role == "label"}
    )
    catalog.private |= test.private
    catalog.unreadable += test.unreadable
    catalog.left_out += test.left_out
    catalog.warnings += test.warnings
    return items


def _label_by_known_folders(test: Catalog, catalog: Catalog) -> None:
    """Test data with a single class folder does not look like class folders by itself."""
    classes = {item.label for item in catalog.items}
    for item in test.items:
        item.label = next((part for part in item.name.split("/")[:-1] if part in classes), None)


def _keep_apart(catalog: Catalog, tested: list[Item]) -> None:
    chosen = {id(item) for item in tested}
    replaced = [item for item in catalog.items if item.split == "test" and id(item) not in chosen]
    if len(replaced) + len(tested) == len(catalog.items):
        for item in replaced:
            item.split = None
    else:
        catalog.leave_out(replaced, "--test takes the place of the data's own test split")
    for item in tested:
        item.split = "test"


def _settle_task(catalog: Catalog, source: Source, settings: DataSettings) -> None:
    if source.masks:
        catalog.task = "segmentation"
    elif not any(item.is_labelled for item in catalog.items):
        catalog.task = "none"
    if catalog.classes_are_folders and (source.group_by or catalog.private) and settings.folders == "auto":
        pairs = {(item.label, item.group) for item in catalog.items if item.label is not None and item.group}
        if len(pairs) == len({label for label, _ in pairs}) == len({group for _, group in pairs}) > 0:
            catalog.task = "none"
            catalog.warnings.append(
                "Each folder is one group, so folders are not taken as classes. If they are, use --set folders=classes."
            )
    for item in catalog.items:
        item.label = item.label if catalog.task in ("multiclass", "multilabel") else None
        item.mask = item.mask if catalog.task == "segmentation" else None
    if settings.target and "target" not in catalog.used_options and not source.no_labels:
        raise InputError(
            "The setting target names columns of a label table, or a word in the paths of some masks. "
            "Give the table with --labels."
        )
    if catalog.task == "none" and not (source.labels or source.no_labels):
        warn_of_unread_labels(catalog)
