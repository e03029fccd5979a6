"""Tables that come with the data, shards, and data in memory."""

import io
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from augsearch.data.load import load_dataset
from augsearch.errors import InputError
from augsearch.experiment.sources import source_of
from augsearch.settings.data import DataSettings
from tests.data.conftest import Read
from tests.data.layouts import encoded

LABELS = {"train": "abab", "valid": "ba", "test": "bba"}
TABLES = {
    "metadata.csv": lambda labels: (
        "file_name,label\n" + "".join(f"{n}.png,{x}\n" for n, x in enumerate(labels))
    ),
    "metadata.jsonl": lambda labels: "\n".join(
        json.dumps({"file_name": f"{n}.png", "text": f"picture {n}", "label": x})
        for n, x in enumerate(labels)
    ),
    "_classes.csv": lambda labels: (
        "filename, a, b\n"
        + "".join(f"{n}.png, {int(x == 'a')}, {int(x == 'b')}\n" for n, x in enumerate(labels))
    ),
}


def in_memory(data, **options):
    return Read(load_dataset(source_of(data, **options), DataSettings(), lambda size: size))


@pytest.mark.parametrize("table", TABLES)
def test_a_table_for_each_split(read, tree, table):
    expected = {f"{split}/{n}.png": {x} for split, labels in LABELS.items() for n, x in enumerate(labels)}
    for name in expected:
        tree.image(name)
    for split, labels in LABELS.items():
        tree.text(f"{split}/{table}", TABLES[table](labels))
    for found in (read(tree.root), read(tree.root, tree.root / "train" / table)):
        assert found.tags == expected
        assert found.splits == ["test"] * 3 + ["train"] * 4 + ["validation"] * 2
    for labels in (None, tree.root / "train" / table):
        found = read(tree.root / "train", labels, test=tree.root / "test")
        assert found.labels == list("ababbba")


def test_tables_named_after_the_splits_of_one_folder(read, tree):
    for n in range(6):
        tree.image(f"images/{n}.png")
    tree.text("train.csv", "id,label\n0,a\n1,b\n2,a\n3,b")
    tree.text("test.csv", "id,label\n4,b\n5,a")
    tree.text("sample_submission_test.csv", "id,label\n4,a\n5,a")
    found = read(tree.root)
    assert (found.labels, [split == "test" for split in found.splits]) == (
        list("ababba"),
        [False] * 4 + [True] * 2,
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("val/val_annotations.txt", "v0.png\t00001\t0\t5\t9\t7\nv1.png\t00000\t3\t2\t8\t6\n"),
        ("Val.csv", "Width,Roi.X1,ClassId,Path\n24,5,1,val/images/v0.png\n24,7,0,val/images/v1.png\n"),
        ("LOC_val_solution.csv", "ImageId,PredictionString\nv0,00001 1 2 3 4\nv1,00000 5 6 7 8\n"),
    ],
)
def test_a_table_labels_one_split_and_folders_another(read, tree, name, text):
    for n in range(6):
        tree.image(f"train/0000{n // 3}/images/t{n}.png")
    for n in range(2):
        tree.image(f"val/images/v{n}.png")
    table = tree.text(name, text)
    for found in (read(tree.root), read(tree.root, table)):
        assert found.labels == ["00000"] * 3 + ["00001"] * 4 + ["00000"]
        assert found.splits[6:] == ["validation"] * 2
    with pytest.raises(InputError, match="Call them alike"):
        read(tree.root, tree.text("other.csv", "file,label\nv0,x\nv1,y"))


def test_a_table_inside_an_archive(read, tree, tmp_path):
    for n in range(4):
        tree.image(f"set/images/{n}.png")
    tree.text("set/labels.csv", TABLES["metadata.csv"]("abba"))
    archive = shutil.make_archive(tmp_path / "set", "zip", tree.root)
    for labels in (None, Path("labels.csv"), Path(archive, "set/labels.csv")):
        assert read(archive, labels).labels == list("abba")


