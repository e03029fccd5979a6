"""SVHN's cropped digits: MATLAB files with `X` as [H, W, C, N] and `y`, in which 10 means the digit 0."""

from collections.abc import Iterator, Sequence

from augsearch.data.decode.arrays import as_labels
from augsearch.data.decode.format import Contents, Format, Frame, Picture, UnreadableError
from augsearch.data.discover.archives import check_unpacked_size
from augsearch.settings.data import DataSettings
from augsearch.sizes import Size


def index(path: str, settings: DataSettings) -> Contents:
    from scipy.io import loadmat, whosmat

    shapes = {name: shape for name, shape, _ in whosmat(path)}
    if len(shapes.get("X", ())) != 4 or "y" not in shapes:
        raise UnreadableError("is not laid out like SVHN's files, with X as [H, W, C, N] and y")
    height, width, channels, count = shapes["X"]
    check_unpacked_size(path, height * width * channels * count)
    digits = loadmat(path, variable_names=["y"])["y"].ravel()
    if len(digits) != count:
        raise UnreadableError(f"has {count:,} images and {len(digits):,} labels")
    if digits.min() > 0 and digits.max() == 10:
        digits = digits % 10
    return Contents(
        [Frame(number, label=label) for number, label in enumerate(as_labels(digits, (), f"{path}: y"))]
    )


def decode(path: str, frames: Sequence[int | None], size: Size | None) -> Iterator[Picture]:
    from scipy.io import loadmat

    images = loadmat(path, variable_names=["X"])["X"]
    for frame in frames:
        yield Picture(images[..., frame])


FORMAT = Format((".mat",), decode, index, whole_data_set=True)
