"""HEIC, as phones save photographs."""

from collections.abc import Iterator, Sequence

from augsearch.data.decode.format import Format, Picture, check_size, require_extra
from augsearch.data.decode.formats.photo import as_shown
from augsearch.sizes import Size


def decode(path: str, frames: Sequence[int | None], size: Size | None) -> Iterator[Picture]:
    require_extra("pillow_heif", "heif", path)
    from pillow_heif import open_heif

    file = open_heif(path)
    check_size(path, *file.size)
    yield Picture(as_shown(file.to_pillow()))


FORMAT = Format((".heic", ".heif", ".hif"), decode)
