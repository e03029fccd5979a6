"""What an export cannot turn into the policy's views, it refuses."""

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import tv_tensors

from augsearch.exporters.trained import TrainedInput
from augsearch.policy.schema import Policy, View
from augsearch.runs.stored_values import StoredValues
from tests.exporters.views import TARGETS, picture

WHOLE, SIZE = Policy(views=[View()]), (6, 8)
RAMP = np.linspace(0, 1, 6 * 8 * 3).reshape(6, 8, 3)


def run_on(scale, *, is_eight_bit):
    stored = StoredValues(is_eight_bit=is_eight_bit, scale_from="files" if is_eight_bit else "values")
    return {"run": TrainedInput(channels=3, scale=scale, stored=stored)}


def view_of(transform, image):
    (view,) = transform(image)
    return view if isinstance(view, np.ndarray) else view.permute(1, 2, 0).numpy()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("export", "image", "message"),
    [
        ({}, RAMP * 200, "float64 image runs from 0 to 200"),
        ({}, (RAMP * 4 - 2).astype("float16"), "runs from -2 to 2"),
        ({}, np.where(RAMP < 1, RAMP, np.nan), "runs from nan"),
        ({}, (RAMP * 255).astype("int64"), "int64 image runs from 0 to 255"),
        ({}, (RAMP * 1023).astype("uint16"), "runs from 0 to 1023.*would be black"),
        (run_on((0, 255), is_eight_bit=True), (RAMP * 40000).astype("uint16"), "runs from 0 to 40000"),
        ({"scale": (0, 255)}, (RAMP * 4095).astype("uint16"), "runs from 0 to 4095.*far outside"),
        ({"scale": (0, 4095)}, RAMP, "runs from 0 to 1,.*scaled or standardised already"),
        ({"scale": (0, 4095)}, (RAMP * 255).astype("uint8"), "runs from 0 to 255.*cannot hold"),
        ({"scale": (-160, 240)}, (RAMP * 2000).astype("uint16"), "runs from 0 to 2000.*cannot hold"),
        ({"scale": (0, 80)}, RAMP * 300 + 900, "runs from 900 to 1200.*black or white"),
        ({"scale": (7000, 9000)}, RAMP * 4000, "runs from 0 to 4000.*black or white"),
        (run_on((0, 1), is_eight_bit=False), RAMP * 4 - 2, "runs from -2 to 2.*far outside"),
        ({}, RAMP.transpose(2, 0, 1), "has 8 channels"),
        ({}, np.dstack([RAMP, RAMP[..., 0]]), "has 4 channels"),
        ({}, RAMP[None], r"one image \[H, W, C\]"),
    ],
)
def test_values_that_the_scale_would_ruin_are_refused_with_their_range(
    exported, target, export, image, message
):
    with pytest.raises(ValueError, match=message):
        exported(WHOLE, target, SIZE, **export)(image)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("export", "image", "wanted"),
    [
        ({"scale": (0, 255)}, RAMP * 255, RAMP),
        (run_on((0, 255), is_eight_bit=False), RAMP * 255, RAMP),
        ({"scale": (0, 65535)}, np.rint(RAMP * 143).astype(">u2"), RAMP * 143 / 65535),
        ({"scale": (0, 80)}, RAMP * 2000 - 1000, (RAMP * 25 - 12.5).clip(0, 1)),
        ({"scale": (100, 900)}, np.zeros(RAMP.shape, "uint16"), 0 * RAMP),
        ({}, RAMP[::-1], RAMP[::-1]),
    ],
    ids=["floats to 255", "a run on those", "dark", "a narrow window", "blank", "reversed strides"],
)
def test_values_on_the_scale_are_taken(exported, target, export, image, wanted):
    np.testing.assert_allclose(view_of(exported(WHOLE, target, SIZE, **export), image), wanted, atol=1e-5)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("mode", ["P", "RGBA", "CMYK", "YCbCr"])
def test_a_pil_image_gives_its_colours_in_any_mode(exported, target, mode):
    image = Image.fromarray((255 * RAMP).astype("uint8")).convert(mode)
    wanted = np.asarray(image.convert("RGB")) / 255
    np.testing.assert_allclose(view_of(exported(WHOLE, target, SIZE), image), wanted, atol=1e-5)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("given", "channels"), [(1, 3), (3, 1)])
def test_a_run_takes_grey_for_rgb_and_back_as_training_did(exported, target, given, channels):
    mean = (0.2, 0.3, 0.4)[:channels]
    transform = exported(WHOLE, target, SIZE, channels=channels, normalisation=(mean, (0.5,) * channels))
    found = view_of(transform, RAMP[..., :1].repeat(given, 2))
    np.testing.assert_allclose(found, (RAMP[..., :1].repeat(3, 2) - mean) / 0.5, atol=1e-5)


@pytest.mark.parametrize("target", [target for target in TARGETS if target != "albumentations"])
def test_a_mask_is_refused_however_it_is_given(exported, target):
    transform = exported(Policy.load("crop"), target, SIZE)
    view = getattr(transform, "transforms", None) or getattr(transform, "views", transform)
    image, mask = picture(), tv_tensors.Mask(picture(1)[0])
    for function in (transform, view[0]):
        for arguments, named in [
            ((image, mask), {}),
            ((image,), {"mask": mask}),
            (((image, mask),), {}),
            (({"image": image, "mask": mask},), {}),
        ]:
            with pytest.raises(ValueError, match=r"moves no masks.*Augmenter"):
                function(*arguments, **named)


@pytest.mark.parametrize("target", ["torchvision", "lightly"])
def test_a_batch_is_refused_where_it_would_share_one_draw(exported, target):
    with pytest.raises(ValueError, match="share one draw"):
        exported(Policy.load("crop"), target, SIZE)(torch.stack([picture()] * 2))
