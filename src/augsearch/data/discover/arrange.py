"""What a way of arranging files provides, and which one a catalog has."""

from collections.abc import Callable
from dataclasses import dataclass

from augsearch.data.catalog import Catalog
from augsearch.data.decode.plugins import collect
from augsearch.data.source import Source
from augsearch.settings.data import DataSettings


@dataclass(frozen=True)
class Layout:
    apply: Callable[[Catalog, Source, DataSettings], bool]
    """Adds the labels or masks that the arrangement gives. False if the files are not so arranged."""
    rank: int = 0
    """Layouts are tried from the lowest rank: published ones first, general ones last."""


def apply_layout(catalog: Catalog, source: Source, settings: DataSettings) -> None:
    layouts: list[Layout] = collect("augsearch.data.discover.layouts", "LAYOUT")
    for layout in sorted(layouts, key=lambda layout: layout.rank):
        if layout.apply(catalog, source, settings):
            return
