"""What folders mean: classes, splits and groups."""

import os
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from augsearch.errors import InputError


def names(pattern, *parts, count=5):
    return [f"{pattern.format(part)}/{n}.png" for part in parts for n in range(count)]


def test_class_folders_are_split_by_class(read, data, write_images):
    pictures = write_images(data, names("{}", "cat", "dog", count=10))
    found = read(data)
    assert np.array_equal(found.stored, pictures.transpose(0, 3, 1, 2))
    assert found.labels == ["cat"] * 10 + ["dog"] * 10
    assert found.splits[:10].count("test") == found.splits[10:].count("test") == 2


@pytest.mark.parametrize("pattern", ["{split}/{label}", "{label}/{split}", "v2/{split}/{label}/images"])
def test_split_folders_are_splits_and_never_classes(read, data, write_images, pattern):
    given = {"Train": "train", "valid": "validation", "test": "test"}
    files = {
        pattern.format(split=folder, label=label) + f"/{n}.png": (label, split)
        for folder, split in given.items()
        for label in "ab"
        for n in range(2)
    }
    write_images(data, files)
    found = read(data)
    assert list(zip(found.labels, found.splits, strict=True)) == [files[name] for name in sorted(files)]


def test_a_train_may_be_a_vehicle(read, data, write_images):
    write_images(data, names("{}", "bus", "train"))
    assert read(data).dataset.class_counts == (("bus", 5), ("train", 5))


def test_classes_are_matched_by_name_and_absent_ones_reported(read, data, write_images):
    write_images(
        data, names("train/{}", "a", "b", "caf\u00e9") + names("test/{}", "B", "cafe\u0301", "z", count=1)
    )
    found = read(data)
    assert found.labels[:3] == ["b", "caf\u00e9", None]
    assert dict(found.dataset.class_counts) == {"a": 5, "b": 6, "caf\u00e9": 6, "z": 1}
    assert "These classes are absent from the test split, so its scores leave them out: a." in found.warnings
    assert "Only the test split has z" in found.warnings


def test_litter_is_ignored(read, data, write_images):
    write_images(data, names("{}", "a", "b"))
    litter = [
        "__MACOSX/a/._0.png",
        ".ipynb_checkpoints/0.png",
        "a/@eaDir/0.png",
        "$RECYCLE.BIN/0.png",
        "a/._0.png",
    ]
    litter += [
        "a/Thumbs.db",
        ".DS_Store",
        "a/0.png~",
        "a/#0.png#",
        "a/0.png.bak",
        "b/desktop.ini",
        "notes/a.txt",
    ]
    for name in [*litter, "runs/x/preview.png", "runs/x/run.json", "runs/x/trials.jsonl"]:
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(data / "a/0.png", data / name)
    found = read(data)
    assert (found.dataset.class_counts, found.skipped) == ((("a", 5), ("b", 5)), {})


@pytest.mark.parametrize("pattern", ["{}.png", "images/{}.png", "id{}/photo.png"])
def test_files_are_not_classes(read, data, write_images, pattern):
    write_images(data, [pattern.format(n) for n in range(8)])
    found = read(data)
    assert (len(found), found.dataset.task, found.targets) == (8, "none", None)


