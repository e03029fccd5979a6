"""Boxes and polygons, in the files of COCO, YOLO, Pascal VOC and LabelMe."""

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from augsearch.data.discover.annotations import coco
from augsearch.errors import InputError

OBJECTS = [["cat"], ["no", "cat"], [], ["no", "no"]]
BOXES = {"cat": (2, 4, 20, 12), "no": (6, 6, 12, 8)}
"""Left, top, right and bottom. The small one lies on the large one."""
NUMBERS = {"cat": 0, "no": 1}


def corners(name):
    left, top, right, bottom = BOXES[name]
    return [left, top, right, top, right, bottom, left, bottom]


def drawn(names):
    values = np.zeros((16, 24), np.uint8)
    for name in sorted(set(names)):
        left, top, right, bottom = BOXES[name]
        values[top:bottom, left:right] = NUMBERS[name] + 1
    return values


def coco_file(segmentation=lambda name: [], prefix=""):
    annotations = [
        {"image_id": 10 + n, "category_id": 7 + NUMBERS[name], "segmentation": segmentation(name)}
        | {"area": str(drawn([name]).astype(bool).sum())}
        for n, names in enumerate(OBJECTS)
        for name in names
    ]
    images = [{"id": 10 + n, "file_name": f"{prefix}{n}.png", "height": 16, "width": 24} for n in range(4)]
    categories = [{"id": 0, "name": "unused"}, {"id": 7, "name": "cat"}, {"id": 8, "name": "no"}]
    return {"images": images, "annotations": annotations, "categories": categories}


def write_coco(tree, split, polygons):
    tree.text(f"annotations/instances_{split}2017.json", coco_file(lambda name: [corners(name)] * polygons))
    tree.text(f"annotations/captions_{split}2017.json", {"images": [], "annotations": [{"image_id": 10}]})
    return f"{split}2017/{{}}.png"


def write_roboflow(tree, split, polygons):
    tree.text(f"{split}/_annotations.coco.json", coco_file(lambda name: [corners(name)] * polygons))
    return f"{split}/{{}}.png"


def write_yolo(tree, split, polygons):
    tree.text("data.yaml", "path: ../set\nnames:\n  0: cat\n  1: no\n")
    for n, names in enumerate(OBJECTS):
        shapes = [np.divide(corners(name), [24, 16] * 4) if polygons else [0.5] * 4 for name in names]
        lines = [
            " ".join(map(str, [NUMBERS[name], *shape])) for name, shape in zip(names, shapes, strict=True)
        ]
        if lines:
            tree.text(f"labels/{split}/{n}.txt", "\n".join(lines))
    return f"images/{split}/{{}}.png"


def write_voc(tree, split, polygons):
    for n, names in enumerate(OBJECTS):
        objects = "".join(
            f"<object><name>{name}</name><part><name>ear</name></part></object>" for name in names
        )
        tree.text(
            f"Annotations/{split}{n}.xml",
            f"<?xml version='1.0' encoding='utf-8'?><annotation>{objects}</annotation>",
        )
    tree.text(f"ImageSets/Main/{split}.txt", "\n".join(f"{split}{n}" for n in range(4)))
    return f"JPEGImages/{split}{{}}.png"


def write_labelme(tree, split, polygons):
    for n, names in enumerate(OBJECTS):
        shapes = [
            {"label": name, "points": np.reshape(corners(name), (4, 2)).tolist()} for name in sorted(names)
        ]
        tree.text(f"{split}/{n}.json", {"shapes": shapes, "imageHeight": 16, "imageWidth": 24})
    return f"{split}/{{}}.png"


def write(tree, annotate, polygons):
    patterns = [annotate(tree, split, polygons) for split in ("train", "test")]
    names = [pattern.format(n) for pattern in patterns for n in range(4)]
    for name in names:
        tree.image(name)
    return names


