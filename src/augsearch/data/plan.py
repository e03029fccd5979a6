"""From a source to a catalog in which every image has its label, group and split."""

from dataclasses import replace

from augsearch.data import cache
from augsearch.data.catalog import Catalog, some
from augsearch.data.groups import assign_groups, assign_times
from augsearch.data.layout import apply_layout
from augsearch.data.listing import list_images
from augsearch.data.source import Source
from augsearch.data.splits import complete_splits, read_split_folders, take_sample
from augsearch.data.tables.labelling import apply_table, read_table
from augsearch.data.tables.matching import FileFinder
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings


def plan(source: Source, settings: DataSettings) -> Catalog:
    catalog = _arranged(source, settings)
    test = None if source.test is None else _arranged(replace(source, data=source.test, masks=None), settings)
    if test:
        _add_test_data(catalog, test)
    grouped, columns = False, ""
    if source.labels:
        finder = FileFinder(catalog.items)
        table = read_table(source.labels, finder)
        grouped = apply_table(catalog, table, finder, source.group_by, settings)
        columns = f" ({some(table.columns, 10)})"
    if test:
        _keep_test_data_apart(catalog, test)
    if not grouped:
        assign_groups(catalog, source.group_by, settings, columns)
    if any(item.group for item in catalog.items):
        ungrouped = [item for item in catalog.items if item.group is None]
        catalog.leave_out(ungrouped, "the group is unknown, and could be one that is tested on")
    assign_times(catalog)
    complete_splits(catalog, settings.split_seed)
    if settings.sample:
        take_sample(catalog, settings.sample, settings.split_seed)
    if all(item.split == "test" for item in catalog.items):
        raise InputError(f"Every image of {source.data} is in the test split. Give data to train on as well.")
    return catalog


def _arranged(source: Source, settings: DataSettings) -> Catalog:
    catalog = list_images(source.data, settings)
    read_split_folders(catalog)
    apply_layout(catalog, source, settings)
    return catalog


def _add_test_data(catalog: Catalog, test: Catalog) -> None:
    """Of test data with splits of its own, the test split."""
    test.items = [item for item in test.items if item.split == "test"] or test.items
    tested = {(item.path, item.frame) for item in test.items}
    catalog.items = [item for item in catalog.items if (item.path, item.frame) not in tested] + test.items
    catalog.signature = cache.digest(catalog.signature, test.signature)
    catalog.unreadable += test.unreadable
    catalog.left_out += test.left_out
    catalog.warnings += test.warnings


def _keep_test_data_apart(catalog: Catalog, test: Catalog) -> None:
    tested = {id(item) for item in test.items}
    replaced = [item for item in catalog.items if item.split == "test" and id(item) not in tested]
    catalog.leave_out(replaced, "--test takes the place of the data's own test split")
    for item in test.items:
        item.split = "test"
