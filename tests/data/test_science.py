"""Positions, bands, volumes and arrays."""

import gzip
import importlib.util

import h5py
import nibabel
import numpy as np
import pytest
import scipy.io
import tifffile

from augsearch.errors import InputError


def deep(tree, *shape):
    return tree.noise(shape, 65536, np.uint16)


def test_every_position_of_an_ome_tiff(read, tree):
    positions = [deep(tree, depth, 2, 16, 24) for depth in (1, 3, 2)]
    with tifffile.TiffWriter(tree.path("plate.ome.tif"), ome=True) as file:
        for values in positions:
            file.write(values, metadata={"axes": "ZCYX"}, photometric="minisblack")
        file.write(tree.noise(), metadata={"Name": "label"})
    found = read(tree.root)
    assert np.array_equal(found.stored, np.concatenate(positions))
    assert found.groups == [f"plate.ome position {n}" for n in (1, 2, 2, 2, 3, 3)]


def test_a_series_spread_over_files_gives_each_plane_once(read, tree, monkeypatch):
    planes = deep(tree, 2, 3, 2, 16, 24)
    places = list(np.ndindex(2, 3, 2))
    images = ""
    for position in range(2):
        data = "".join(
            f'<TiffData FirstZ="{z}" FirstC="{c}" IFD="0">'
            f'<UUID FileName="p{p}z{z}c{c}.ome.tif">u{p}{z}{c}</UUID></TiffData>'
            for p, z, c in places
            if p == position
        )
        sizes = 'SizeX="24" SizeY="16" SizeZ="3" SizeC="2" SizeT="1"'
        images += f'<Image><Pixels DimensionOrder="XYCZT" Type="uint16" {sizes}>{data}</Pixels></Image>'
    for p, z, c in places:
        schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
        xml = f'<?xml version="1.0"?><OME xmlns="{schema}" UUID="u{p}{z}{c}">{images}</OME>'
        tifffile.imwrite(tree.path(f"p{p}z{z}c{c}.ome.tif"), planes[p, z, c], description=xml, metadata=None)
    assert np.array_equal(tifffile.imread(tree.root / "p0z0c0.ome.tif", series=1), planes[1])
    monkeypatch.setattr(
        tifffile.TiffFile, "series", property(lambda _: pytest.fail("opens every other file"))
    )
    found = read(tree.root)
    assert np.array_equal(found.stored, planes.reshape(6, 2, 16, 24))
    assert (found.roles["p1z2c0.ome.tif"], found.roles["p1z2c1.ome.tif"]) == ("image", "band")
    assert [group == found.groups[0] for group in found.groups] == [True] * 3 + [False] * 3


@pytest.mark.parametrize(
    ("pattern", "bands"),
    [
        ("S2_{n}/S2_{n}_{band}.tif", ["B02", "B08", "B11"]),
        ("tile{n}/{band}.tif", ["B2", "B4", "B10"]),
        ("LC08_{n}_SR_{band}.TIF", ["B1", "B2", "B3"]),
        ("train_{band}/{band}_patch_{n}.tif", ["red", "green", "nir"]),
        ("{band}/{n}.tif", ["band1", "band2", "band3"]),
    ],
)
def test_a_file_for_each_band(read, tree, pattern, bands):
    values = deep(tree, 3, 3, 16, 24)
    values[:, 2] = values[:, 2, ::2, ::2].repeat(2, axis=1).repeat(2, axis=2)
    for n, place in np.ndindex(3, 3):
        step = 2 if place == 2 else 1
        tifffile.imwrite(tree.path(pattern.format(n=n, band=bands[place])), values[n, place, ::step, ::step])
    tifffile.imwrite(tree.path(lone := pattern.format(n=7, band=bands[0])), values[0, 0])
    found = read(tree.root)
    assert np.array_equal(found.stored, values)
    assert (found.dataset.task, set(found.roles.values()), list(found.skipped)) == ("none", {"band"}, [lone])


def test_bands_with_tags_beside_them_or_in_a_table(read, tree):
    for n in range(3):
        for band in ("B02", "B03"):
            tifffile.imwrite(tree.path(f"S2_{n}/S2_{n}_{band}.tif"), deep(tree, 16, 24))
        tree.text(f"S2_{n}/S2_{n}_labels_metadata.json", {"labels": ["Sea and ocean", "Pastures"][: n + 1]})
    assert list(read(tree.root).tags.values()) == [{"Sea and ocean"}] + [{"Sea and ocean", "Pastures"}] * 2
    assert read(tree.root, tree.text("t.csv", "patch,label\nS2_0,a\nS2_1,b\nS2_2,a")).labels == list("aba")


