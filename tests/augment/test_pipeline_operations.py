"""The operations that users' pipelines brought, against the libraries that those pipelines use."""

import io
import math

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage, stats
from sklearn.datasets import load_sample_image
from torchvision.transforms import v2

from augsearch.augment.functions import apply_operation
from augsearch.augment.sampled import sample_views
from augsearch.policy.operations import operation
from tests.augment.policies import always

PHOTO = load_sample_image("china.jpg")
MAGNITUDES = {
    "erase": 0.2,
    "clahe": 8,
    "gamma": 0.6,
    "elastic": 0.03,
    "motion_blur": 0.2,
    "jpeg": 30,
    "downscale": 0.4,
}


def photo(height, width):
    return cv2.resize(PHOTO, (width, height), interpolation=cv2.INTER_AREA)


def applied(name, magnitude, images):
    return sample_views(always(name, magnitude), images, tuple(images.shape[2:]), (0,))[0]


def on_array(name, magnitude, array):
    """In levels from 0 to 255, shaped like `array`."""
    images = torch.from_numpy(np.atleast_3d(array).copy()).permute(2, 0, 1)[None]
    return 255 * applied(name, magnitude, images)[0].permute(1, 2, 0).numpy().reshape(array.shape)


def through_pillow(array, quality):
    Image.fromarray(array).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file)).astype(float)


@pytest.mark.parametrize(("size", "tiles"), [((128, 160), 8), ((75, 96), 8), ((37, 50), 4), ((9, 30), 1)])
@pytest.mark.parametrize("limit", [1, 4, 40])
def test_clahe_is_opencvs_but_for_its_rounding(size, tiles, limit):
    grey = photo(*size)[..., 1].copy()
    expected = cv2.createCLAHE(limit, (tiles, tiles)).apply(grey)
    assert np.abs(on_array("clahe", limit, grey) - expected).max() <= 1


