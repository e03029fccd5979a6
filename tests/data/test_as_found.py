"""Folders, archives and spreadsheets as they are downloaded or saved, and not as a manual would lay them out."""

import tarfile

import numpy as np
import openpyxl
import pytest
import tifffile
from PIL import Image

MASK = (np.arange(96).reshape(8, 12) // 32).astype(np.uint8)


def counts(found):
    return dict(found.dataset.class_counts)


@pytest.mark.parametrize(
    ("train", "test", "other"),
    [
        ("seg_train/seg_train", "seg_test/seg_test", "seg_pred/seg_pred"),
        ("train/train", "test/test", "single_prediction"),
        ("TrainingSet", "TestSet", "samples"),
        ("training", "evaluation", "more/pictures"),
    ],
)
def test_split_folders_and_their_siblings_are_never_classes(read, data, write_images, train, test, other):
    write_images(
        data, [f"{split}/{name}/{n}.png" for split in (train, test) for name in "ab" for n in (0, 1)]
    )
    write_images(data, [f"{other}/0.png"])
    found = read(data)
    assert counts(found) == {"a": 4, "b": 4}
    assert (len(found), found.splits.count("test")) == (9, 4)


@pytest.mark.parametrize(
    "names", ["mask nomask", "with_mask without_mask incorrect", "mask helmet", "frames lenses cases"]
)
def test_classes_may_sound_like_masks_or_frames(read, data, write_images, names):
    write_images(data, [f"{name}/{n}.png" for name in names.split() for n in range(3)])
    assert counts(read(data)) == dict.fromkeys(names.split(), 3)


@pytest.mark.parametrize(
    ("image", "mask"), [("{}", "{}_L"), ("{}", "{}.png"), ("{}_leftImg8bit", "{}_gtFine_labelIds")]
)
def test_masks_pair_with_images_despite_a_shared_ending(read, data, write_images, image, mask):
    write_images(data, [f"images/{image.format(n)}.png" for n in range(3)])
    (data / "masks").mkdir()
    for n in range(3):
        Image.fromarray((MASK + n) % 3).save(data / f"masks/{mask.format(n)}.png")
    assert np.array_equal(read(data).masks, [(MASK + n) % 3 for n in range(3)])


def test_a_mask_of_64_bit_integers_keeps_its_indices(read, data, write_images):
    write_images(data, ["images/a.png"])
    (data / "masks").mkdir()
    tifffile.imwrite(data / "masks/a.tif", MASK.astype(np.int64))
    assert np.array_equal(read(data).masks, [MASK])


def test_an_archives_links_reach_only_its_own_files(read, data, tmp_path, write_images):
    picture = write_images(data, ["a.png"])[0]
    write_images(tmp_path, ["private.png"])
    (data / "b.png").symlink_to("a.png")
    (data / "c.png").symlink_to(tmp_path / "private.png")
    with tarfile.open(tmp_path / "set.tar", "w") as archive:
        archive.add(data, "top")
    found = read(tmp_path / "set.tar")
    assert found.images * 255 == pytest.approx(np.stack([picture, picture]))
    assert found.skipped == {"top/c.png": "is a link to nothing"}


def test_bands_last_without_metadata_are_bands(read, data):
    values = np.random.default_rng(0).integers(0, 4096, (40, 48, 13), np.uint16)
    tifffile.imwrite(data / "a.tif", values, metadata=None)
    assert read(data).images[0] == pytest.approx(values / 4095, abs=1e-4)


def test_white_is_zero_also_with_alpha(read, data):
    values = np.full((8, 8, 2), (51, 255), np.uint8)
    tifffile.imwrite(
        data / "a.tif", values, photometric="miniswhite", planarconfig="contig", extrasamples=[2]
    )
    assert read(data).images == pytest.approx(np.full((1, 8, 8, 1), 0.8))


@pytest.mark.parametrize(
    "text",
    [
        "Study:;Alpha;Site;North\nfoto;a;b\n001;VERDADERO;Sí\n002;FALSO;Sí\n",
        'file,a,b\n="001",1,1\n="002",0,1\n',
        "path,subset,a,b\ntrain/001.png,train,1,1\ntrain/002.png,train,0,1\n",
    ],
)
def test_exported_tables_read_like_the_clean_one(read, data, tmp_path, write_images, text):
    write_images(data, ["train/001.png", "train/002.png"])
    (tmp_path / "t.csv").write_text(text, "utf-8")
    found = read(data, tmp_path / "t.csv")
    assert (counts(found), found.skipped) == ({"a": 1, "b": 2}, {})


def test_a_sheet_reads_as_it_shows(read, data, tmp_path, write_images):
    write_images(data, [f"{n:03}.png" for n in range(6)])
    book = openpyxl.Workbook()
    book.active.append(["A study"])
    book.active.append(["id", "patient", "label"])
    for n in range(6):
        book.active.append([n, f"P{n // 2}", "ab"[n % 2]])
        book.active.cell(n + 3, 1).number_format = "000"
    for cells in ("A1:C1", "B3:B4", "B5:B6", "B7:B8"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    found = read(data, tmp_path / "t.xlsx")
    assert found.groups == ["P0", "P0", "P1", "P1", "P2", "P2"]
    assert found.labels == list("ababab")


def test_an_uncompressed_cmyk_scan_is_turned_upright(read, data):
    values = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8)
    Image.fromarray(values).convert("CMYK").save(data / "a.tif", tiffinfo={274: 6})
    assert read(data).images[0] * 255 == pytest.approx(np.rot90(values, -1))


def test_a_scanners_series_folders_are_groups(read, data, write_images):
    write_images(data, [f"PA000001/ST000001/SE00000{n // 2}/IM{n}.png" for n in range(6)])
    found = read(data)
    assert found.dataset.task == "none"
    assert found.groups == [f"SE00000{n // 2}" for n in range(6)]