def test_wells_and_colours_are_no_bands(read, tree):
    for n in range(3):
        for well in ("A01", "A02", "B01", "B02"):
            tifffile.imwrite(tree.path(f"wells/plate{n}_{well}.tif"), deep(tree, 16, 24))
        for colour in ("red", "green"):
            tree.image(f"apples/{colour}/{n}.png")
            tree.save(f"grey/{colour}/{n}.png", tree.noise((16, 24)))
    assert (len(read(tree.root / "wells")), read(tree.root / "apples").dataset.class_names) == (
        12,
        ("green", "red"),
    )
    with pytest.raises(InputError, match="may be the bands of one image, or images of several classes"):
        read(tree.root / "grey")


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("imagesTr/liver_{}_0000.nii.gz", "labelsTr/liver_{}.nii.gz"),
        ("volume-{}.nii", "segmentation-{}.nii"),
        ("case_0000{}/imaging.nii.gz", "case_0000{}/segmentation.nii.gz"),
    ],
)
def test_volumes_are_slices_with_their_labels(read, tree, image, mask):
    volumes, labels = (
        deep(tree, 3, 24, 16, 4),
        np.stack([[tree.blob().T for _ in range(4)] for _ in range(3)]),
    )
    labels = labels.transpose(0, 2, 3, 1)
    flipped = np.diag([-1.0, 1, 1, 1])
    for n in range(3):
        nibabel.save(nibabel.Nifti1Image(volumes[n, ::-1], flipped), tree.path(image.format(n)))
        # Stored as its volume is, the other way round, and as its volume is but with no place in space.
        stored = [
            (labels[n, ::-1], flipped),
            (labels[n], np.diag([1.0, 1, 1.1, 1])),
            (labels[n, ::-1], np.eye(4)),
        ]
        nibabel.save(nibabel.Nifti1Image(*stored[n]), tree.path(mask.format(n)))
    found = read(tree.root, size=(16, 24))

    def slices(values):
        """With anterior at the top."""
        return values.transpose(0, 3, 2, 1)[:, :, ::-1].reshape(12, 16, 24)

    assert np.array_equal(found.stored[:, 0], slices(volumes))
    assert np.array_equal(found.masks, slices(labels))
    assert len(set(found.groups)) == len(set(zip(found.groups, found.splits, strict=True))) == 3


def test_the_modalities_of_a_scan_are_bands(read, tree):
    for n in range(3):
        for part in ("t1", "flair"):
            nibabel.save(
                nibabel.Nifti1Image(deep(tree, 24, 16, 2), np.eye(4)), tree.path(f"S_{n}/S_{n}_{part}.nii.gz")
            )
        labels = np.dstack([tree.blob(4).T] * 2)
        nibabel.save(nibabel.Nifti1Image(labels, np.eye(4)), tree.path(f"S_{n}/S_{n}_seg.nii.gz"))
    found = read(tree.root)
    assert (found.stored.shape, found.dataset.class_names, len(set(found.groups))) == (
        (6, 2, 16, 24),
        ("0", "4"),
        3,
    )


@pytest.mark.parametrize("is_packed", [False, True])
def test_patchcamelyon(read, tree, is_packed):
    pictures = tree.noise((2, 6, 16, 24, 3))
    for split, values in zip(("test", "train"), pictures, strict=True):
        name = f"camelyonpatch_level_2_split_{split}"
        for key, array in (
            ("x", values),
            ("y", np.arange(6).reshape(6, 1, 1, 1) % 2),
            ("mask", values[..., :1] > 9),
        ):
            with h5py.File(path := tree.path(f"{name}_{key}.h5"), "w") as file:
                file[key] = array
            if is_packed:
                path.with_suffix(".h5.gz").write_bytes(gzip.compress(path.read_bytes()))
                path.unlink()
        tree.text(
            f"{name}_meta.csv", ",coord_y,wsi\n" + "".join(f"{n},5,{split}_{n // 2}\n" for n in range(6))
        )
    found = read(tree.root)
    assert np.array_equal(found.stored, pictures.reshape(12, 16, 24, 3).transpose(0, 3, 1, 2))
    assert (found.labels, found.splits[:6], found.skipped) == (list("01" * 6), ["test"] * 6, {})
    assert found.groups[6:] == [f"train_{n // 2}" for n in range(6)]
    assert read(next(tree.root.glob("*train_x*"))).labels == list("010101")


def test_one_hdf5_file_with_its_splits(read, tree):
    with h5py.File(tree.path("set.hdf5"), "w") as file:
        for split in ("train", "test"):
            file[f"{split}/images"], file[f"{split}/labels"] = tree.noise((4, 16, 24)), ["\u00e9", "b"] * 2
    found = read(tree.root)
    assert (found.labels, found.splits[4:]) == (["\u00e9", "b"] * 4, ["test"] * 4)


def test_a_mat_file_that_crashes_its_reader_is_called_damaged(read, tree):
    scipy.io.savemat(path := tree.path("train_32x32.mat"), {"X": tree.noise((4, 4, 3, 2)), "y": [[1], [2]]})
    tag = (2).to_bytes(4, "little") + (96).to_bytes(4, "little")
    path.write_bytes(path.read_bytes().replace(tag, b"\0" + tag[1:]))
    with pytest.raises(InputError, match="is damaged"):
        read(tree.root)


@pytest.mark.parametrize(
    ("name", "extra"), [("a.nii.gz", "nifti"), ("a.h5", "hdf5"), ("a.parquet", "parquet")]
)
def test_a_missing_extra_gives_the_command(read, tree, monkeypatch, name, extra):
    tree.text(name, "?")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=rf"pip install 'augsearch\[{extra}\]'"):
        read(tree.root)
