"""KITTI's and DOTA's text files: one for each image, with a class's name among the numbers of each box."""

import re
from collections.abc import Sequence

from augsearch.data.catalog import Catalog, File
from augsearch.data.discover.annotations.objects import Annotated, Annotations, check_size, namesakes
from augsearch.data.discover.tables.cells import read_text

_NUMBER = r"[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?"
_BOX = re.compile(rf"([^\W\d][\w-]*)(?: {_NUMBER}){{14,15}}|(?:{_NUMBER} ){{8}}([^\W\d][\w-]*)(?: [0-9])?")
_DOTA_HEADER = ("imagesource:", "gsd:")
_NO_OBJECT = "DontCare"
_FILES_TRIED = 20


def read(catalog: Catalog, files: Sequence[File]) -> Annotations:
    texts = [file for file in files if file.name.lower().endswith(".txt")]
    # KITTI's calibrations are named after the images too, and lie in a folder of their own.
    tried = (file for file in texts[:: len(texts) // _FILES_TRIED + 1] if file.size < 10**6)
    homes = {_folder_name(file) for file in tried if _classes(file)}
    annotations = Annotations()
    for file, path in namesakes(
        {item.path: item.name for item in catalog.items if item.frame is None},
        [file for file in texts if _folder_name(file) in homes],
    ):
        if (names := _classes(file)) is not None:
            annotations.images[path] = Annotated([name for name in names if name != _NO_OBJECT])
            annotations.files.append(file)
    return annotations


def _folder_name(file: File) -> str:
    return file.name.rpartition("/")[0].rpartition("/")[2]


def _classes(file: File) -> list[str] | None:
    """None if a line is no box."""
    lines = (" ".join(line.split()) for line in read_text(check_size(file)).splitlines())
    boxes = [_BOX.fullmatch(line) for line in lines if line and not line.startswith(_DOTA_HEADER)]
    return [box[1] or box[2] for box in boxes if box] if all(boxes) else None
