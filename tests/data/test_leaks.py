"""No split gives a scored image away: neither one that we make, nor one that the data gives."""

import csv
import shutil

import numpy as np
import pytest
import tifffile

import augsearch
from augsearch.errors import InputError


def names(*folders, count=5):
    return [f"{folder}/{n}.png" for folder in folders for n in range(count)]


def by_name(found):
    return dict(zip(found.dataset.image_names, found.splits, strict=True))


def test_copies_stay_together_and_none_is_lost(read, data, write_images):
    write_images(data, names("a", "b", count=10))
    for path in sorted(data.rglob("*.png")):
        shutil.copy(path, path.with_name(f"{int(path.stem) + 20}.png"))
    found = read(data)
    splits = by_name(found)
    assert all(
        splits[f"{label}/{n}.png"] == splits[f"{label}/{n + 20}.png"] for label in "ab" for n in range(10)
    )
    assert (found.splits.count("test"), found.dataset.duplicates, found.groups) == (8, 20, None)
    assert np.bincount(found.dataset.development.groups).tolist() == [2] * 16


def test_two_groups_that_share_a_picture_stay_together(read, data, write_images):
    write_images(data, names(*(f"video{n}" for n in range(10)), count=2))
    for n in range(0, 10, 2):
        shutil.copy(data / f"video{n}/0.png", data / f"video{n + 1}/0.png")
    found = read(data)
    assert len(found) == 20
    assert [len(set(found.splits[start : start + 4])) for start in range(0, 20, 4)] == [1] * 5


def test_a_title_card_in_every_video_joins_none(read, data, write_images):
    write_images(data, names(*(f"video{n}" for n in range(5))))
    for n in range(1, 5):
        shutil.copy(data / "video0/0.png", data / f"video{n}/0.png")
    found = read(data)
    assert len(found.dataset.group_names) == 5
    assert [split for name, split in by_name(found).items() if name.endswith("/0.png")] == ["test"]


@pytest.mark.parametrize("folders", [("a", "b"), [f"{'ab'[n % 2]}/patient{n}" for n in range(10)]])
def test_an_added_file_moves_few_others(read, data, write_images, folders):
    write_images(data, names(*folders, count=100 // len(folders)))
    before = by_name(read(data))
    write_images(data, [f"{folders[0]}/added.png"])
    after = by_name(read(data))
    assert sum((split == "test") != (after[name] == "test") for name, split in before.items()) <= 1


def test_a_given_split_keeps_its_test_images_and_loses_what_gives_them_away(read, data, write_images):
    write_images(
        data,
        names("train/video1", "train/video2", "train/video3", "val/video4", "test/video1", "test/video5"),
    )
    shutil.copy(data / "test/video5/3.png", data / "train/video2/0.png")
    found = read(data)
    assert [name for name, split in by_name(found).items() if split == "test"] == names(
        "test/video1", "test/video5"
    )
    assert found.skipped == dict.fromkeys(names("train/video1"), "the test split holds the same group") | {
        "train/video2/0.png": "the test split holds a copy"
    }
    assert (found.dataset.leakage.removed, found.dataset.leakage.kept) == (6, 0)
    assert "video" not in found.warnings

    published = read(data, leaks="keep")
    assert (len(published), published.dataset.leakage.kept, published.dataset.leakage.groups) == (
        30,
        6,
        ("video1",),
    )


def test_a_copy_that_only_its_name_suggests_is_not_removed(read, data, write_images):
    write_images(
        data,
        [f"{split}/img{n}_jpg.rf.{n + len(split):032x}.png" for split in ("train", "test") for n in range(8)],
    )
    assert len(read(data)) == 16


def test_a_validation_split_that_leaks_is_mended_without_loss(read, data, write_images):
    write_images(
        data, names("train/video1", "train/video2", "val/video1", "val/video3", "val/video4", "test/video5")
    )
    found = read(data)
    assert (len(found), by_name(found)["val/video1/0.png"], by_name(found)["val/video3/0.png"]) == (
        30,
        "train",
        "validation",
    )


def test_a_split_that_leaks_throughout_is_refused_with_fixes_that_work(read, data, tmp_path, write_images):
    write_images(data, [f"{n}.png" for n in range(15)])
    rows = [f"{n}.png,P{n // 3},{('train', 'val', 'test')[n % 3]},{n % 2}" for n in range(15)]
    (table := tmp_path / "t.csv").write_text("\n".join(["file,Patient ID,official_split,label", *rows]))
    with pytest.raises(InputError, match=r"10 of the 10 images.*leaks.: .resplit.*leaks.: .keep"):
        read(data, table)
    assert len(read(data, table, leaks="keep").dataset.leakage.groups) == 5
    for fix in ({"leaks": "resplit"}, {"split_column": "none"}):
        found = read(data, table, **fix)
        assert (len(found), len(set(zip(found.groups, found.splits, strict=True)))) == (15, 5)


def test_inspect_lists_every_image(data, tmp_path, write_images):
    write_images(data, names("train/video1", "train/video2", "train/video3", "test/video1"))
    shutil.copy(data / "train/video2/0.png", data / "train/video2/=1+1.png")
    augsearch.inspect(data, out=tmp_path / "images.csv")
    rows = {row["name"]: row for row in csv.DictReader((tmp_path / "images.csv").read_text().splitlines())}
    assert len(rows) == 21
    assert rows["train/video1/2.png"] == {
        "name": "train/video1/2.png",
        "group": "video1",
        "split": "train",
        "copy_of": "",
        "removed": "the test split holds the same group",
    }
    assert rows["train/video2/=1+1.png"]["copy_of"] == "train/video2/0.png"


def test_separate_test_data_gains_no_image_of_its_groups(read, data, tmp_path, write_images):
    write_images(data, names(*(f"video{n}" for n in range(5))))
    write_images(tmp_path / "later", names("video1", "video9", count=2))
    found = read(data, test=tmp_path / "later")
    assert (found.splits.count("test"), set(found.skipped)) == (4, set(names("video1")))
    kept = read(data, test=tmp_path / "later", leaks="keep")
    assert (kept.splits.count("test"), kept.dataset.leakage.kept) == (4, 5)


def test_a_labelled_image_without_a_split_does_not_join_the_test_split(read, data, tmp_path, write_images):
    write_images(data, [f"{n}.png" for n in range(20)])
    rows = [f"{n}.png,P{n // 4},{'test' if n < 6 else ''},{n % 2}" for n in range(20)]
    (table := tmp_path / "t.csv").write_text("\n".join(["file,patient,split,label", *rows]))
    found = read(data, table)
    assert (found.splits.count("test"), set(found.skipped)) == (6, {"6.png", "7.png"})


def test_files_of_one_name_in_the_data_and_the_test_data_are_different_groups(
    read, data, tmp_path, write_images
):
    for root in (data, tmp_path / "later"):
        write_images(root, ["still.png"])
        for n in range(4):
            pages = write_images(tmp_path / "pages", names("all", count=3))
            tifffile.imwrite(root / f"{n}.tif", pages, photometric="rgb")
    found = read(data, test=tmp_path / "later")
    assert (len(found), found.splits.count("test"), len(set(found.groups))) == (26, 13, 10)
