"""Masks that only their content gives away, and pictures that resemble them."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from augsearch.errors import InputError

SIZE = (64, 80)
COLOURS = np.array([[0, 0, 0], [128, 0, 0], [0, 160, 64], [250, 170, 30]], np.uint8)


def areas(tree):
    picture = Image.new("L", SIZE[::-1])
    for value in (1, 2, 3):
        left, top = tree.noise(2, 36).tolist()
        ImageDraw.Draw(picture).ellipse([left, top, left + 26, top + 22], fill=value)
    return np.asarray(picture)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{n}_0.png", "{n}_1.png"),
        ("2_{n}.png", "1_{n}.png"),
        ("site{k}/scan{n}-1-x.png", "site{k}/scan{n}-2-x.png"),
        ("Image_0{n}L.jpg", "Image_0{n}L_1stHO.png"),
        ("images/{n}.jpg", "masks/000{n}.png"),
        ("images/00{n}.png", "truth/00{n}/001.png"),
    ],
)
def test_a_mask_finds_its_image_by_numbers(read, tree, image, mask):
    expected = {}
    for n in range(6):
        tree.image(name := image.format(n=n, k=n % 2))
        expected[name] = tree.mask(mask.format(n=n, k=n % 2)).tolist()
    found = read(tree.root)
    assert {name: found.mask_of(name).tolist() for name in found.names} == expected


def test_the_first_observer_comes_before_the_second(read, tree):
    masks = []
    for n in range(4):
        tree.image(f"eye{n}.jpg")
        masks.append(tree.mask(f"eye{n}_1stHO.png"))
        tree.mask(f"eye{n}_2ndHO.png")
    assert np.array_equal(read(tree.root).masks, masks)


def test_a_folder_of_empty_masks_is_no_folder_of_images(read, tree):
    for kind, value in (("cracked", 255), ("sound", 0)):
        for n in range(4):
            tree.image(f"{kind}/{n}.jpg")
            tree.mask(f"{kind}/{n}.png", value)
    assert read(tree.root).masks.max(axis=(1, 2)).tolist() == [1] * 4 + [0] * 4


@pytest.mark.parametrize(
    ("name", "shown", "fix"),
    [
        ("b/{n}.jpg", COLOURS, "export them again as PNG"),
        ("b/{n}.jpg", np.array([0, 80, 160, 240], np.uint8), "export them again as PNG"),
        ("b/export{n}7.png", COLOURS, "masks, name each as its image"),
        ("b/export{n}7.png", np.arange(4, dtype=np.uint8), "masks, name each as its image"),
    ],
)
def test_what_may_be_masks_or_a_class_is_refused_with_both_readings(read, tree, name, shown, fix):
    for n in range(6):
        tree.save(f"a/{n}.jpg", tree.noise((*SIZE, 3)))
        tree.save(name.format(n=n), shown[areas(tree)])
    with pytest.raises(InputError, match=f'such as b/.*unlike a/0.jpg.*{fix}.*"folders": "classes"'):
        read(tree.root)
    assert dict(read(tree.root, folders="classes", leaks="keep").dataset.class_counts) == {"a": 6, "b": 6}


@pytest.mark.parametrize(
    ("suffix", "picture"),
    [
        ("jpg", lambda tree: (COLOURS + np.uint8(90))[areas(tree)]),
        ("jpg", lambda tree: (255 - COLOURS)[areas(tree)]),
        ("jpg", lambda tree: COLOURS[tree.noise((4, 4), 4).repeat(16, 0).repeat(20, 1)]),
        (
            "png",
            lambda tree: Image.fromarray((areas(tree) == 1) * np.uint8(255)).filter(
                ImageFilter.GaussianBlur()
            ),
        ),
    ],
    ids=["on a colour", "on white", "without a ground", "soft edges"],
)
def test_level_namesakes_of_a_few_photographs_are_refused(read, tree, suffix, picture):
    for n in range(30):
        tree.save(f"a/{n}.jpg", tree.noise((*SIZE, 3)))
    for n in range(4):
        tree.save(f"b/{n}.{suffix}", np.asarray(picture(tree)))
    with pytest.raises(InputError, match=r"such as b/.*export them again as PNG"):
        read(tree.root)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize("widths", [(1, 9), (1, 1, 5, 9)])
def test_classes_of_line_drawings_are_not_refused(read, tree, suffix, widths):
    for place, width in enumerate(widths):
        for n in range(10):
            picture = Image.new("L", (256, 256))
            ImageDraw.Draw(picture).line(tree.noise(2 * (2 + n % 5)).tolist(), 255, 4 * width)
            picture.resize((64, 64), Image.Resampling.LANCZOS).save(tree.path(f"{place}/{n}.{suffix}"))
    assert len(read(tree.root, leaks="keep").dataset.class_names) == len(widths)


@pytest.mark.parametrize(("first", "ink", "ground"), [(0, 0, 255), (10, 255, 0)])
def test_one_class_of_three_may_hold_drawings(read, tree, first, ink, ground):
    for n in range(6):
        tree.image(f"painting/{n}.png")
        tree.image(f"photo/{n}.png")
        tree.mask(f"sketch/{first + n}.png", ink, ground)
    assert read(tree.root, leaks="keep").labels == ["painting"] * 6 + ["photo"] * 6 + ["sketch"] * 6


def test_masks_among_the_images_are_refused_unless_a_table_labels_them(read, tree):
    for n in range(30):
        (tree.image, tree.mask)[n % 2](f"IMG_{n:03}.png")
    with pytest.raises(InputError, match=r'"folders": "none"'):
        read(tree.root)
    assert len(read(tree.root, folders="none", leaks="keep")) == 30
    table = tree.text("kinds.csv", "file,label\n" + "".join(f"IMG_{n:03},{'ab'[n % 2]}\n" for n in range(30)))
    assert read(tree.root, table, leaks="keep").labels == list("ab" * 15)


@pytest.mark.parametrize(
    ("suffix", "picture"),
    [
        ("png", lambda tree: np.where(areas(tree), 0, 255)),
        ("jpg", lambda tree: np.where(areas(tree), 0, 255)),
        ("png", lambda tree: tree.noise(SIZE, 6)),
        ("jpg", lambda tree: np.where(areas(tree), np.arange(80) * 3 + 10, 0)),
    ],
    ids=["silhouettes", "compressed silhouettes", "dark photographs", "shaded objects on black"],
)
def test_plain_pictures_beside_photographs_stay_a_class(read, tree, suffix, picture):
    for n in range(6):
        tree.save(f"a/{n}.png", tree.noise(SIZE))
        tree.save(f"b/{n + 10}.{suffix}", picture(tree).astype(np.uint8))
    assert read(tree.root, leaks="keep").labels == ["a"] * 6 + ["b"] * 6


def test_binarised_digits_beside_shaded_ones_stay_a_class(read, tree):
    for n in range(6):
        tree.save(f"0/{n}.png", np.where(tree.blob(), tree.noise((16, 24)), 0))
        tree.mask(f"1/{n + 10}.png", 255)
    assert read(tree.root, leaks="keep").labels == ["0"] * 6 + ["1"] * 6


def test_a_dark_channel_is_no_mask(read, tree):
    for n in range(6):
        tree.save(f"{n}_1.png", tree.noise(SIZE))
        tree.save(f"{n}_2.png", tree.noise(SIZE, 6))
    assert set(read(tree.root, leaks="keep").roles.values()) == {"image"}


@pytest.mark.parametrize("has_masks", [True, False])
@pytest.mark.parametrize("name", ["depth/{n}.png", "rgb/{n}_overlay.jpg", "rgb/{n}_superpixels.png"])
def test_maps_of_an_image_are_neither_images_nor_classes(read, tree, name, has_masks):
    masks = [tree.mask(f"labels/{n}.png").tolist() for n in range(6) if has_masks]
    for n in range(6):
        tree.image(f"rgb/{n}.png")
        (tree.mask if "superpixels" in name else tree.image)(name.format(n=n))
    found = read(tree.root)
    assert found.names == [f"rgb/{n}.png" for n in range(6)]
    assert found.masks.tolist() == masks if has_masks else found.dataset.task == "none"


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("depth/{n}.png", "labels/{n}.png"),
        ("photos/{n}.png", "overlays/{n}.png"),
        ("scene_{n}.png", "scene_{n}/instance_000_scene_{n}.png"),
    ],
)
def test_masks_are_found_whatever_the_folders_are_called(read, tree, image, mask):
    masks = [tree.mask(mask.format(n=n)).tolist() for n in range(6)]
    for n in range(6):
        tree.image(image.format(n=n))
    assert read(tree.root).masks.tolist() == masks


def test_many_rare_values_are_classes(read, tree):
    values = [3, 20, *range(50, 150, 10)]
    for n, value in enumerate(values):
        tree.image(f"train/images/{n}.png")
        tree.mask(f"train/masks/{n}.png", value)
    tree.image("test/images/0.png")
    tree.mask("test/masks/0.png", 3)
    assert read(tree.root).dataset.class_names == tuple(map(str, [0, *values]))


def test_numbered_objects_are_one_class(read, tree):
    masks = np.zeros((8, 16, 24), np.uint16)
    for n, mask in enumerate(masks):
        mask[n, : n + 1] = np.arange(1, n + 2)
        tree.image(f"{'train' if n < 7 else 'test'}/{n}_img.png")
        tree.save(f"{'train' if n < 7 else 'test'}/{n}_masks.png", mask)
    found = read(tree.root)
    assert found.dataset.class_names == ("background", "foreground")
    assert np.array_equal(found.masks, np.roll(masks, 1, axis=0) > 0)
    assert read(tree.root, mask_values="0,1,2").dataset.class_names == ("0", "1", "2")