@pytest.mark.parametrize("suffix", ["cls", "json"])
def test_webdataset_shards(read, tree, suffix):
    pictures = tree.noise((3, 4, 16, 24, 3))
    for shard, name in enumerate(["set-test-000000", "set-train-000000", "set-train-000001"]):
        with tarfile.open(tree.path(f"{name}.tar"), "w") as archive:
            for n in range(4):
                label = (n + shard) % 2
                text = (
                    str(label)
                    if suffix == "cls"
                    else json.dumps({"label": label, "patient_id": 7 * shard + n // 2})
                )
                for end, content in (("png", encoded(pictures[shard, n])), (suffix, text.encode())):
                    member = tarfile.TarInfo(f"{n:05}.{end}")
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))
    tree.image("teaser.png")
    found = read(tree.root)
    assert np.array_equal(found.stored, pictures.reshape(12, 16, 24, 3).transpose(0, 3, 1, 2))
    assert (found.labels, found.splits.count("test"), found.splits[:4]) == (
        list("010110100101"),
        4,
        ["test"] * 4,
    )
    assert found.groups == (None if suffix == "cls" else [str(7 * (n // 4) + n % 4 // 2) for n in range(12)])


def write_parquet(path, pictures, features, **columns):
    cells = [{"bytes": encoded(picture), "path": None} for picture in pictures]
    kind = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table({"img": pa.array(cells, kind), **columns}, metadata=metadata), path)


def test_parquet_with_class_names_and_groups(read, tree):
    pictures, features = (
        tree.noise((9, 16, 24, 3)),
        {"label": {"_type": "ClassLabel", "names": ["train", "no"]}},
    )
    write_parquet(
        tree.path("data/test-00000-of-00001.parquet"),
        pictures[:3],
        features,
        label=[1, 0, -1],
        patient_id=[9] * 3,
    )
    write_parquet(
        tree.path("data/train-00000-of-00001.parquet"),
        pictures[3:],
        features,
        label=[0, 1] * 3,
        patient_id=[1, 1, 2, 2, 3, 3],
    )
    tree.text("README.md", "A data set")
    found = read(tree.root)
    assert np.array_equal(found.stored, pictures.transpose(0, 3, 1, 2))
    assert (found.labels, found.splits[:3]) == (["no", "train", None] + ["train", "no"] * 3, ["test"] * 3)
    assert (found.groups, found.times) == (list("999112233"), None)
    assert len(read(tree.root / "data/train-00000-of-00001.parquet")) == 6


def test_parquet_with_masks_or_objects(read, tree):
    pictures, masks = tree.noise((3, 16, 24, 3)), [tree.blob() for _ in range(3)]
    write_parquet(
        tree.path("a/x.parquet"), pictures, {}, annotation=list(map(encoded, masks)), scene=list("pqp")
    )
    assert np.array_equal(read(tree.root / "a").masks, masks)
    features = {"objects": {"category": {"feature": {"_type": "ClassLabel", "names": ["p", "q"]}}}}
    objects = [{"bbox": [[0.5] * 4] * len(each), "category": each} for each in ([0, 1], [1, 1], [])]
    write_parquet(tree.path("b/x.parquet"), pictures, features, image_id=[5, 6, 7], objects=objects)
    assert list(read(tree.root / "b").tags.values()) == [{"p", "q"}, {"q"}, set()]


def test_a_hugging_face_dataset(tree):
    datasets = pytest.importorskip("datasets")
    pictures = [tree.image(f"{n}.png") for n in range(6)]
    features = datasets.Features(
        {"image": datasets.Image(), "label": datasets.ClassLabel(names=["yes", "no"])}
    )
    paths = [str(tree.root / f"{n}.png") for n in range(6)]
    whole = datasets.Dataset.from_dict({"image": paths, "label": [0, 1] * 3}, features)
    found = in_memory(datasets.DatasetDict(train=whole.select([3, 2, 1, 0]), test=whole.select([4, 5])))
    assert np.array_equal(found.stored.transpose(0, 2, 3, 1), pictures[4:] + pictures[:4])
    assert (found.labels, found.splits[:2]) == (["yes", "no"] * 3, ["test"] * 2)


@pytest.mark.parametrize(
    "classes", [("yes", "no"), ("train", "test"), ("NA", "a|b"), ("Cat", "cat"), ("1.50", "a b")]
)
def test_labels_in_memory_stay_as_they_are(tree, classes):
    found = in_memory(tree.noise((12, 16, 24, 3)), labels=classes * 6, group_by=np.arange(12) // 2)
    assert (found.labels, found.times) == (list(classes * 6), None)
    assert found.groups == [str(n // 2) for n in range(12)]


@pytest.mark.parametrize("labels", [[0.5, 1.5], [[0, 2], [1, 0]], [1, [0, 1]]])
def test_what_is_no_label_in_memory_is_refused(tree, labels):
    with pytest.raises(InputError, match=r"measurement|row of 0"):
        in_memory(tree.noise((2, 16, 24, 3)), labels=labels)


def test_the_tables_of_all_splits_are_understood_alike(read, tree):
    for split, cells in (("train", ["yes", "no", "no", "yes"]), ("test", ["yes", "yes"])):
        for n in range(len(cells)):
            tree.image(f"{split}/{n}.png")
        tree.text(f"{split}/metadata.csv", TABLES["metadata.csv"](cells))
    assert read(tree.root).labels == list("111001")


def test_a_competitions_test_table_gives_no_labels(read, tree):
    for n in range(8):
        tree.image(f"images/{n}.png")
    tree.text(
        "train.csv", "id,sex,target\n" + "".join(f"{n},{'fm'[n // 3]},{'ab'[n % 2]}\n" for n in range(6))
    )
    tree.text("test.csv", "id,sex\n6,f\n7,m")
    found = read(tree.root)
    assert (found.labels, list(found.skipped)) == (list("ababab"), ["images/6.png", "images/7.png"])
