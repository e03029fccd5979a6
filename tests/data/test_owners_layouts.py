"""The less common ways in which published sets give their splits and labels."""

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from augsearch.errors import InputError
from tests.data.layouts import encoded


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train_{n}.png", "testA_{n}.png"),
        ("train_val/{n}.png", "TEST/{n}.png"),
        ("trainA/{n}.png", "testA/{n}.png"),
        ("TrainDataset/{n}.png", "TestDataset/{n}.png"),
    ],
)
def test_given_splits_are_kept_and_are_no_classes(read, tree, train, test):
    for n in range(5):
        tree.image(train.format(n=n))
        tree.image(test.format(n=n))
    found = read(tree.root)
    assert ([split == "test" for split in found.splits], found.dataset.task) == (
        [True] * 5 + [False] * 5,
        "none",
    )


def test_splits_inside_train_val_say_more_than_it(read, tree):
    names = [f"{folder}/{n}.png" for folder in ("test", "train_val/train", "train_val/val") for n in range(3)]
    for name in names:
        tree.image(name)
    assert read(tree.root).splits == ["test"] * 3 + ["train"] * 3 + ["validation"] * 3


def test_lists_may_bear_the_name_of_their_data(read, tree):
    for n in range(6):
        tree.image(f"{n}.png")
    for split, numbers in (("train", "012"), ("val", "3"), ("test", "45")):
        tree.text(f"tiles-{split}.txt", "\n".join(f"{n}.jpg" for n in numbers))
    assert read(tree.root).splits == ["train"] * 3 + ["validation"] + ["test"] * 2


@pytest.mark.parametrize("folder", ["images_00{}/images", "Skin_images_part_{}", "fold{}"])
def test_portions_of_a_data_set_are_no_classes(read, tree, folder):
    for n in range(8):
        tree.image(f"{folder.format(n // 4)}/{n}.png")
    assert read(tree.root).dataset.task == "none"
    assert len(read(tree.root, folders="classes").dataset.class_names) == 2


def test_the_initials_of_classes_are_no_classes(read, tree):
    for name in ("a/abbey", "a/airport", "b/bar"):
        for n in range(3):
            tree.image(f"{name}/{n}.png")
    assert read(tree.root).labels == ["abbey"] * 3 + ["airport"] * 3 + ["bar"] * 3


SPLITS = ["train"] * 4 + ["validation"] * 2 + ["test"] * 4


@pytest.mark.parametrize("has_masks", [True, False])
@pytest.mark.parametrize("name", ["metadata.csv", "splits.csv", "{split}.csv"])
def test_tables_give_splits_and_groups_beside_other_labels(read, tree, has_masks, name):
    tables = {}
    for n, split in enumerate(SPLITS):
        tree.image(f"images/{'ab'[n % 2]}/s{n}.png")
        if has_masks:
            tree.mask(f"masks/{'ab'[n % 2]}/s{n}.png")
        head, cell = ("", "") if "{" in name else (",split", f",{split}")
        rows = tables.setdefault(name.format(split=split), [f"image,patient,kind{head}"])
        rows.append(f"s{n},p{n // 2},{n % 2}{cell}")
    for table, rows in tables.items():
        tree.text(table, "\n".join(rows))
    found = read(tree.root)
    assert [found.split_of[f"images/{'ab'[n % 2]}/s{n}.png"] for n in range(10)] == SPLITS
    assert len(set(found.groups)) == 5
    assert found.dataset.class_names == (("0", "1") if has_masks else ("a", "b"))


def test_tables_of_several_folds_or_some_patients_change_nothing(read, tree):
    for n in range(10):
        tree.image(f"images/s{n}.png")
        tree.mask(f"masks/s{n}.png")
    before = read(tree.root).splits
    for name in ("train_fold1.csv", "test_fold2.csv"):
        tree.text(name, "image,patient\ns0,p0\ns1,p0\ns2,p1")
    found = read(tree.root)
    assert (found.splits, found.groups) == (before, None)
    assert "new splits are made" in found.warnings


def test_a_column_of_mask_files_holds_no_classes(read, tree):
    masks = [tree.mask(f"masks/s{n}.png") for n in range(10)]
    for n in range(10):
        tree.image(f"images/s{n}.png")
    rows = (f"images/s{n}.png,masks/s{n}.png,{split}\n" for n, split in enumerate(SPLITS))
    found = read(tree.root, tree.text("pairs.csv", "image,mask,split\n" + "".join(rows)))
    assert (found.splits, found.masks.tolist()) == (SPLITS, np.stack(masks).tolist())


def test_lists_may_name_the_folders_of_videos(read, tree):
    videos = ["bear", "bus", "cows", "dog", "elk"]
    for video in videos:
        for n in range(2):
            tree.image(f"JPEGImages/{video}/{n}.jpg")
            tree.mask(f"Annotations/{video}/{n}.png")
    for split, names in (("train", "bear\nbus"), ("val", "cows"), ("test", "dog\nelk")):
        tree.text(f"ImageSets/{split}.txt", names)
    found = read(tree.root)
    assert (found.splits, found.groups) == (SPLITS, sorted(videos * 2))


