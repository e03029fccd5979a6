"""Operations for albumentations. Each takes one image [H, W, C], a magnitude and a NumPy generator.

One without a magnitude takes the image and the keywords that `A.Lambda` passes. One that moves
pixels is marked `@geometric`, and masks follow it.
"""

# ruff: noqa: NPY002

import inspect
import random
import re
from collections.abc import Callable
from typing import Any

import albumentations as A
import cv2
import numpy as np
import torch
from PIL import Image, ImageOps
from scipy import ndimage

from augsearch.exporters.templates.arrays import (
    RGB_TO_XYZ,
    box_to_erase,
    coarser,
    line_kernel,
    nearest,
    through_jpeg,
)
from augsearch.process_rank import Rank

if (
    # AlbumentationsX has the same import name and later versions, and ignores arguments used here.
    tuple(map(int, re.findall(r"\d+", A.__version__)[:3])) > (2, 0, 8)
    or "hue" not in inspect.signature(A.ColorJitter.__init__).parameters
):
    raise ImportError(
        f"This file needs albumentations 2.0.8, and found AlbumentationsX {A.__version__}, which "
        "would compute another policy. Run `pip uninstall albumentationsx` and `pip install "
        "--force-reinstall albumentations==2.0.8`, or export to torchvision or kornia."
    )


def by_band(function: Callable[..., Any], image: np.ndarray) -> np.ndarray:
    return np.dstack([function(band) for band in np.moveaxis(image, -1, 0)])


def resize(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Bilinear with antialiasing, which OpenCV lacks."""
    bilinear = Image.Resampling.BILINEAR
    return by_band(lambda band: Image.fromarray(band).resize((width, height), bilinear), image)


def resize_mask(mask: np.ndarray, height: int, width: int) -> np.ndarray:
    """By pixels' centres. OpenCV's nearest neighbour would shift it against the image."""
    return mask[nearest(mask.shape[0], height)][:, nearest(mask.shape[1], width)]


class Resize(A.Resize):
    def apply(self, image: np.ndarray, **params: Any) -> np.ndarray:
        return resize(image, self.height, self.width)

    def apply_to_mask(self, mask: np.ndarray, **params: Any) -> np.ndarray:
        return resize_mask(mask, self.height, self.width)


class RandomResizedCrop(A.RandomResizedCrop):
    def apply(self, image: np.ndarray, crop_coords: list[int], **params: Any) -> np.ndarray:
        left, top, right, bottom = crop_coords
        return resize(image[top:bottom, left:right], *self.size)

    def apply_to_mask(self, mask: np.ndarray, crop_coords: list[int], **params: Any) -> np.ndarray:
        left, top, right, bottom = crop_coords
        return resize_mask(mask[top:bottom, left:right], *self.size)


class Rotate90(A.DualTransform):
    """One, two or three quarter turns. Unequal sides allow only the half turn."""

    def get_params(self) -> dict[str, int]:
        return {"turns": self.py_random.randint(1, 3)}

    def apply(self, image: np.ndarray, turns: int, **params: Any) -> np.ndarray:
        return np.rot90(image, turns if image.shape[0] == image.shape[1] else 2)


def autocontrast(image: np.ndarray, **params: Any) -> np.ndarray:
    """Stretches each band to 0..1. A.AutoContrast works on 8-bit histograms."""
    low = image.min(axis=(0, 1))
    span = image.max(axis=(0, 1)) - low
    return np.where(span > 1e-6, (image - low) / np.maximum(span, 1e-6), image)


def equalize(image: np.ndarray, **params: Any) -> np.ndarray:
    """Pillow's, on 256 levels of equal width. A.Equalize rounds floats to others."""
    levels = (image * 255.999).astype(np.uint8)
    levels = by_band(lambda band: ImageOps.equalize(Image.fromarray(band)), levels)
    return levels.astype(np.float32) / 255


def geometric(operation: Any) -> Any:
    """Marks an operation that moves pixels, so that masks follow."""
    operation.is_geometric = True
    return operation


def warp(
    image: np.ndarray, matrix: Any = ((1, 0), (0, 1)), shift: tuple[float, float] = (0, 0)
) -> np.ndarray:
    """Bilinear, about the centre, filled with black. OpenCV 4 rounds positions to 1/32 px."""
    size = image.shape[1::-1]
    centre = (np.array(size) - 1) / 2
    affine = np.column_stack([matrix, centre - np.dot(matrix, centre) + shift])
    return by_band(lambda band: cv2.warpAffine(band, affine, size), image)


@geometric
def rotate(image: np.ndarray, degrees: float, rng: np.random.Generator) -> np.ndarray:
    return warp(image, cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2])


