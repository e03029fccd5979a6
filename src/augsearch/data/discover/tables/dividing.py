"""The splits and groups in a data set's own tables, where masks, folders or annotations give its labels."""

from contextlib import suppress

from augsearch.data.catalog import Catalog, File, Split, split_named
from augsearch.data.discover.tables.applying import apply_tables
from augsearch.data.discover.tables.finding import NOT_READ, SUFFIXES, own_tables, split_by_names, with_finder
from augsearch.data.discover.tables.labelling import Reading, interpret
from augsearch.data.discover.tables.matching import Finders
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings


def divide_by_own_tables(catalog: Catalog, group_by: str | None, settings: DataSettings) -> None:
    """Nobody asked for these tables, so they stop no command, overrule no split and leave no image out."""
    is_told = catalog.has_table or "labels" in catalog.used_options or NOT_READ in catalog.warnings
    if is_told or catalog.task == "none":
        return
    about_splits = [file for file in catalog.unclaimed(*SUFFIXES) if "split" in file.name.lower()]
    finders, found = Finders(catalog), []
    for file in own_tables(catalog) or about_splits * (len(about_splits) == 1):
        with suppress(InputError):
            table, finder = with_finder(file, finders)
            found.append((file, interpret(catalog, table, finder, group_by, settings, with_labels=False)))
    grouped = {id(fact.item) for _, reading in found for fact in reading.facts if fact.group}
    gives_groups = len(grouped) == len(catalog.items)
    gives_splits = (
        settings.split_column != "none" and not any(item.split for item in catalog.items) and _divide(found)
    )
    if not (gives_groups or gives_splits):
        return
    readings = [
        reading._replace(
            group_column=reading.group_column if gives_groups else None,
            spare={},
            facts=[
                fact._replace(group=fact.group * gives_groups, split=fact.split if gives_splits else None)
                for fact in reading.facts
            ],
        )
        for _, reading in found
    ]
    options = set(catalog.used_options)
    apply_tables(catalog, readings)
    catalog.used_options = options
    if gives_splits:
        split_by_names(found)


def _divide(found: list[tuple[File, Reading]]) -> bool:
    """Whether they name several splits, and one for each image, as those of several folds do not."""
    splits: dict[int, Split] = {}
    for file, reading in found:
        by_name = split_named(file.name.rpartition("/")[2])
        for fact in reading.facts:
            if (split := fact.split or by_name) and splits.setdefault(id(fact.item), split) != split:
                return False
    return len(set(splits.values())) > 1
