import numpy as np
import pytest
from PIL import Image

from augsearch.errors import InputError

CLASSES = np.repeat([0, 1, 2], 4)[None].repeat(8, axis=0).astype(np.uint8)
COLOURS = np.array([[0, 0, 0], [0, 128, 0], [128, 0, 0]], np.uint8)


@pytest.fixture
def with_masks(data, write_images):
    def write(*masks, image="images/{}.jpg", mask="masks/{}.png"):
        write_images(data, [image.format(n) for n in range(len(masks))])
        for n, values in enumerate(masks):
            path = data / mask.format(n)
            path.parent.mkdir(parents=True, exist_ok=True)
            (values if isinstance(values, Image.Image) else Image.fromarray(values)).save(path)
        return data

    return write


def palette():
    image = Image.fromarray(CLASSES)
    image.putpalette([9, 9, 9, 255, 0, 0, 0, 0, 255])
    return image


@pytest.mark.parametrize(
    "mask",
    [
        CLASSES,
        palette(),
        CLASSES.astype(np.uint16),
        np.dstack([CLASSES] * 3),
        COLOURS[CLASSES],
        np.dstack([COLOURS[CLASSES], np.full_like(CLASSES, 255)]),
        np.array([0, 128, 255], np.uint8)[CLASSES],
    ],
    ids=["indices", "palette", "16-bit", "equal channels", "rgb", "rgba", "grey levels"],
)
def test_sibling_folders_give_class_indices(read, with_masks, mask):
    found = read(with_masks(mask, mask))
    assert (found.dataset.task, len(found), len(found.dataset.class_names)) == ("segmentation", 2, 3)
    assert np.array_equal(found.masks, [CLASSES, CLASSES])


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_0_and_255_are_two_classes(read, with_masks, suffix):
    found = read(with_masks((CLASSES == 2) * np.uint8(255), mask="masks/{}." + suffix))
    assert found.dataset.class_names == ("background", "foreground")
    assert np.array_equal(found.masks[0], CLASSES == 2)


def test_255_beside_indices_is_ignored_and_the_user_can_choose_another(read, with_masks):
    mask = CLASSES.copy()
    mask[0] = 255
    data = with_masks(mask)
    assert np.array_equal(read(data).masks[0], mask)
    found = read(data, mask_values="2=tool,1=organ", mask_ignore="0,255")
    assert found.dataset.class_names == ("tool", "organ")
    assert found.masks[0, 1, ::4].tolist() == [255, 1, 0]
    assert "unknown" not in found.warnings


@pytest.mark.parametrize("mask", [CLASSES, (CLASSES == 2) * np.uint8(255)], ids=["indices", "0 and 255"])
def test_a_value_that_nobody_declared_is_listed(read, with_masks, mask):
    stray = mask.copy()
    stray[0, 0] = 77
    found = read(with_masks(stray, *[mask] * 5))
    assert "unknown values, which are ignored: 77 (in 1 mask)" in found.warnings
    assert found.masks[:2, 0, 0].tolist() == [255, 0]


def test_a_mask_of_another_size_is_resized_without_new_values(read, with_masks):
    found = read(with_masks(2 * CLASSES.repeat(3, axis=0).repeat(3, axis=1)))
    assert (found.masks[0].tolist(), found.dataset.class_names) == (CLASSES.tolist(), ("0", "2", "4"))
    assert "mask" not in found.warnings


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("train/images/{}.jpg", "train/masks/{}.png"),
        ("imgs/a{}.jpg", "Ground Truth/a{}_mask.png"),
        ("{}.jpg", "{}_mask.png"),
        ("JPEGImages/{}.jpg", "SegmentationClass/{}.png"),
    ],
)
def test_each_image_gets_its_own_mask(read, with_masks, image, mask):
    masks = [np.roll(CLASSES, n) for n in range(3)]
    assert np.array_equal(read(with_masks(*masks, image=image, mask=mask)).masks, masks)


def test_masks_elsewhere_and_only_for_some(read, with_masks, write_images, tmp_path):
    data = with_masks(CLASSES, CLASSES)
    write_images(data, ["images/9.jpg"])
    found = read(data / "images", masks=(data / "masks").rename(tmp_path / "drawn"))
    assert np.array_equal(found.masks, [CLASSES, CLASSES, np.full_like(CLASSES, 255)])
    assert found.targets.tolist() == [[1, 1, 1], [1, 1, 1], [-1, -1, -1]]


def test_masks_are_never_pretrained_on(read, with_masks):
    found = read(with_masks(CLASSES, CLASSES), no_labels=True)
    assert (found.dataset.task, len(found), found.masks) == ("none", 2, None)


def test_masks_that_match_no_image_are_refused(read, with_masks):
    with pytest.raises(InputError, match="Name each mask as its image"):
        read(with_masks(CLASSES, mask="masks/other{}.png"))


@pytest.mark.parametrize("other", ["without_mask", "bare"])
def test_a_class_may_be_called_mask(read, data, write_images, other):
    write_images(data, [f"{folder}/{folder[0]}{n}.png" for folder in ("mask", other) for n in range(4)])
    assert dict(read(data).dataset.class_counts) == {"mask": 4, other: 4}