def test_clahe_changes_the_lightness_of_rgb_and_no_colour():
    rgb = photo(128, 160) // 2 + 50
    before, after = (
        cv2.cvtColor(each.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
        for each in (rgb, on_array("clahe", 3, rgb))
    )
    expected = cv2.createCLAHE(3, (8, 8)).apply((2.55 * before[..., 0]).round().astype(np.uint8)) / 2.55
    assert np.abs(after[..., 0] - expected).mean() < 0.1 * np.abs(before[..., 0] - expected).mean()
    assert np.abs(after - before)[..., 1:].mean() < 0.2


@pytest.mark.parametrize("size", [(64, 80), (67, 83), (20, 28)])
@pytest.mark.parametrize("quality", [1, 25, 60, 90])
def test_jpeg_loses_what_libjpeg_loses(size, quality):
    """libjpeg's integer transform rounds a few coefficients the other way."""
    for array in (photo(*size), photo(*size)[..., 1].copy()):
        expected = through_pillow(array, quality)
        error = np.abs(on_array("jpeg", quality, array) - expected).mean()
        assert error < min(0.6, 0.15 * np.abs(array - expected).mean())


@pytest.mark.parametrize("exponent", [0.1, 0.7, 2.5])
def test_gamma_is_torchvisions_on_every_sixteen_bit_level(exponent):
    levels = torch.arange(65536).view(1, 1, 256, 256)
    expected = v2.functional.adjust_gamma(levels / 65535, exponent)
    torch.testing.assert_close(applied("gamma", exponent, levels.to(torch.uint16)), expected)


@pytest.mark.parametrize("factor", [0.01, 0.2, 0.6])
def test_downscale_is_pillows_nearest_both_ways(factor):
    image = Image.fromarray(photo(25, 35))
    small = [max(1, round(factor * side)) for side in image.size]
    expected = image.resize(small, Image.Resampling.NEAREST).resize(image.size, Image.Resampling.NEAREST)
    np.testing.assert_allclose(on_array("downscale", factor, np.asarray(image)), expected, atol=1e-3)


def boxes_of(erased):
    """Top, left, height and width of each image's one box."""
    rows, columns = erased.any(dim=2), erased.any(dim=1)
    assert torch.equal(erased, rows[:, :, None] & columns[:, None])
    return torch.stack([rows.byte().argmax(1), columns.byte().argmax(1), rows.sum(1), columns.sum(1)], dim=1)


def test_erased_boxes_are_drawn_as_torchvisions():
    torch.manual_seed(0)
    views = applied("erase", 0.2, torch.ones(500, 2, 40, 56))
    eraser = v2.RandomErasing(p=1, scale=(0.2, 0.2))
    expected = boxes_of(torch.cat([eraser(torch.ones(1, 40, 56)) for _ in range(500)]) == 0)
    assert views.unique().tolist() == [0, 1]
    assert torch.equal(views[:, 0], views[:, 1])
    for ours, theirs in zip(boxes_of(views[:, 0] == 0).T, expected.T, strict=True):
        assert stats.ks_2samp(ours, theirs, method="asymp").statistic < 0.1


@pytest.mark.parametrize("size", [(32, 32), (16, 90)])
@pytest.mark.parametrize("share", [0.6, 1])
def test_a_large_box_keeps_its_area(size, share):
    erased = 1 - applied("erase", share, torch.ones(50, 1, *size)).mean(dim=(1, 2, 3))
    assert erased.tolist() == pytest.approx([share] * 50, abs=0.03)


def test_motion_blur_spreads_a_point_along_a_line_in_any_direction():
    point = torch.zeros(200, 1, 61, 81)
    point[:, :, 30, 40] = 1
    spread = applied("motion_blur", 15 / 61, point)[:, 0].double().numpy()
    offsets = np.indices((61, 81)) - np.array([30, 40])[:, None, None]
    variances, axes = np.linalg.eigh(np.einsum("nyx,iyx,jyx->nij", spread, offsets, offsets, optimize=True))
    assert spread.sum(axis=(1, 2)) == pytest.approx(1, abs=1e-4)
    assert np.abs(np.einsum("nyx,iyx->ni", spread, offsets)).max() < 1e-3
    # A uniform line of length L has the variance L^2 / 12.
    assert variances[:, 1] == pytest.approx(15**2 / 12, rel=0.08)
    assert variances[:, 0].max() < 0.25
    angles = np.arctan2(axes[:, 0, 1], axes[:, 1, 1]) % math.pi
    assert stats.kstest(angles, "uniform", (0, math.pi)).statistic < 0.1


def test_motion_blur_is_scipys_convolution_with_mirrored_edges():
    images = torch.zeros(1, 2, 30, 41)
    images[0, 0, 15, 20], images[0, 1] = 1, torch.from_numpy(photo(30, 41)[..., 0] / 255)
    spread, blurred = applied("motion_blur", 0.25, images)[0].numpy()
    expected = ndimage.convolve(images[0, 1].numpy(), spread[10:21, 15:26], mode="mirror")
    np.testing.assert_allclose(blurred, expected, atol=1e-5)


def test_elastic_shifts_are_uniform_at_the_grids_points_and_bicubic_between():
    """A picture of coordinates shows where each pixel was read. At this size, the points lie on pixels."""
    places = torch.from_numpy(np.indices((40, 56))).float()
    shifts = (56 * applied("elastic", 0.04, (places / 56).expand(60, -1, -1, -1)) - places).numpy()
    points = shifts[:, :, 2::5, 3::7]
    assert stats.kstest(points.ravel(), "uniform", (-1.6, 3.2)).statistic < 0.02
    assert abs(np.corrcoef(points[:, 0].ravel(), points[:, 1].ravel())[0, 1]) < 0.05
    expected = cv2.resize(points[0, 0].copy(), (56, 40), interpolation=cv2.INTER_CUBIC)
    np.testing.assert_allclose(shifts[0, 0, 3:-3, 3:-3], expected[3:-3, 3:-3], atol=1e-3)


@pytest.mark.parametrize("name", [name for name in MAGNITUDES if name != "jpeg"])
def test_sixteen_bits_keep_their_depth(name):
    ramp = torch.arange(64 * 64).view(1, 1, 64, 64).add(20_000).to(torch.uint16)
    # At 8 bits, the ramp has 17 levels.
    assert len((65535 * applied(name, MAGNITUDES[name], ramp)).round().unique()) > 600


@pytest.mark.parametrize("name", MAGNITUDES)
def test_many_bands_are_treated_as_grey_images_with_one_draw(images, name):
    bands = images[:2].reshape(1, 6, 20, 28)
    alone = torch.cat([applied(name, MAGNITUDES[name], band) for band in bands.split(1, dim=1)], dim=1)
    torch.testing.assert_close(applied(name, MAGNITUDES[name], bands), alone)


def test_the_gradient_of_an_erased_share_on_paper():
    shares = torch.tensor([0, 0.1, 0.5], requires_grad=True)
    views = apply_operation("erase", torch.full((3, 1, 20, 28), 0.7), shares, torch.arange(3))
    # The mean is 0.7 (1 - share).
    views.mean(dim=(1, 2, 3)).sum().backward()
    assert shares.grad.tolist() == pytest.approx([-0.7] * 3)


@pytest.mark.parametrize("name", [name for name in MAGNITUDES if name != "erase"])
def test_the_gradient_says_that_a_stronger_magnitude_changes_more(name):
    images = torch.from_numpy(photo(64, 64)).permute(2, 0, 1).expand(4, -1, -1, -1) / 255
    images = images.index_fill(2, torch.tensor([0]), 0).requires_grad_()
    magnitudes = torch.full((4,), float(MAGNITUDES[name]), requires_grad=True)
    views = apply_operation(name, images, magnitudes, torch.arange(4))
    (views - images.detach()).square().sum().backward()
    assert ((magnitudes.grad * (MAGNITUDES[name] - operation(name).neutral)) > 0).all()
    assert images.grad.isfinite().all()
    assert images.grad.any()
