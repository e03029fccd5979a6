"""What each operation does to pixels, on both sampled paths, against independent references."""

import colorsys
import math

import numpy as np
import pytest
import torch
from scipy import ndimage, stats
from torchvision.transforms.v2 import functional as tv

from augsearch.augment.batched import render_batched
from augsearch.augment.draws import draw_views
from augsearch.augment.fused import render_fused
from augsearch.policy.operations import operations
from augsearch.policy.schema import Crop, Policy, View
from tests.augment.policies import always


@pytest.fixture(params=[render_fused, render_batched])
def render(request):
    return request.param


@pytest.fixture
def apply(render):
    def one_operation(name, magnitude, images):
        sides = tuple(images.shape[2:])
        return render(images, draw_views(always(name, magnitude), len(images), sides, sides, (0,))[0])

    return one_operation


def assert_close(ours, expected, tolerance=2e-5):
    torch.testing.assert_close(ours, torch.as_tensor(expected).to(ours.dtype), atol=tolerance, rtol=0)


def affine(images, translate=(0, 0), slopes=(0, 0)):
    shear = [math.degrees(math.atan(slope)) for slope in slopes]
    return tv.affine(images, 0.0, list(translate), 1.0, shear, tv.InterpolationMode.BILINEAR)


TORCHVISION = {
    "flip_x": ([None], lambda x, _: tv.horizontal_flip(x)),
    "flip_y": ([None], lambda x, _: tv.vertical_flip(x)),
    "rotate": ([-135, 17], lambda x, m: tv.rotate(x, m, tv.InterpolationMode.BILINEAR)),
    "shear_x": ([-0.9, 0.3], lambda x, m: affine(x, slopes=(m, 0))),
    "shear_y": ([-0.9, 0.3], lambda x, m: affine(x, slopes=(0, m))),
    "translate_x": ([-0.31, 0.25], lambda x, m: affine(x, translate=(28 * m, 0))),
    "translate_y": ([-0.31, 0.25], lambda x, m: affine(x, translate=(0, 20 * m))),
    "brightness": ([0.2, 2.5], tv.adjust_brightness),
    "contrast": ([0.2, 2.5], tv.adjust_contrast),
    "saturation": ([0, 2.5], tv.adjust_saturation),
    "sharpness": ([0, 2.5], tv.adjust_sharpness),
    "hue": ([-0.5, -0.13, 0.04, 0.5], tv.adjust_hue),
    "grey": ([None], lambda x, _: tv.rgb_to_grayscale(x, x.shape[1])),
    "solarize": ([0, 0.3, 0.7], tv.solarize),
    "posterize": ([0, 2.4, 6.5], lambda x, m: tv.posterize(x, math.floor(m + 0.5))),
    "blur": ([0.02, 0.11], lambda x, m: tv.gaussian_blur(x, 2 * round(60 * m) + 1, 20 * m)),
    "autocontrast": ([None], lambda x, _: tv.autocontrast(x)),
    "equalize": ([None], lambda x, _: tv.equalize(x)),
}


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", TORCHVISION)
def test_pixels_are_torchvisions(apply, images, name, channels):
    images = images[:, :channels].clamp(9, 240)
    images[0, :, :4] = images[0, :1, :4]
    magnitudes, reference = TORCHVISION[name]
    for magnitude in magnitudes:
        assert_close(apply(name, magnitude, images), reference(images / 255, magnitude))


@pytest.mark.parametrize("record", [r for r in operations() if r.has_magnitude], ids=lambda r: r.name)
def test_the_neutral_magnitude_changes_nothing(apply, images, record):
    below_white = images.clamp_max(254)
    assert_close(apply(record.name, record.neutral, below_white), below_white / 255)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.float32])
