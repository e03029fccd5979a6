"""Images and masks, as their owners lay them out."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from augsearch.errors import InputError


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("img_dir/{s}/{n}.jpg", "ann_dir/{s}/{n}.png"),
        ("{s}/{n}.png", "{s}annot/{n}.png"),
        ("{s}/x/{n}.jpg", "{s}/y/{n}.png"),
        ("{s}/1/{n}.png", "{s}/2/{n}.png"),
        ("bilder/{s}/foto_{n}.jpg", "flaechen/{s}/karte_{n}.png"),
        ("{s}/{n}_sat.jpg", "{s}/{n}_water.png"),
        ("{s}/{n}.jpg", "{s}/{n}.png"),
        ("{s}/images/{n}_training.tif", "{s}/1st_manual/{n}_manual1.gif"),
        ("{s}/case{n}/imaging.png", "{s}/case{n}/segmentation.png"),
        ("{s}/01/t00{n}.tif", "{s}/01_GT/SEG/man_seg00{n}.tif"),
        ("JPEGImages/{s}/clip{n}/00000.jpg", "Annotations/{s}/clip{n}/00000.png"),
        ("Kvasir-SEG/{s}/images/cju{n}ab1c.jpg", "Kvasir-SEG/{s}/masks/cju{n}ab1c.png"),
        ("{s}/images/img/{n}.png", "{s}/masks/img/{n}.png"),
        ("{s}/f{n}e0a/images/f{n}e0a.png", "{s}/f{n}e0a/masks/9{n}bc3.png"),
    ],
)
def test_parallel_trees_pair_up_whatever_they_are_called(read, tree, image, mask):
    expected = {}
    for split, n in [("train", n) for n in range(4)] + [("test", n) for n in range(2)]:
        tree.image(name := image.format(s=split, n=n))
        expected[name] = split, tree.mask(mask.format(s=split, n=n))
    found = read(tree.root, leaks="keep")
    assert (sorted(found.names), found.skipped) == (sorted(expected), {})
    for name, (split, values) in expected.items():
        assert np.array_equal(found.mask_of(name), values)
        assert (found.split_of[name] == "test") == (split == "test")


def test_cityscapes(read, tree):
    for split, town in (("train", "ulm"), ("train", "jena"), ("val", "lindau"), ("test", "bonn")):
        for n in range(3):
            name = f"{split}/{town}/{town}_{n:06}_000019"
            tree.image(f"leftImg8bit/{name}_leftImg8bit.png")
            ids = tree.blob(26, 7) if split != "test" else tree.blob(1, 3)
            ids[0] = 2
            tree.save(f"gtFine/{name}_gtFine_labelIds.png", ids)
            tree.save(f"gtFine/{name}_gtFine_color.png", np.dstack([ids * 5, ids * 2, ids]))
            tree.save(f"gtFine/{name}_gtFine_instanceIds.png", ids.astype(np.uint16) * 1000)
            tree.text(f"gtFine/{name}_gtFine_polygons.json", {"objects": []})
    for found in (read(tree.root), read(tree.root / "leftImg8bit", masks=tree.root / "gtFine")):
        assert (found.dataset.class_names, len(found)) == (("road", "car"), 9)
        assert found.splits[6:] == ["validation"] * 3
        assert all("bonn" in name for name in found.skipped)
        assert found.masks[0, :2, 0].tolist() == [255, 0]
    assert read(tree.root, target="instanceIds").dataset.class_names == ("2000", "7000", "26000")


def test_pascal_voc_with_its_lists(read, tree):
    masks = {}
    for n in range(10):
        tree.image(f"VOC2012/JPEGImages/2007_{n:06}.jpg")
        tree.text(
            f"VOC2012/Annotations/2007_{n:06}.xml",
            "<annotation><object><name>cat</name></object></annotation>",
        )
        if n < 8:
            masks[n] = tree.blob(15)
            picture = Image.fromarray(masks[n])
            picture.putpalette(range(240))
            picture.save(tree.path(f"VOC2012/SegmentationClass/2007_{n:06}.png"))
        if n < 9:
            tree.mask(f"VOC2012/SegmentationObject/2007_{n:06}.png")
    lists = {
        "Segmentation/train": range(5),
        "Segmentation/val": range(5, 8),
        "Segmentation/trainval": range(8),
    }
    for name, numbers in (
        lists | {"Main/val": range(4), "Main/train": range(4, 10), "Main/cat_val": [0]}
    ).items():
        tree.text(f"VOC2012/ImageSets/{name}.txt", "".join(f"2007_{n:06}\r\n" for n in numbers))
    found = read(tree.root)
    assert [split == "validation" for split in found.splits] == [5 <= n < 8 for n in range(10)]
    assert np.array_equal(found.masks[:8], [values // 15 for values in masks.values()])
    assert (found.dataset.class_names, np.unique(found.masks[8:]).tolist()) == (("0", "15"), [255])


def test_lists_of_several_folds_are_a_choice(read, tree):
    for n in range(6):
        tree.image(f"images/{n}.png")
    for fold, tested in (("fold0", "01"), ("fold1", "45")):
        tree.text(f"{fold}/test.txt", "\n".join(f"images/{n}.png {int(n) % 2}" for n in tested))
        tree.text(
            f"{fold}/train.txt",
            "\n".join(f"images/{n}.png {n % 2}" for n in range(6) if str(n) not in tested),
        )
    with pytest.raises(InputError, match=r"fold0, fold1 split the images in different ways"):
        read(tree.root)
    found = read(tree.root, split_column="fold1")
    assert ([split == "test" for split in found.splits], found.labels) == (
        [False] * 4 + [True] * 2,
        list("010101"),
    )


@pytest.mark.parametrize("channels", [1, 2])
def test_nnunet(read, tree, channels):
    tree.text("dataset.json", {"labels": {"background": 0, "organ": 1, "both": [1, 2], "ignore": 2}})
    planes, masks = [], []
    for n in range(5):
        planes.append(
            [tree.save(f"imagesTr/la_{n:03}_{c:04}.png", tree.noise((16, 24))) for c in range(channels)]
        )
        masks.append(tree.mask(f"labelsTr/la_{n:03}.png"))
    for c in range(channels):
        tree.save(f"imagesTs/la_009_{c:04}.png", tree.noise((16, 24)))
    found = read(tree.root)
    assert np.array_equal(found.stored, planes)
    assert np.array_equal(found.masks, masks)
    assert (found.dataset.class_names, len(found.skipped)) == (("background", "organ"), 1)


def test_an_anomaly_set(read, tree):
    masks = {}
    for thing in ("bottle", "screw"):
        for n in range(3):
            for folder in ("train/good", "test/good", "test/crack", "test/hole"):
                tree.image(f"{thing}/{folder}/{n:03}.png")
            for defect in ("crack", "hole"):
                masks[f"{thing}/test/{defect}/{n:03}.png"] = tree.mask(
                    f"{thing}/ground_truth/{defect}/{n:03}_mask.png", 255
                )
    found = read(tree.root)
    assert [split == "test" for split in found.splits] == ["/test/" in name for name in found.names]
    assert all(np.array_equal(found.mask_of(name), values // 255) for name, values in masks.items())
    assert (len(found), found.mask_of("screw/test/good/001.png").max()) == (24, 0)
    assert "leaks=resplit" in found.warnings
    assert read(tree.root, leaks="resplit").mask_of("screw/train/good/001.png").max() == 0


def test_several_masks_in_class_folders_are_joined(read, tree):
    for kind in ("benign", "malignant"):
        for n in range(3):
            tree.image(f"{kind}/{kind} ({n}).png")
            first = tree.mask(f"{kind}/{kind} ({n})_mask.png", 255)
    second = tree.mask("malignant/malignant (2)_mask_1.png", 255)
    assert np.array_equal(read(tree.root).masks[5], (first | second) // 255)
    assert read(tree.root, folders="classes").labels == ["benign"] * 3 + ["malignant"] * 3


def test_masks_of_equal_standing_are_a_choice(read, tree):
    for n in range(3):
        tree.image(f"images/{n}.png")
        left = tree.mask(f"leftMask/{n}.png")
        tree.mask(f"rightMask/{n}.png")
    with pytest.raises(InputError, match=r"leftMask/2.png \(left\), rightMask/2.png \(right\)"):
        read(tree.root)
    for options in ({"target": "left"}, {"masks": tree.root / "leftMask"}):
        found = read(tree.root, **options)
        assert (len(found), found.masks[2].tolist()) == (3, left.tolist())
    assert len(read(tree.root, no_labels=True)) == 3


def test_where_masks_and_classes_both_fit_both_are_named(read, tree):
    for n in range(4):
        tree.image(f"cats/{n}.png")
        tree.image(f"dogs/{n}.png")
        tree.mask(f"logos/{n}.png", 200)
    with pytest.raises(InputError, match=r"(?s)masks=.*\"folders\": \"classes\""):
        read(tree.root)
    assert dict(read(tree.root, folders="classes").dataset.class_counts) == {"cats": 4, "dogs": 4, "logos": 4}


def test_drawings_of_few_values_stay_classes(read, tree):
    for n in range(4):
        tree.mask(f"boxes/{n}.png", 255)
        tree.mask(f"holes/{n}.png", 0, 255)
    assert read(tree.root, leaks="keep").labels == ["boxes"] * 4 + ["holes"] * 4


@pytest.mark.parametrize("values", [(1, 2), (1, 255), (7, 26), (100, 200)])
def test_mask_values_need_not_start_at_0(read, tree, values):
    tree.image("images/a.png")
    mask = tree.mask("annotations/trimaps/a.png", values[1], values[0])
    found = read(tree.root)
    assert found.dataset.class_names == tuple(map(str, values))
    assert np.array_equal(found.masks[0], mask == values[1])


def test_a_stack_of_masks_lies_over_its_stack(read, tree):
    masks = np.stack([tree.blob() for _ in range(5)])
    tifffile.imwrite(
        tree.path("train-volume.tif"), tree.noise((5, 16, 24)), metadata=None, photometric="minisblack"
    )
    tifffile.imwrite(tree.path("train-labels.tif"), masks, metadata=None, photometric="minisblack")
    assert np.array_equal(read(tree.root).masks, masks)


def test_a_class_may_be_called_after_a_mask_and_shown_on_white(read, tree):
    for name in ("cap", "scarf", "ski_mask"):
        for n in range(3):
            tree.save(
                f"{name}/{n}.png", np.pad(tree.noise(), ((12, 12), (12, 12), (0, 0)), constant_values=255)
            )
    assert read(tree.root).dataset.class_names == ("cap", "scarf", "ski_mask")