def test_a_folder_of_links_reads_like_the_files(read, data, tmp_path, write_images):
    write_images(tmp_path / "real", names("{}", "a", "b"))
    (data / "a").symlink_to(tmp_path / "real/a")
    (data / "b").mkdir()
    for n in range(5):
        (data / f"b/{n}.png").symlink_to(tmp_path / f"real/b/{n}.png")
    (data / "b/circle").symlink_to(data)
    (data / "b/gone.png").symlink_to(tmp_path / "gone.png")
    found = read(data)
    assert found.dataset.development_fingerprint == read(tmp_path / "real").dataset.development_fingerprint
    assert found.skipped == {"b/gone.png": "is a link to nothing"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_text(read, data, write_images):
    write_images(data, names("{}", "a", os.fsdecode(b"b\xe9")))
    assert read(data).dataset.class_names == ("a", "b\ufffd")


@pytest.mark.parametrize(
    "pattern", ["video0{}", "frames/VID{}", "patient_{}/study1", "2024-03-0{}", "case{}"]
)
def test_folders_named_like_recordings_are_groups(read, data, write_images, pattern):
    write_images(data, names(pattern, *range(1, 6)))
    found = read(data)
    assert (found.dataset.task, len(set(found.groups))) == ("none", 5)
    assert len(set(zip(found.groups, found.splits, strict=True))) == 5
    assert found.times[:5] == pytest.approx(np.arange(5) / 25)
    assert "folders=classes" not in found.warnings


def test_folders_that_may_as_well_be_classes_get_a_warning(read, data, write_images):
    write_images(data, names("p{}", 16, 53, 63))
    assert "are taken as groups" in read(data).warnings
    assert "taken as groups" not in read(data, folders="groups").warnings


@pytest.mark.parametrize(("above", "groups"), [("video01", 1), ("v2", 3)])
def test_clips_of_one_video_are_one_group_but_a_version_is_none(read, data, write_images, above, groups):
    write_images(data, names(above + "/clip{}", 1, 2, 3))
    assert len(set(read(data).groups)) == groups


def test_the_user_says_what_folders_are(read, data, tmp_path, write_images):
    write_images(data, names("video{}", 1, 2, 3))
    assert read(data, folders="classes").dataset.class_names == ("video1", "video2", "video3")
    write_images(tmp_path / "other", names("{}", "x", "y", "z"))
    for options in ({"folders": "groups"}, {"group_by": "folder"}, {"group_by": "^([a-z])/"}):
        found = read(tmp_path / "other", **options)
        assert (found.dataset.task, found.groups[::5]) == ("none", ["x", "y", "z"])


@pytest.mark.parametrize("group_by", ["patient", r"(patient\d+)"])
def test_groups_from_file_names(read, data, write_images, group_by):
    write_images(data, [f"{label}/patient{p}_{n}.png" for label in "ab" for p in range(5) for n in range(2)])
    found = read(data, group_by=group_by)
    assert found.dataset.class_names == ("a", "b")
    assert len(set(found.groups)) == len(set(zip(found.groups, found.splits, strict=True))) == 5


@pytest.mark.parametrize("group_by", ["surgeon", "(unclosed", r"(x\d+)"])
def test_a_grouping_that_finds_nothing_is_refused(read, data, write_images, group_by):
    write_images(data, names("{}", "a", "b"))
    with pytest.raises(InputError, match="group_by="):
        read(data, group_by=group_by)


def test_splits_depend_on_the_seed_alone(read, data, tmp_path, write_images):
    write_images(data, names("{}", "a", "b", count=10))
    splits = read(data).splits
    assert read(data, no_labels=True, size=(4, 6)).splits == splits
    assert read(shutil.copytree(data, tmp_path / "moved")).splits == splits
    assert read(data, split_seed=1).splits != splits


def test_nothing_in_the_test_split_reaches_development(read, data, write_images):
    write_images(data, names("train/{}", "a", "b") + names("test/{}", "a", "b"))
    before = read(data).dataset
    (data / "test/a").rename(data / "test/0 new class")
    Image.new("I;16", (99, 7), 4000).save(data / "test/b/0.png")
    after = read(data).dataset
    for name in ("development_fingerprint", "mean", "std", "scale", "native_size", "class_names"):
        assert getattr(after, name) == getattr(before, name)
    assert after.test_fingerprint != before.test_fingerprint


def test_separate_test_data(read, data, tmp_path, write_images):
    write_images(data, names("{}", "a", "b"))
    write_images(tmp_path / "later", names("{}", "b", count=3))
    found = read(data, test=tmp_path / "later")
    assert (found.labels[10:], found.splits[10:]) == (["b"] * 3, ["test"] * 3)
    assert "test" not in found.splits[:10]


def test_given_splits_without_labels(read, data, write_images):
    write_images(data, names("train/{}", "a", "b") + names("{}", "test", "val"))
    found = read(data)
    assert set(found.skipped) == set(names("{}", "test"))
    assert (found.labels[10:], found.splits[10:]) == ([None] * 5, ["validation"] * 5)
    assert "validation" not in found.splits[:10]


def test_a_sample_is_stated(read, data, write_images):
    write_images(data, names("{}", "a", "b", count=15))
    found = read(data, sample=10)
    assert (len(found.dataset.development), len(found.dataset.test)) == (10, 6)
    assert "a sample of 16 of the 30 images" in found.warnings


def test_nothing_to_read(read, data):
    with pytest.raises(InputError, match="It is empty"):
        read(data)
    for missing in (data / "typo", "~no-such-user/data"):
        with pytest.raises(InputError, match="does not exist"):
            read(missing)