@pytest.mark.parametrize(("source", "size"), [((20, 28), (32, 32)), ((97, 61), (16, 27)), ((1, 8), (9, 8))])
def test_crops_are_resized_as_torchvision_does(render, dtype, source, size):
    scale = 1 if dtype.is_floating_point else torch.iinfo(dtype).max
    images = (torch.rand(6, 4, *source, generator=torch.Generator().manual_seed(0)) * scale).to(dtype)
    (draws,) = draw_views(Policy(views=[View(count=2, crop=Crop())]), 6, source, size, (0,))
    expected = [
        tv.resized_crop(images[n % 6].double() / scale, *box, size)
        for n, box in enumerate(draws.boxes.tolist())
    ]
    assert_close(render(images, draws), torch.stack(expected), 2e-6)


def test_blur_is_scipys_with_mirrored_edges(apply, images):
    expected = ndimage.gaussian_filter((images / 255).numpy(), 5.0, mode="mirror", truncate=3, axes=(2, 3))
    assert_close(apply("blur", 0.25, images), expected)


@pytest.mark.parametrize("factor", [0.3, 1.8])
def test_hsv_saturation_is_colorsyss(apply, images, factor):
    pixels = (images[0] / 255).flatten(1).T.tolist()
    hsv = [colorsys.rgb_to_hsv(*pixel) for pixel in pixels]
    expected = [colorsys.hsv_to_rgb(h, min(s * factor, 1), v) for h, s, v in hsv]
    assert_close(apply("saturation_hsv", factor, images)[0].flatten(1).T, expected)


def test_added_brightness_is_clamped(apply, images):
    assert_close(apply("brightness_add", -0.2, images), (images.int() - 51).clamp_min(0) / 255)


def test_right_angles_are_drawn_evenly_and_wide_views_get_the_half_turn(apply, images):
    square = images[0, :, :, :20]
    turned = apply("rotate90", None, square.expand(300, -1, -1, -1))
    counts = [
        int(((turned - square.rot90(k, (1, 2)) / 255).abs().amax((1, 2, 3)) < 1e-6).sum()) for k in (1, 2, 3)
    ]
    assert sum(counts) == 300
    assert min(counts) > 75
    assert_close(apply("rotate90", None, images), images.rot90(2, (2, 3)) / 255)


def test_noise_is_white_and_gaussian(apply):
    noise = (apply("noise", 0.1, torch.full((8, 3, 32, 32), 0.5)).numpy() - 0.5) / 0.1
    assert stats.kstest(noise.ravel(), "norm").statistic < 0.01
    for axis in range(4):
        assert abs(np.mean(noise * np.roll(noise, 1, axis))) < 0.025


def test_each_band_gets_its_own_uniform_gain(apply):
    gains = 2 * apply("band_gain", 0.3, torch.full((200, 13, 8, 8), 0.5)).flatten(2).numpy()
    assert np.ptp(gains, axis=2).max() < 1e-6
    assert stats.kstest(gains[:, :, 0].ravel(), "uniform", (0.7, 0.6)).statistic < 0.035
    assert np.abs(np.corrcoef(gains[:, :, 0].T) - np.eye(13)).max() < 0.3


def test_stain_jitter_scales_and_shifts_each_stain(apply):
    stains = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
    before = np.random.default_rng(0).uniform(0.3, 0.8, (100, 64, 3))
    rgb = torch.from_numpy(np.exp(-before @ stains) - 1 / 255).permute(0, 2, 1).reshape(100, 3, 8, 8)
    jittered = apply("stain", 0.1, rgb).flatten(2).permute(0, 2, 1).double().numpy()
    after = -np.log(jittered + 1 / 255) @ np.linalg.inv(stains)
    fits = [stats.linregress(before[n, :, k], after[n, :, k]) for n in range(100) for k in range(3)]
    assert min(fit.rvalue for fit in fits) > 0.99999
    assert stats.kstest([fit.slope for fit in fits], "uniform", (0.9, 0.2)).statistic < 0.1
    assert stats.kstest([fit.intercept for fit in fits], "uniform", (-0.1, 0.2)).statistic < 0.1


def test_many_bands_are_treated_one_by_one(apply, images):
    bands = images.reshape(2, 12, 20, 28)
    assert_close(apply("hue", 0.3, bands), bands / 255)
    alone = tv.adjust_contrast(bands.reshape(24, 1, 20, 28) / 255, 0.4)
    assert_close(apply("contrast", 0.4, bands), alone.view(bands.shape))