@pytest.mark.parametrize(
    ("good", "flawed", "mask"),
    [
        ("{kind}/train/good/{n}.png", "{kind}/test/cut/{n}.png", "{kind}/ground_truth/cut/{n}_mask.png"),
        ("{kind}/train/ok/{n}.bmp", "{kind}/test/ko/{n}.bmp", "{kind}/ground_truth/ko/{n}.png"),
        ("{kind}/Images/Normal/{n}.JPG", "{kind}/Images/Anomaly/{n}.JPG", "{kind}/Masks/Anomaly/{n}.png"),
    ],
)
def test_anomaly_sets_of_several_objects(read, tree, good, flawed, mask):
    expected = {}
    for kind in ("bottle", "cable"):
        for n in range(4):
            tree.image(name := good.format(kind=kind, n=n))
            expected[name] = tree.blob(0).tolist()
            tree.image(name := flawed.format(kind=kind, n=n))
            expected[name] = (tree.mask(mask.format(kind=kind, n=n), 255) // 255).tolist()
    found = read(tree.root, leaks="resplit")
    assert {name: found.mask_of(name).tolist() for name in found.names} == expected


def test_an_anomaly_set_without_masks(read, tree):
    for n in range(4):
        for folder in ("test/crack", "test/good", "train/good"):
            tree.image(f"{folder}/{n}.png")
    found = read(tree.root)
    assert (found.dataset.task, found.splits[:8]) == ("none", ["test"] * 8)
    assert "leaks=resplit" in found.warnings
    assert read(tree.root, leaks="resplit").labels == ["crack"] * 4 + ["good"] * 8


OBJECTS = [["Car"], ["Car", "small-van"], ["small-van"], ["Car"]]
KITTI = "{} 0.00 0 -1.5 5.0 7.3 20.1 30.0 1.6 1.6 3.6 -0.6 1.7 46.7 -1.59\n"


@pytest.mark.parametrize("format", ["kitti", "dota", "retinanet", "createml"])
def test_further_formats_of_boxes(read, tree, format):
    for n, names in enumerate(OBJECTS):
        tree.image(f"image_2/00{n}.png")
        if format == "kitti":
            tree.text(f"label_2/00{n}.txt", "".join(map(KITTI.format, [*names, "DontCare"])))
            tree.text(f"calib/00{n}.txt", "P0: 7.2e2 0 0 1 2")
        elif format == "dota":
            tree.text(f"labelTxt/00{n}.txt", "gsd:0.1\n" + "".join(f"1 2 9 2 9 8 1 8 {x} 0\n" for x in names))
    if format == "retinanet":
        rows = (f"00{n}.png,5,6,{10 + n},12,{name}\n" for n, names in enumerate(OBJECTS) for name in names)
        tree.text("image_2/_annotations.csv", "".join(rows))
    elif format == "createml":
        images = [
            {"image": f"00{n}.png", "annotations": [{"label": x} for x in xs]} for n, xs in enumerate(OBJECTS)
        ]
        tree.text("image_2/_annotations.createml.json", images)
    assert list(read(tree.root).tags.values()) == list(map(set, OBJECTS))


def test_the_colours_of_panoptic_masks_are_no_classes(read, tree):
    for n in range(4):
        tree.image(f"val2017/{n}.jpg")
        tree.mask(f"annotations/panoptic_val2017/{n}.png", 50 + n)
    content = {
        "images": [{"id": n, "file_name": f"{n}.jpg"} for n in range(4)],
        "categories": [{"id": 0, "name": "sky"}, {"id": 1, "name": "sea"}],
        "annotations": [
            {"image_id": n, "segments_info": [{"id": 50 + n, "category_id": n % 2}]} for n in range(4)
        ],
    }
    tree.text("annotations/panoptic_val2017.json", content)
    assert list(read(tree.root).tags.values()) == [{"sky"}, {"sea"}] * 2


@pytest.mark.parametrize(
    ("name", "warning"),
    [("annotations.xml", "named like annotations"), ("train_test_split.txt", "new splits are made")],
)
def test_unread_annotations_and_splits_get_a_warning(read, tree, name, warning):
    for n in range(4):
        tree.image(f"{n}.png")
    assert warning not in read(tree.root).warnings
    tree.text(name, "?")
    assert warning in read(tree.root).warnings


def test_unread_masks_in_arrays_and_shards_get_a_warning(read, tree):
    arrays = {"images": tree.noise((4, 16, 24, 3)), "masks": tree.noise((4, 16, 24), 2)}
    np.savez(tree.path("set.npz"), **arrays)
    with h5py.File(tree.path("set.h5"), "w") as file:
        file.update(arrays)
    for name in ("set.npz", "set.h5"):
        assert "An array of masks is not read" in read(tree.root / name).warnings
    columns = {"input": list(map(encoded, arrays["images"])), "goal": list(map(encoded, arrays["masks"]))}
    pq.write_table(pa.table(columns), tree.path("hub/train-0.parquet"))
    assert "column 'goal' are not read" in read(tree.root / "hub").warnings


def test_the_only_stack_beside_labels_holds_the_images(read, tree):
    with h5py.File(path := tree.path("set.h5"), "w") as file:
        file.update(sen2=(images := tree.noise((4, 16, 24, 3))), label=[0, 1, 1, 0])
    found = read(path)
    assert (found.stored.tolist(), found.labels) == (images.transpose(0, 3, 1, 2).tolist(), list("0110"))
    with h5py.File(path, "a") as file:
        file["sen1"] = images
    with pytest.raises(InputError, match="has the keys label, sen1, sen2"):
        read(path)