@pytest.mark.parametrize("annotate", [write_coco, write_roboflow, write_yolo, write_voc])
def test_the_classes_of_boxes_are_labels(read, tree, annotate):
    names = write(tree, annotate, polygons=False)
    found = read(tree.root)
    assert (found.dataset.task, found.dataset.class_names, found.skipped) == ("multilabel", ("cat", "no"), {})
    assert found.tags == dict(zip(names, map(set, OBJECTS * 2), strict=True))
    assert [found.split_of[name] == "test" for name in names] == [False] * 4 + [True] * 4


@pytest.mark.parametrize("annotate", [write_coco, write_yolo, write_labelme])
def test_polygons_are_masks(read, tree, annotate):
    names = write(tree, annotate, polygons=True)
    found = read(tree.root)
    assert found.dataset.class_names == ("background", "cat", "no")
    assert np.array_equal([found.mask_of(name) for name in names], [drawn(each) for each in OBJECTS * 2])
    assert read(tree.root, target="boxes").tags[names[1]] == {"cat", "no"}


def test_run_lengths_in_a_file_that_the_user_names(read, tree, tmp_path):
    def runs(name):
        encoded = coco_mask.encode(np.asfortranarray(drawn([name]).clip(0, 1)))
        return {"size": [16, 24], "counts": encoded["counts"].decode()}

    for n in range(4):
        tree.image(f"pictures/{n}.png")
    found = read(tree.root / "pictures", tree.text("all.json", coco_file(runs, "C:\\export\\")))
    assert np.array_equal(found.masks, [drawn(each) for each in OBJECTS])


def test_test_data_brings_its_own_annotations(read, tree):
    write(tree, write_roboflow, polygons=True)
    found = read(tree.root / "train", test=tree.root / "test")
    assert np.array_equal(found.masks, [drawn(each) for each in OBJECTS * 2])


def test_boxes_that_repeat_the_folders_leave_them_the_classes(read, tree):
    for n in range(4):
        tree.image(f"images/n0{n % 2}/{n}.png")
        tree.text(
            f"boxes/n0{n % 2}/{n}.xml", f"<annotation><object><name>{n % 2}</name></object></annotation>"
        )
    assert read(tree.root).labels == ["n00", "n00", "n01", "n01"]


def test_a_table_of_boxes_gives_labels(read, tree):
    rows = [f"{n}.png,24,16,{name},1,2,{3 + n},4" for n, names in enumerate(OBJECTS) for name in names]
    tree.text("_annotations.csv", "\n".join(["filename,width,height,class,xmin,ymin,xmax,ymax", *rows]))
    for n in range(4):
        tree.image(f"{n}.png")
    assert list(read(tree.root).tags.values()) == [{"cat"}, {"cat", "no"}, None, {"no"}]


def test_captions_are_no_labels(read, tree):
    for n in range(4):
        tree.image(f"{n}.png")
        tree.text(f"{n}.txt", f"{n} cats on a mat")
    found = read(tree.root)
    assert (found.dataset.task, found.roles["0.txt"]) == ("none", "sidecar")


@pytest.mark.parametrize(
    ("annotate", "name", "change", "message"),
    [
        (write_yolo, "labels/test/0.txt", lambda text: text + "\n0 12 8 4 4", "0.txt, line 2"),
        (write_yolo, "labels/test/0.txt", lambda text: "2" + text[1:], "has the class 2"),
        (write_voc, "Annotations/test0.xml", lambda text: text[:-4], "not valid XML"),
        (write_roboflow, "test/_annotations.coco.json", lambda text: text[:-200], "not valid JSON"),
        (
            write_roboflow,
            "test/_annotations.coco.json",
            lambda text: text.replace('"id": 8', '"id": 9'),
            "category_id 8",
        ),
    ],
)
def test_a_faulty_annotation_is_named(read, tree, annotate, name, change, message):
    write(tree, annotate, polygons=False)
    tree.text(name, change((tree.root / name).read_text()))
    with pytest.raises(InputError, match=message):
        read(tree.root)
    assert len(read(tree.root, no_labels=True)) == 8


def test_annotations_past_the_limit_are_refused(read, tree, monkeypatch):
    write(tree, write_coco, polygons=False)
    monkeypatch.setattr(coco, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="past the limit"):
        read(tree.root)
