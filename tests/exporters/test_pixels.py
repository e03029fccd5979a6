"""With fixed magnitudes, an export gives Augmenter's pixels."""

import numpy as np
import pytest
import torch
from PIL import Image

from augsearch.policy.operations import operation, operations
from augsearch.policy.schema import Crop, Policy, View
from tests.exporters.views import DISTINCT_TARGETS, TARGETS, one_step, picture, reference, views_of

SIZE = (20, 28)
TOLERANCE = 5e-5
# kornia and OpenCV weigh red by 0.299, where torchvision has 0.2989.
GREY_TOLERANCE = 3e-4
RANDOM = {"noise", "stain", "band_gain", "erase", "elastic", "motion_blur"}
"""These draw more than a magnitude, so only their distributions can be compared."""
# Any operation that is not listed is tried at both ends of its search range and between them.
MAGNITUDES = {
    record.name: np.linspace(*record.search_range, 4).tolist() if record.has_magnitude else (None,)
    for record in operations()
    if not record.is_own and record.name not in RANDOM
} | {
    "rotate": (-135, 17),
    "shear_x": (-1.5, 0.3),
    "shear_y": (-1.5, 0.3),
    "translate_x": (-0.33, 0.1),
    "translate_y": (-0.33, 0.12),
    "brightness": (0, 0.6, 3),
    "brightness_add": (-0.4, 0.3),
    "contrast": (0, 0.6, 3),
    "saturation": (0, 0.6, 3),
    "saturation_hsv": (0, 0.6, 3),
    "hue": (-0.5, 0.13),
    "solarize": (0, 0.45),
    "posterize": (0, 2.5, 7.6),
    "sharpness": (0, 0.6, 3),
    "blur": (0, 0.03, 0.25),
    "clahe": (0, 4, 256),
    "jpeg": (1, 40, 100),
}
WHOLE = Policy(views=[View()])


def largest_difference(transform, target, policy, size, image):
    found, wanted = views_of(transform, target, image), reference(policy, size, image)
    assert [(view.shape, view.dtype) for view in found] == [(v.shape[1:], v.dtype) for v in wanted]
    return max(float((one - other[0]).abs().max()) for one, other in zip(found, wanted, strict=True))


def each_alone(steps):
    """One view for each step, so that one export serves them all."""
    return Policy(views=[one_step(name, None if m is None else (m, m)).views[0] for name, m in steps])


@pytest.mark.parametrize("target", DISTINCT_TARGETS)
@pytest.mark.parametrize("channels", [1, 2, 3, 5, 128])
def test_each_operation_gives_augmenters_pixels(exported, target, channels):
    steps = [(name, magnitude) for name, magnitudes in MAGNITUDES.items() for magnitude in magnitudes]
    policy, image = each_alone(steps), picture(channels)
    found = views_of(exported(policy, target, SIZE, channels=channels), target, image)
    wrong = {}
    for step, view, wanted in zip(steps, found, reference(policy, SIZE, image), strict=True):
        assert (view.shape, view.dtype) == (wanted.shape[1:], torch.float32), step
        uses_grey = step[0] in ("grey", "saturation", "contrast") and target != "torchvision"
        if step[0] == "jpeg":
            # Exports use libjpeg, whose integer transform rounds a few coefficients the other way.
            assert (view - wanted[0]).abs().mean() < 1.5 / 255, step
        elif not (difference := (view - wanted[0]).abs().max()) < (
            GREY_TOLERANCE if uses_grey else TOLERANCE
        ):
            wrong[step] = float(difference)
    assert not wrong


@pytest.mark.parametrize("target", DISTINCT_TARGETS)
def test_a_magnitude_that_is_off_by_a_fifth_shows(exported, target):
    steps = [(name, each[1]) for name, each in MAGNITUDES.items() if operation(name).has_magnitude]
    found = views_of(
        exported(each_alone((name, 0.8 * m) for name, m in steps), target, SIZE), target, picture()
    )
    for step, view, wanted in zip(steps, found, reference(each_alone(steps), SIZE, picture()), strict=True):
        assert (view - wanted[0]).abs().max() > 30 * GREY_TOLERANCE, step


