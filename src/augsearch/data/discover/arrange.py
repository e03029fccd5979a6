"""The order in which a catalog's files get their roles. What fits none is listed, and never becomes a class."""

from dataclasses import replace
from pathlib import Path

from augsearch.data.catalog import Catalog
from augsearch.data.discover import saved_rows
from augsearch.data.discover.annotations.applying import read_annotations
from augsearch.data.discover.layouts import annotated_videos, chexpert, cholecseg8k, class_folders
from augsearch.data.discover.layouts.bands import pass_over_layers, stack_bands
from augsearch.data.discover.layouts.split_lists import read_split_lists
from augsearch.data.discover.listing import list_images
from augsearch.data.discover.masks.finding import find_masks
from augsearch.data.discover.masks.maps import pass_over_maps
from augsearch.data.discover.masks.published import describe_masks
from augsearch.data.discover.split_folders import read_split_folders
from augsearch.data.discover.tables.finding import read_own_tables
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings


def discover(source: Source, settings: DataSettings) -> tuple[Catalog, Source]:
    """Also gives the source with the places of `labels` and `masks`, which may lie inside an archive."""
    if source.labels and saved_rows.are_given(source):
        return saved_rows.read_catalog(source.labels), source
    catalog = list_images(source.data, settings)
    source = replace(
        source, labels=_located(source.labels, catalog, source), masks=_located(source.masks, catalog, source)
    )
    read_split_folders(catalog)
    stack_bands(catalog, settings)
    if settings.folders == "auto" and not (source.as_format_1 or source.masks):
        pass_over_maps(catalog)
    if not cholecseg8k.apply(catalog, source, settings):
        find_masks(catalog, source, settings)
    pass_over_layers(catalog)
    # Without the folders of masks, those beside them may now be seen to be splits.
    read_split_folders(catalog)
    listed_classes = read_split_lists(catalog, settings)
    if catalog.task == "segmentation":
        describe_masks(catalog, settings)
    if annotated_videos.apply(catalog, source, settings) or chexpert.apply(catalog, source, settings):
        catalog.used_options |= {"labels", "target"}
    else:
        class_folders.apply(catalog, source, settings)
        read_annotations(catalog, source, settings)
        read_own_tables(catalog, source, settings)
    if catalog.task == "none" and listed_classes:
        catalog.task = "multiclass"
        for item in catalog.items:
            item.label = listed_classes.get(item.path)
    return catalog, source


def _located(path: Path | None, catalog: Catalog, source: Source) -> Path | None:
    """`labels.csv` and `set.zip/labels.csv` both name the table inside `set.zip`."""
    if path is None or not catalog.is_archive or path.exists():
        return path
    archive = Path(source.data).name
    inside = "/" + "/".join(
        path.parts[path.parts.index(archive) + 1 :] if archive in path.parts else path.parts
    )
    homes = (
        f"/{file.name}/".rpartition(f"{inside}/") for file in catalog.files.values() if file.role != "litter"
    )
    found = sorted(
        {above + inside for above, is_there, _ in homes if is_there}, key=lambda name: (len(name), name)
    )
    if len(found) > 1 and found[0] != inside:
        raise InputError(
            f"{source.data} holds {path} in several places: {', '.join(found[:3])}. Give its whole path."
        )
    return catalog.root / found[0][1:] if found else path
