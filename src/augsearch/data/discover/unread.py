"""What is left when every layout and option has taken its files."""

from augsearch.data.catalog import Catalog, split_named
from augsearch.data.dataset import Skipped
from augsearch.data.discover.tables.finding import LABEL_LIST, SUFFIXES
from augsearch.wording import counted

_TEXTS = (".txt", ".xml", ".json")


def list_unknown_files(catalog: Catalog) -> None:
    unknown = [file for file in catalog.files.values() if file.role == "unknown" and not file.passed_over]
    for file in unknown:
        file.passed_over = "fits no role"
        catalog.left_out.append(Skipped(file.name, file.passed_over))
    if unknown:
        catalog.warnings.append(f"Left out {counted(len(unknown), 'file')} of no known kind.")


def warn_of_unread_labels(catalog: Catalog) -> None:
    """For data in which no labels were found."""
    names = (file.name for file in catalog.unclaimed(*_TEXTS))
    if catalog.unclaimed(*SUFFIXES):
        catalog.warnings.append(
            "No labels were read. If a table among the data holds them, give it with --labels."
        )
    elif any(LABEL_LIST.search(name) or split_named(name.rpartition("/")[2]) for name in names):
        catalog.warnings.append(
            "No labels were read, though some files are named like annotations, and `inspect` lists them. "
            "Export them as COCO, YOLO or Pascal VOC, or give a table with --labels."
        )


def warn_of_unread_splits(catalog: Catalog) -> None:
    if any(item.split for item in catalog.items):
        return
    names = [file.name for file in catalog.unclaimed(*_TEXTS, *SUFFIXES, ".mat")]
    named = {split_named(name.rpartition("/")[2]) for name in names}
    if len(named - {None}) > 1 or any("split" in name.lower() for name in names):
        catalog.warnings.append(
            "A file that is named after splits is not read, so new splits are made. To keep the given ones, give a "
            "table with a column `split` with --labels, or list the images in train.txt and test.txt."
        )
