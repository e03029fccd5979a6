"""Whether one rule turns the stored values of all a data set's files into what training sees."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress

from augsearch.data import cache
from augsearch.data.catalog import Address
from augsearch.data.decode.format import UnreadableError, format_of, reading
from augsearch.data.decode.formats import dicom
from augsearch.data.decode.resize import Form
from augsearch.runs.stored_values import PixelArray, StoredValues


def stored_values(signature: str, addresses: Sequence[Address], form: Form) -> StoredValues:
    """`signature` changes when the files do."""
    key = cache.digest("stored values", signature, addresses, form.dtype, form.scale, form.scale_from)
    return StoredValues.model_validate(cache.remembered(key, lambda: _read(addresses, form).model_dump()))


def _read(addresses: Sequence[Address], form: Form) -> StoredValues:
    files = [(paths if isinstance(paths, str) else paths[0], frame) for paths, frame in addresses]
    is_dicom = {path: format_of(path) is dicom.FORMAT for path in {path for path, _ in files}}
    shared = None
    if any(is_dicom.values()):
        others = [] if all(is_dicom.values()) else [PixelArray(black=form.scale[0], white=form.scale[1])]
        # Every header, since a sample would miss the one inverted file among thousands.
        meanings = itertools.chain(others, _meanings([each for each in files if is_dicom[each[0]]], form))
        first = next(meanings, None)
        shared = first if first and all(each == first for each in meanings) else None
    return StoredValues(
        is_eight_bit=form.dtype == "uint8",
        scale_from=form.scale_from,
        has_dicom=any(is_dicom.values()),
        pixel_array=shared,
    )


def _meanings(addresses: Sequence[tuple[str, int | None]], form: Form) -> Iterator[PixelArray | None]:
    for path, run in itertools.groupby(addresses, key=lambda address: address[0]):
        found = []
        # Training has skipped such a file, and said so.
        with suppress(UnreadableError), reading(path):
            found = dicom.pixel_arrays(path, [frame or 0 for _, frame in run], form.scale, form.scale_from)
        yield from found
