"""NIfTI volumes as slices. Each volume is a group."""

import itertools
import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from augsearch.data.catalog import FRAMES_PER_SECOND
from augsearch.data.decode.format import (
    OWN_FILE,
    Contents,
    Format,
    Frame,
    Picture,
    UnreadableError,
    check_size,
    require_extra,
)
from augsearch.errors import InputError
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size

MAX_VOXELS = 1_000_000_000
_MOST_MODALITIES = 8
"""A longer fourth axis is time."""
_BEST_GZIP_RATIO = 1032
_THICK = 2
"""Slices that lie this many times further apart than their pixels are those that were recorded."""


class _Volume(NamedTuple):
    file: Any
    orientation: NDArray[Any]
    """As nibabel gives it, from the stored axes to right, anterior and superior."""
    shape: tuple[int, ...]
    """Along those three."""
    axis: int
    """The one that the slices cut."""
    times: int


def _open(path: str, like: _Volume | None = None) -> _Volume:
    require_extra("nibabel", "nifti", path)
    import nibabel

    logging.getLogger("nibabel").setLevel(logging.CRITICAL)
    logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)
    file: Any = nibabel.load(path)
    stored, voxels = (*file.shape, 1, 1)[:3], math.prod(file.shape)
    if voxels > MAX_VOXELS:
        raise InputError(
            f"{path} is past the limit of {MAX_VOXELS:,} voxels for a volume. Crop or divide it."
        )
    room = Path(path).stat().st_size * (_BEST_GZIP_RATIO if path.lower().endswith(".gz") else 1)
    if voxels * file.get_data_dtype().itemsize > room or min(file.shape) < 1:
        raise UnreadableError(f"claims the shape {file.shape}, but is damaged or cut off")
    if file.get_data_dtype().kind not in "uif":
        raise UnreadableError("holds colours or complex numbers")
    has_no_place = not (file.header["sform_code"] or file.header["qform_code"])
    # Tools that only see arrays save a label volume with no place in space, or with the identity.
    if like and file.shape[:3] == like.file.shape[:3] and (has_no_place or (file.affine == np.eye(4)).all()):
        orientation = like.orientation
    else:
        orientation = nibabel.orientations.io_orientation(file.affine)
    order = np.argsort(orientation[:, 0])
    shape = tuple(stored[axis] for axis in order)
    spacing = np.linalg.norm(file.affine[:3, :3], axis=0)[order]
    axis = (
        shape.index(1) if 1 in shape else int(spacing.argmax()) if spacing.max() >= _THICK * spacing[2] else 2
    )
    check_size(path, *(side for place, side in enumerate(shape) if place != axis))
    rest = math.prod(file.shape[3:])
    return _Volume(
        file, orientation, shape, like.axis if like else axis, rest if rest > _MOST_MODALITIES else 1
    )


def index(path: str, settings: DataSettings) -> Contents:
    volume = _open(path)
    count = volume.shape[volume.axis] * volume.times
    if count == 1:
        return Contents([Frame()])
    return Contents([Frame(number, number / FRAMES_PER_SECOND, OWN_FILE) for number in range(count)])


def decode(path: str, frames: Sequence[int | None], size: Size | None) -> Iterator[Picture]:
    return map(Picture, _slices(_open(path), frames))


def label_slices(path: str, image_path: str, frames: Sequence[int | None]) -> Iterator[NDArray[Any]]:
    """Cut as the volume that they label is."""
    image = _open(image_path)
    labels = _open(path, like=image)
    if (labels.shape[image.axis], labels.times) != (image.shape[image.axis], image.times):
        raise UnreadableError(f"has the shape {labels.file.shape}, and its volume {image.file.shape}")
    return map(np.rint, _slices(labels, frames))


def _slices(volume: _Volume, frames: Sequence[int | None]) -> Iterator[NDArray[Any]]:
    """[H, W, C], with anterior or superior at the top and the patient's right on the right."""
    from nibabel.orientations import apply_orientation

    data = volume.file.dataobj
    stored = data.get_unscaled().reshape(*(*data.shape, 1, 1)[:3], -1, order="F")
    values = np.moveaxis(apply_orientation(stored, volume.orientation), volume.axis, 0)
    for time, place in itertools.starmap(divmod, ((frame or 0, len(values)) for frame in frames)):
        plane = np.rot90(values[place] if volume.times == 1 else values[place, ..., time, None])
        plane = np.array(plane, plane.dtype.newbyteorder("="))
        yield (
            plane
            if (data.slope, data.inter) == (1, 0)
            else plane * np.float32(data.slope) + np.float32(data.inter)
        )


FORMAT = Format((".nii", ".nii.gz"), decode, index)