@geometric
def shear_x(image: np.ndarray, slope: float, rng: np.random.Generator) -> np.ndarray:
    return warp(image, [[1, -slope], [0, 1]])


@geometric
def shear_y(image: np.ndarray, slope: float, rng: np.random.Generator) -> np.ndarray:
    return warp(image, [[1, 0], [-slope, 1]])


@geometric
def translate_x(image: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return warp(image, shift=(share * image.shape[1], 0))


@geometric
def translate_y(image: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return warp(image, shift=(0, share * image.shape[0]))


def brightness(image: np.ndarray, factor: float, rng: np.random.Generator) -> np.ndarray:
    return image * factor


def brightness_add(image: np.ndarray, amount: float, rng: np.random.Generator) -> np.ndarray:
    return image + amount


def contrast(image: np.ndarray, factor: float, rng: np.random.Generator) -> np.ndarray:
    """Blends each band with its mean."""
    return image * factor + (1 - factor) * by_band(np.mean, image)


def saturation_hsv(image: np.ndarray, factor: float, rng: np.random.Generator) -> np.ndarray:
    """Multiplies S in HSV, where A.ColorJitter blends with grey."""
    value = image.max(axis=2, keepdims=True)
    chroma = value - image.min(axis=2, keepdims=True)
    return value - (value - image) * np.minimum(factor, value / np.maximum(chroma, 1e-6))


def posterize(image: np.ndarray, bits: float, rng: np.random.Generator) -> np.ndarray:
    """Bits round to a whole number. 8 keeps every level of a float image."""
    levels = 2 ** int(bits + 0.5)
    return np.minimum(np.floor(image * levels), levels - 1) / levels if levels < 256 else image


def sharpness(image: np.ndarray, factor: float, rng: np.random.Generator) -> np.ndarray:
    """Blends with a 3x3 smoothing, as Pillow does. The outermost pixels stay."""
    kernel = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13
    smooth = image.copy()
    smooth[1:-1, 1:-1] = by_band(lambda band: cv2.filter2D(band, -1, kernel), image)[1:-1, 1:-1]
    return smooth + factor * (image - smooth)


def blur(image: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """The kernel reaches 3 sigma, in pixels, where A.GaussianBlur's has another size."""
    side = 2 * min(int(3 * sigma + 0.5), min(image.shape[:2]) - 1) + 1
    return by_band(lambda band: cv2.GaussianBlur(band, (side, side), sigma), image)


def noise(image: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    normal = rng.standard_normal(image.shape, np.float32)
    return image + deviation * normal.clip(-3.7, 3.7)


def stain(image: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    """Scales and shifts the densities of haematoxylin, eosin and DAB (Tellez et al., 2018)."""
    stains = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
    gain, shift = rng.uniform(-spread, spread, (2, 3))
    amounts = -np.log(image + 1 / 255) @ np.linalg.inv(stains)
    return np.exp(-(amounts * (1 + gain) + shift) @ stains) - 1 / 255


def band_gain(image: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    return image * rng.uniform(1 - spread, 1 + spread, image.shape[2])


def erase(image: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """One black box. Masks stay as they are."""
    image = image.copy()
    image[box_to_erase(image.shape[:2], share, rng.random(3))] = 0
    return image


def clahe_band(band: np.ndarray, limit: float) -> np.ndarray:
    """OpenCV's CLAHE, on 8x8 tiles or as many as have 8 pixels a side, without its rounding."""
    tiles = max(1, min(8, min(band.shape) // 8))
    levels, spare = (255 * band).round().astype(int), np.array(band.shape) % tiles
    if spare.any():
        levels = np.pad(levels, [(0, margin) for margin in tiles - spare], "reflect")
    tall, wide = np.array(levels.shape) // tiles
    levels = levels.reshape(tiles, tall, tiles, wide).swapaxes(1, 2).reshape(tiles**2, -1)
    counts = np.array([np.bincount(tile, minlength=256) for tile in levels])
    counts = counts.clip(0, max(1, int(limit * tall * wide / 256)))
    cut, level = tall * wide - counts.sum(1, keepdims=True), np.arange(256)
    remainder = np.minimum(cut % 256, level // (256 // np.maximum(cut % 256, 1)) + 1)
    curves = (counts.cumsum(1) + cut // 256 * (level + 1) + remainder) / (tall * wide)
    y, x = np.indices(band.shape)
    places = y / tall - 0.5, x / wide - 0.5, 255 * band
    return ndimage.map_coordinates(curves.reshape(tiles, tiles, 256), places, None, 1, "nearest")


def clahe(image: np.ndarray, limit: float, rng: np.random.Generator) -> np.ndarray:
    """On the lightness (CIE L*) of RGB, or else on each band. A.CLAHE rounds to 8 bits."""
    if limit == 0 or image.shape[2] != 3:
        return by_band(lambda band: clahe_band(band, limit), image) if limit else image
    linear = np.where(image > 0.04045, ((image + 0.055) / 1.055) ** 2.4, image / 12.92)
    xyz = linear @ np.transpose(RGB_TO_XYZ)
    roots = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    lightness = (1.16 * roots[..., 1] - 0.16).clip(0, 1)
    roots += (clahe_band(lightness, limit) - lightness)[..., None] / 1.16
    xyz = np.where(roots > 0.206893, roots**3, (roots - 16 / 116) / 7.787)
    linear = (xyz @ np.linalg.inv(RGB_TO_XYZ).T).clip(0, 1)
    return np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)


def gamma(image: np.ndarray, exponent: float, rng: np.random.Generator) -> np.ndarray:
    """A straight line below the first 16-bit level, so that rounding errors stay black."""
    return image * np.maximum(image, 1 / 65535) ** (exponent - 1)


@geometric
def elastic(image: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """The points of an 8x8 grid move at random, and pixels follow bicubically. Black fills in."""
    sides = image.shape[:2]
    points = rng.uniform(-1, 1, (2, 8, 8)) * share * min(sides)
    shifts = [cv2.resize(axis, sides[::-1], interpolation=cv2.INTER_CUBIC) for axis in points]
    y, x = (np.indices(sides) + shifts).astype(np.float32)
    return by_band(lambda band: cv2.remap(band, x, y, cv2.INTER_LINEAR), image)


def motion_blur(image: np.ndarray, length: float, rng: np.random.Generator) -> np.ndarray:
    """The mean along a line of `length` pixels. A.MotionBlur's lengths are odd whole numbers."""
    kernel = line_kernel(length, rng.uniform(0, np.pi))
    return by_band(lambda band: cv2.filter2D(band, -1, kernel), image)


def jpeg(image: np.ndarray, quality: float, rng: np.random.Generator) -> np.ndarray:
    return through_jpeg(image, quality)


def downscale(image: np.ndarray, factor: float, rng: np.random.Generator) -> np.ndarray:
    """To smaller sides and back, by pixels' centres. A.Downscale shifts the image off its mask."""
    return image[coarser(image.shape[0], factor)][:, coarser(image.shape[1], factor)]


def as_a_batch(
    operation: Callable[..., Any], image: np.ndarray, magnitude: float, rng: np.random.Generator
) -> np.ndarray:
    """A torch function of a batch and its magnitudes, for one array. `rng` decides its draws."""
    batch = torch.from_numpy(image.transpose(2, 0, 1).copy())[None]
    seed, states = int(rng.integers(2**32)), (random.getstate(), np.random.get_state())
    with torch.random.fork_rng([]):
        for reseed in (torch.default_generator.manual_seed, np.random.seed, random.seed):
            reseed(seed)
        batch = operation(batch, batch.new_tensor([magnitude]))
    random.setstate(states[0])
    np.random.set_state(states[1])
    return batch[0].permute(1, 2, 0).numpy(force=True)


class RandomMagnitude(A.DualTransform):
    """Applies `operation(image, magnitude, rng)`, with a magnitude drawn uniformly."""

    def __init__(self, operation: Callable[..., Any], low: float, high: float, p: float) -> None:
        super().__init__(p=p)
        self.operation, self.low, self.high = operation, low, high

    def get_params(self) -> dict[str, float]:
        magnitude = self.py_random.uniform(self.low, self.high)
        return {"magnitude": magnitude, "seed": self.py_random.getrandbits(64)}

    def apply(self, image: np.ndarray, magnitude: float, seed: int, **params: Any) -> np.ndarray:
        result = self.operation(image, magnitude, np.random.default_rng(seed))
        return result.clip(0, 1).astype(np.float32, copy=False)

    def apply_to_mask(self, mask: np.ndarray, **params: Any) -> np.ndarray:
        """A picture of each pixel's place takes the image's draw, and says which label to read."""
        (function,) = getattr(self.operation, "args", [self.operation])  # yours is in a partial
        if not hasattr(function, "is_geometric"):
            return mask
        sides = np.array(mask.shape[:2])
        places = (np.indices(mask.shape[:2]).transpose(1, 2, 0) + 0.5) / sides
        moved = self.apply(np.dstack([places, np.ones(sides)]).astype(np.float32), **params)
        pixels = (moved[..., :2] / moved[..., 2:].clip(1e-6) * sides).clip(0, sides - 1).astype(int)
        mask = mask[pixels[..., 0], pixels[..., 1]]
        mask[moved[..., 2] < 0.5] = 255
        return mask


class View(A.Compose):
    def __init__(self, transforms: list[Any], to_unit: Any) -> None:
        super().__init__(transforms)
        self.to_unit, self.rank = to_unit, Rank()

    def __call__(
        self, image: Any, *others: Any, mask: Any = None, force_apply: bool = False, **named: Any
    ) -> dict[str, Any]:
        """`mask` holds class numbers, [H, W]. The borders that appear in it are 255."""
        if others or named:
            raise ValueError("Expected one image, and at most a mask=. An export moves no boxes.")
        # Loader workers and ranks hold copies of albumentations' generators, and would draw alike.
        seed = random.getrandbits(64) + (self.rank() or 0)
        self.set_random_state(np.random.default_rng(seed), random.Random(seed))
        image = self.to_unit(image).astype(np.float32, copy=False)
        if mask is None:
            return super().__call__(image=image)
        mask = np.asarray(mask)
        # Booleans and int8 could not hold the borders.
        mask = mask if np.can_cast(np.uint8, mask.dtype) else mask.astype(np.int64)
        result = super().__call__(image=image, mask=mask)
        return result | {"mask": result["mask"].astype(mask.dtype)}  # OpenCV flips int64 as int32


class MultiView:
    def __init__(self, views: list[Any]) -> None:
        self.views = views

    def __call__(self, image: Any, *others: Any, **named: Any) -> Any:
        """The list of views or, with a `mask=`, that list and the list of their masks."""
        results = [view(image, *others, **named) for view in self.views]
        images = [result["image"] for result in results]
        return (images, [result["mask"] for result in results]) if "mask" in results[0] else images