@pytest.mark.parametrize("target", DISTINCT_TARGETS)
@pytest.mark.parametrize("size", [(7, 9), (12, 40), (43, 43)])
def test_crops_are_resized_with_the_same_antialiasing(exported, target, size):
    # No box of the whole area has this ratio, so each library falls back on the same central one.
    central = Crop(scale=(1, 1), ratio=(0.5, 0.5), relative_ratio=True)
    policy = Policy(views=[View(), View(crop=central), View(relative_size=0.5)])
    assert largest_difference(exported(policy, target, size), target, policy, size, picture()) < TOLERANCE


@pytest.mark.parametrize("target", DISTINCT_TARGETS)
@pytest.mark.parametrize("size", [(3, 3), (2, 5)])
def test_tiny_views_take_the_largest_blur(exported, target, size):
    policy = each_alone([("blur", 0.25), ("sharpness", 2), ("rotate", 30)])
    assert largest_difference(exported(policy, target, size), target, policy, size, picture()) < TOLERANCE


@pytest.mark.parametrize("target", DISTINCT_TARGETS)
def test_flat_images_stay_finite_and_unstretched(exported, target):
    policy = each_alone([("autocontrast", None), ("equalize", None), ("hue", 0.2), ("saturation_hsv", 2)])
    transform = exported(policy, target, (9, 11))
    for level in (0, 77, 255):
        image = torch.full((3, *SIZE), level, dtype=torch.uint8)
        assert largest_difference(transform, target, policy, (9, 11), image) < TOLERANCE


@pytest.mark.parametrize("target", TARGETS)
def test_every_stated_input_type_gives_the_same_view(exported, target):
    transform, image = exported(WHOLE, target, SIZE), picture()
    for given in (image, (image.int() * 257).to(torch.uint16), image / 255, image.double() / 255):
        torch.testing.assert_close(views_of(transform, target, given)[0], image / 255)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("channels", [1, 3])
def test_pil_images_and_arrays_are_taken(exported, target, channels):
    transform, array = (
        exported(WHOLE, target, SIZE, channels=channels),
        picture(channels).permute(1, 2, 0).numpy(),
    )
    for given in (array, array.squeeze(), Image.fromarray(array.squeeze())):
        (view,) = transform(given)
        found = view if target == "albumentations" else view.permute(1, 2, 0).numpy()
        np.testing.assert_allclose(found, array / 255, atol=1e-6)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("channels", [1, 3, 13])
def test_stored_values_are_scaled_and_then_normalised(exported, target, channels):
    mean, std = torch.linspace(0.2, 0.6, channels), torch.linspace(0.1, 0.3, channels)
    normalisation = tuple(mean.tolist()), tuple(std.tolist())
    transform = exported(
        WHOLE, target, SIZE, channels=channels, normalisation=normalisation, scale=(900, 3000)
    )
    stored = picture(channels).int() * 16
    wanted = (((stored - 900) / 2100).clamp(0, 1) - mean[:, None, None]) / std[:, None, None]
    for dtype in (torch.uint16, torch.int16, torch.float32):
        torch.testing.assert_close(
            views_of(transform, target, stored.to(dtype))[0], wanted, atol=1e-4, rtol=0
        )


@pytest.mark.parametrize("target", DISTINCT_TARGETS)
def test_missing_values_become_black_as_in_training(exported, target):
    image = torch.tensor([[[torch.nan, torch.inf, 3e38], [-10, 0, 20]]])
    (view,) = views_of(exported(WHOLE, target, (2, 3), channels=1, scale=(-10, 30)), target, image)
    assert view.tolist() == [[[0, 0, 0], [0, 0.25, 0.75]]]
