import numpy as np
import pytest
from PIL import Image

import augsearch
from augsearch.data.letterbox import same_aspect
from augsearch.data.source import Source
from augsearch.errors import InputError
from augsearch.experiment.session import open_session
from augsearch.settings.model import Settings


def disc(height, width, radius=10):
    """White, on dark noise."""
    y, x = np.mgrid[:height, :width] + 0.5
    noise = np.random.default_rng(height).integers(60, size=(height, width))
    return np.where(np.hypot(y - height / 2, x - width / 2) < radius, 255, noise).astype(np.uint8)


def extent(image):
    bright = image > 0.6
    return int(bright.any(axis=1).sum()), int(bright.any(axis=0).sum())


def save(folder, name, values, **options):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(values).save(folder / name, **options)


@pytest.mark.parametrize("deep", [False, True])
def test_a_circle_stays_a_circle_and_no_corner_is_lost(read, data, deep):
    for name, size in {"a": (40, 60), "b": (80, 40), "c": (40, 120)}.items():
        save(data, f"{name}.png", disc(*size) * np.uint16(257) if deep else disc(*size))
    cornered = disc(80, 40, radius=0)
    cornered[:8, :8] = cornered[-8:, -8:] = 255
    save(data, "d.png", cornered * np.uint16(257) if deep else cornered)
    images = read(data, size=(40, 60)).images[..., 0]
    assert [extent(image) for image in images] == [(20, 20), (10, 10), (10, 10), (8, 8)]
    assert extent(read(data, size=(40, 60), resize="stretch").images[1, ..., 0]) == (10, 30)


def test_blank_margins_go_before_an_upright_picture_shrinks(read, data):
    upright = np.where(disc(60, 40) == 255, 255, 30).astype(np.uint8)
    save(data, "a.png", upright)
    upright[0, 7] = 31
    save(data, "b.png", upright)
    found = read(data, size=(40, 60))
    assert extent(found.images[0, ..., 0]) == (20, 20)
    assert extent(found.images[1, ..., 0]) == pytest.approx((13, 13), abs=1)
    assert found.stored[0, 0, :, :10].tolist() == [[30] * 10] * 40


def test_padding_counts_in_no_statistic(read, data):
    picture = disc(40, 24)
    save(data, "a.png", np.dstack([picture] * 3))
    dataset = read(data, size=(40, 90)).dataset
    assert dataset.mean == pytest.approx([picture.mean() / 255] * 3)
    assert dataset.std == pytest.approx([picture.std() / 255] * 3)
    assert dataset.grey


@pytest.mark.parametrize(("resize", "expected"), [("pad", (20, 20)), ("stretch", (40, 80))])
def test_the_cache_takes_the_aspect_of_a_given_size(data, resize, expected):
    for n in range(3):
        save(data, f"{n}.png", disc(60, 120, 10 + n))
    session = open_session(
        Source(data), Settings(size="10x10" if resize == "pad" else "20x20", resize=resize)
    )
    assert session.dataset.development.pixels.shape[2:] == expected


@pytest.mark.parametrize(
    ("exact", "rounded", "same"),
    [
        ((480, 854), (32, 57), True),
        ((480, 854), (32, 56), True),
        ((480, 854), (32, 54), False),
        ((100, 101), (101, 100), False),
    ],
)
def test_aspects_agree_within_rounding(exact, rounded, same):
    assert same_aspect(exact, rounded) is same


def pairs(data, masks, suffix="png", **options):
    for n, mask in enumerate(masks):
        save(data, f"images/{n}.png", disc(*mask.shape[:2], radius=5 + n))
        save(data, f"masks/{n}.{suffix}", mask, **options)
    return data


def test_a_mask_lies_on_its_image_and_its_padding_is_ignored(read, data):
    pairs(data, [disc(40, 60), disc(80, 42)])
    save(data, "masks/0.png", np.uint8(disc(40, 60, 5) == 255))
    save(data, "images/1.png", disc(80, 42, 20))
    save(data, "masks/1.png", np.uint8(disc(20, 10, 5) == 255))
    found = read(data, size=(40, 60))
    assert (found.masks[1] != 255).sum(axis=1).tolist() == [21] * 40
    assert ((found.masks == 1) != (found.images[..., 0] > 0.6)).mean() < 0.015
    assert "mask" not in found.warnings


@pytest.mark.parametrize("fault", ["cropped", "tag on the image", "tag on the mask"])
def test_a_mask_of_another_aspect_is_refused_by_name(read, data, fault):
    mask, turned = np.uint8(disc(40, 60) == 255), Image.Exif()
    turned[274] = 6
    pairs(data, [mask] * 3)
    if fault == "cropped":
        save(data, "masks/1.png", mask[:, :56])
    else:
        save(data, "images/1.png" if "image" in fault else "masks/1.png", mask, exif=turned)
    with pytest.raises(InputError, match=r"1 mask .* masks/1.png is \d+x\d+ and images/1.png is"):
        read(data)


CLASSES = np.zeros((64, 80), np.uint8)
CLASSES[5:27, 3:30], CLASSES[37:60, 45:70] = 1, 2
LOSSY = {"jpg": {}, "webp": {}, "avif": {}, "tif": {"compression": "jpeg"}}


@pytest.mark.parametrize("suffix", LOSSY)
@pytest.mark.parametrize(
    "levels",
    [[0, 1, 1], [0, 1, 2], [0, 128, 255], [0, 30, 255], [[0, 0, 0], [255, 255, 0], [0, 255, 255]]],
    ids=str,
)
def test_lossy_masks_of_other_values_are_refused(read, data, suffix, levels):
    pairs(data, [np.uint8(levels)[CLASSES]] * 2, suffix, **LOSSY[suffix])
    with pytest.raises(InputError, match=f"blurred the classes of 2 masks together: masks/0.{suffix}"):
        read(data)


def test_a_third_class_in_one_lossy_mask_of_many_is_refused(read, data):
    masks = [np.uint8([0, 255, 255])[CLASSES]] * 7 + [np.uint8([0, 1, 255])[CLASSES]]
    with pytest.raises(InputError, match=r"1 mask together: masks/7\.jpg"):
        read(pairs(data, masks, "jpg"))


@pytest.mark.parametrize(
    ("suffix", "options"),
    [("jpg", {"quality": 95}), ("jpg", {"quality": 30}), ("tif", {"compression": "jpeg"})],
)
def test_lossy_black_and_white_masks_are_read(read, data, suffix, options):
    truth = np.stack([disc(64, 80, 20) == 255, CLASSES > 0, CLASSES > 9])
    found = read(pairs(data, truth * np.uint8(255), suffix, **options))
    assert found.dataset.class_names == ("background", "foreground")
    assert (found.masks != truth).mean() < 0.001
    with pytest.raises(InputError, match="Only masks of 0 and 255"):
        read(data, mask_values="0,1,255")


def test_lossless_webp_keeps_its_classes(read, data):
    assert np.array_equal(read(pairs(data, [CLASSES], "webp", lossless=True)).masks[0], CLASSES)


@pytest.mark.parametrize(("top", "settings"), [(0, {}), (1, {"mask_ignore": "0"})])
def test_masks_of_a_single_class_are_not_scored(data, top, settings):
    with pytest.raises(InputError, match="hold a single class"):
        augsearch.evaluate(pairs(data, [CLASSES.clip(0, top)] * 12), "untrained", settings=settings)
