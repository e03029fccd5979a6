"""Operations for albumentations. Each takes one image [H, W, C], a magnitude and a NumPy generator.

One without a magnitude takes the image and the keywords that `A.Lambda` passes.
"""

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

from augsearch.exporters.templates.arrays import ONE_IMAGE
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


class Resize(A.Resize):
    def apply(self, image: np.ndarray, **params: Any) -> np.ndarray:
        return resize(image, self.height, self.width)


class RandomResizedCrop(A.RandomResizedCrop):
    def apply(self, image: np.ndarray, crop_coords: list[int], **params: Any) -> np.ndarray:
        left, top, right, bottom = crop_coords
        return resize(image[top:bottom, left:right], *self.size)


class Rotate90(A.ImageOnlyTransform):
    """One, two or three quarter turns. Unequal sides allow only the half turn."""

    def apply(self, image: np.ndarray, **params: Any) -> np.ndarray:
        is_square = image.shape[0] == image.shape[1]
        return np.rot90(image, self.py_random.randint(1, 3) if is_square else 2)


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


def warp(
    image: np.ndarray, matrix: Any = ((1, 0), (0, 1)), shift: tuple[float, float] = (0, 0)
) -> np.ndarray:
    """Bilinear, about the centre, filled with black. OpenCV 4 rounds positions to 1/32 px."""
    size = image.shape[1::-1]
    centre = (np.array(size) - 1) / 2
    affine = np.column_stack([matrix, centre - np.dot(matrix, centre) + shift])
    return by_band(lambda band: cv2.warpAffine(band, affine, size), image)


def rotate(image: np.ndarray, degrees: float, rng: np.random.Generator) -> np.ndarray:
    return warp(image, cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2])


def shear_x(image: np.ndarray, slope: float, rng: np.random.Generator) -> np.ndarray:
    return warp(image, [[1, -slope], [0, 1]])


def shear_y(image: np.ndarray, slope: float, rng: np.random.Generator) -> np.ndarray:
    return warp(image, [[1, 0], [-slope, 1]])


def translate_x(image: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return warp(image, shift=(share * image.shape[1], 0))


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


def as_a_batch(
    operation: Callable[..., Any], image: np.ndarray, magnitude: float, rng: np.random.Generator
) -> np.ndarray:
    """A torch function of a batch and its magnitudes, for one array."""
    batch = torch.from_numpy(image.transpose(2, 0, 1).copy())[None]
    return operation(batch, batch.new_tensor([magnitude]))[0].permute(1, 2, 0).numpy(force=True)


class RandomMagnitude(A.ImageOnlyTransform):
    """Applies `operation(image, magnitude, rng)`, with a magnitude drawn uniformly."""

    def __init__(self, operation: Callable[..., Any], low: float, high: float, p: float) -> None:
        super().__init__(p=p)
        self.operation, self.low, self.high = operation, low, high

    def get_params(self) -> dict[str, float]:
        return {"magnitude": self.py_random.uniform(self.low, self.high)}

    def apply(self, image: np.ndarray, magnitude: float, **params: Any) -> np.ndarray:
        result = self.operation(image, magnitude, self.random_generator)
        return result.clip(0, 1).astype(np.float32, copy=False)


class View(A.Compose):
    def __init__(self, transforms: list[Any], to_unit: Any) -> None:
        super().__init__(transforms)
        self.to_unit, self.rank = to_unit, Rank()

    def __call__(
        self, image: Any, *others: Any, force_apply: bool = False, **named: Any
    ) -> dict[str, Any]:
        if others or named:
            raise ValueError(f"Expected one image, and nothing else. {ONE_IMAGE}")
        # Loader workers and ranks hold copies of albumentations' generators, and would draw alike.
        seed = random.getrandbits(64) + (self.rank() or 0)
        self.set_random_state(np.random.default_rng(seed), random.Random(seed))
        return super().__call__(image=self.to_unit(image).astype(np.float32, copy=False))


class MultiView:
    def __init__(self, views: list[Any]) -> None:
        self.views = views

    def __call__(self, image: Any, *others: Any, **named: Any) -> list[np.ndarray]:
        return [view(image, *others, **named)["image"] for view in self.views]
