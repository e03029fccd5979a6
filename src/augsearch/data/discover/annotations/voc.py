"""Pascal VOC's XML files: one for each image, with its boxes."""

from collections.abc import Sequence
from xml.etree import ElementTree

from augsearch.data.catalog import Catalog, File
from augsearch.data.discover.annotations.objects import Annotated, Annotations, check_size, namesakes
from augsearch.data.discover.tables.cells import one_spelling, read_text
from augsearch.errors import InputError


def read(catalog: Catalog, files: Sequence[File]) -> Annotations:
    images = {item.path: item.name for item in catalog.items if item.frame is None}
    annotations = Annotations()
    for file, path in namesakes(
        images, [file for file in files if file.name.lower().endswith(".xml") and file.size]
    ):
        text = read_text(check_size(file))
        if "<annotation" not in text[:1000]:
            continue
        try:
            # Only its own objects: the parts of a person are objects inside that one.
            names = [
                each.findtext("name", "").strip()
                for each in ElementTree.fromstring(text.strip()).iterfind("object")
            ]
        except ElementTree.ParseError as error:
            raise InputError(f"{file.path} is not valid XML ({error}). Export or copy it again.") from None
        annotations.images[path] = Annotated(list(filter(None, names)))
        annotations.files.append(file)
    spelling = one_spelling(name for image in annotations.images.values() for name in image.names)
    for image in annotations.images.values():
        image.names[:] = map(spelling.__getitem__, image.names)
    return annotations
