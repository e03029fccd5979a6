"""JPEG, PNG and the other containers of one picture, as a viewer shows them."""

import functools
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, PngImagePlugin, UnidentifiedImageError

from augsearch.data.decode.format import Format, Picture, UnreadableError, check_size, too_large
from augsearch.data.decode.formats.plain import decode_plain
from augsearch.sizes import Size

ORIENTATION_TAG = 274
_SUFFIXES = (
    ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".bmp", ".dib", ".webp", ".gif", ".avif", ".jp2",
    ".j2k", ".j2c", ".jpf", ".jpx", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".tga", ".pcx", ".psd", ".qoi", ".sgi",
)  # fmt: skip
# By content, whatever the suffix. Pillow would hand some other formats to an outside program.
_CONTAINERS = (
    "JPEG", "PNG", "BMP", "GIF", "PPM", "DIB", "WEBP", "AVIF", "JPEG2000", "TIFF", "PCX", "PSD", "QOI", "SGI", "TGA",
)  # fmt: skip


MAX_METADATA_BYTES = 64_000_000


@contextmanager
def open_image(path: str) -> Iterator[Image.Image]:
    # Pillow refuses a PNG with a megabyte of compressed text or profile, which editors' histories exceed.
    usual, PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_CHUNK, MAX_METADATA_BYTES
    try:
        with Image.open(path, formats=_CONTAINERS) as image:
            check_size(path, image.height, image.width)
            # Given a name, Pillow maps an uncompressed file, and scrambles a TIFF whose orientation swaps its sides.
            image.filename = ""
            yield image
    except Image.DecompressionBombError:
        raise too_large(path) from None
    except UnidentifiedImageError:
        raise UnreadableError("is not an image, or its header is damaged") from None
    finally:
        PngImagePlugin.MAX_TEXT_CHUNK = usual


def decode(path: str, frames: Sequence[int | None], size: Size | None) -> Iterator[Picture]:
    plain = decode_plain(path)
    yield _decode_whole(path, size) if plain is None else Picture(plain)


def _decode_whole(path: str, size: Size | None) -> Picture:
    with open_image(path) as image:
        if (deep := _deep_colour(image, path)) is not None:
            return Picture(upright(without_alpha(deep), image.getexif().get(ORIENTATION_TAG, 1)))
        stored = image.size
        if size and min(stored) >= 4 * max(size):
            # JPEG decodes at a fraction of its size for a fraction of the work.
            image.draft(None, (2 * max(size), 2 * max(size)))
        drafted = image.size
        values = as_shown(image)
        return Picture(values, stored_size=stored[::-1] if image.size == drafted else stored)


def as_shown(image: Image.Image) -> NDArray[Any]:
    """[H, W, 1 or 3]: upright, in sRGB, and with nothing showing through."""
    image.load()
    if image.format != "JPEG" or "exif" in image.info or "xmp" in image.info:
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        return np.atleast_3d(np.asarray(image))
    grey = image.mode in ("1", "L", "LA", "La")
    profile = None if grey else image.info.get("icc_profile")
    if image.has_transparency_data:
        flat = without_alpha(np.asarray(image.convert("LA" if grey else "RGBA")))
        image = Image.fromarray(flat[..., 0] if grey else flat)
    if profile and (transform := _to_srgb(profile, image.mode)):
        image = transform.apply(image)
    mode = "L" if grey else "RGB"
    return np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))


def without_alpha(values: NDArray[Any]) -> NDArray[Any]:
    """On white. An alpha that is the same everywhere draws nothing, and is dropped."""
    if values.ndim == 2 or values.shape[2] not in (2, 4):
        return np.atleast_3d(values)
    colours, alpha = values[..., :-1], values[..., -1:]
    if alpha.min() == alpha.max():
        return colours
    if values.dtype.kind == "u":
        # A 16-bit file may hold samples of 10 or 12 bits, and its alpha may count as far or to 65,535.
        white, opaque = (_full_scale(part) for part in (colours if colours.any() else alpha, values))
    else:
        white, opaque = colours.max(), alpha.max()
    opacity = alpha / np.float32(opaque)
    blended: NDArray[Any] = colours * opacity + white * (1 - opacity)
    return (blended if values.dtype.kind == "f" else np.rint(blended)).astype(values.dtype)


def _full_scale(values: NDArray[Any]) -> int:
    return next((top for top in (255, 1023, 4095, 65535) if values.max() <= top), int(values.max()))


def upright(values: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Apply a TIFF or Exif orientation to [H, W, C]."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    return values[::-1] if orientation in (3, 4, 7, 8) else values


def in_srgb(values: NDArray[np.uint8], profile: bytes) -> NDArray[np.uint8]:
    transform = _to_srgb(profile, "RGB")
    return np.asarray(transform.apply(Image.fromarray(values))) if transform else values


@functools.lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> Any:
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "srgb" in ImageCms.getProfileDescription(source).lower():
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        # Viewers also ignore a profile that is damaged or does not fit the pixels.
        return None


def _deep_colour(image: Any, path: str) -> NDArray[Any] | None:
    """Pillow keeps only the top 8 bits of colour, which turns 12-bit values black."""
    if image.mode not in ("RGB", "RGBA", "LA") or image.format not in ("PNG", "JPEG2000", "PPM"):
        return None
    tile = image.tile[0]
    if image.format == "PPM":
        if tile.codec_name != "ppm" or tile.args[1] < 256:
            return None
        values = np.fromfile(path, ">u2", image.height * image.width * 3, offset=tile.offset)
        return values.reshape(image.height, image.width, 3)
    if image.format == "PNG" and "16" not in tile.args:
        return None
    import imagecodecs

    decoder = imagecodecs.png_decode if image.format == "PNG" else imagecodecs.jpeg2k_decode
    return np.asarray(decoder(Path(path).read_bytes()))


FORMAT = Format(_SUFFIXES, decode, magic=lambda head: head.startswith((b"\xff\xd8\xff", b"\x89PNG")))
