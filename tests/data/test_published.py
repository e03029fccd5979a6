"""Published layouts, array files and archives."""

import io
import pickle
import shutil
import tarfile
import zipfile

import numpy as np
import pytest
import scipy.io
from PIL import Image

from augsearch.data.decode import format
from augsearch.data.discover import named
from augsearch.errors import InputError

IMAGES = np.random.default_rng(0).integers(0, 256, (20, 3, 32, 32), np.uint8)
DIGITS = np.arange(20) % 10
FINDINGS = "No Finding,Cardiomegaly,Edema,Support Devices"


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_medmnist(read, data):
    parts = {"train": slice(0, 12), "val": slice(12, 16), "test": slice(16, 20)}
    arrays = {f"{name}_images": IMAGES[part, 0] for name, part in parts.items()}
    np.savez_compressed(
        data / "a.npz", **arrays, **{f"{n}_labels": DIGITS[p, None] % 2 for n, p in parts.items()}
    )
    found = read(data / "a.npz")
    assert np.array_equal(found.stored, IMAGES[:, :1])
    assert (found.labels, found.splits) == (
        ["0", "1"] * 10,
        ["train"] * 12 + ["validation"] * 4 + ["test"] * 4,
    )
    flags = IMAGES[:, 0, 0, :14] % 2
    np.savez(data / "b.npz", **arrays, **{f"{name}_labels": flags[part] for name, part in parts.items()})
    assert np.array_equal(read(data / "b.npz").targets, flags)
    with pytest.raises(InputError, match="several data sets"):
        read(data)


@pytest.mark.parametrize(
    "stack", [IMAGES, IMAGES.transpose(0, 2, 3, 1), np.asfortranarray(IMAGES), IMAGES / 255]
)
def test_arrays_in_any_order_and_type(read, data, stack):
    np.savez(data / "a.npz", images=stack, labels=DIGITS % 2, class_names=["cat", "dog"], groups=DIGITS)
    np.save(data / "b.npy", stack)
    for name in ("b.npy", "a.npz"):
        found = read(data / name)
        assert np.allclose(found.images, IMAGES.transpose(0, 2, 3, 1) / 255, atol=1e-6)
    assert (found.labels, found.splits[:10]) == (["cat", "dog"] * 10, found.splits[10:])


def write_cifar(folder, protocol):
    folder.mkdir()
    for name, part in {"data_batch_1": slice(0, 10), "test_batch": slice(10, 20)}.items():
        flat = IMAGES[part].reshape(10, -1)
        if protocol is None:
            (folder / f"{name}.bin").write_bytes(np.column_stack([DIGITS[part], flat]).astype("u1").tobytes())
        else:
            (folder / name).write_bytes(
                pickle.dumps({b"data": flat, b"labels": DIGITS[part].tolist()}, protocol)
            )


@pytest.mark.parametrize("protocol", [2, 4, 5, None])
def test_cifar10_as_a_folder_and_as_its_archive(read, data, tmp_path, protocol):
    write_cifar(data / "cifar-10-batches-py", protocol)
    for source in (data, shutil.make_archive(tmp_path / "cifar", "gztar", data)):
        found = read(source)
        assert np.array_equal(found.stored, IMAGES)
        assert (found.labels[10:13], found.splits[10:]) == (["airplane", "automobile", "bird"], ["test"] * 10)


def write_svhn(folder):
    for name, part in {"train": slice(0, 10), "test": slice(10, 20)}.items():
        content = {"X": IMAGES[part].transpose(2, 3, 1, 0), "y": np.where(DIGITS, DIGITS, 10)[part, None]}
        scipy.io.savemat(folder / f"{name}_32x32.mat", content)


def test_svhn_calls_zero_ten(read, data):
    write_svhn(data)
    found = read(data)
    assert np.array_equal(found.stored, np.roll(IMAGES, 10, axis=0))
    assert (found.labels[:10], found.splits[:10]) == (list("0123456789"), ["test"] * 10)


def test_a_name_is_downloaded_once_and_a_failure_is_explained(read, monkeypatch, tmp_path):
    def offline(folder):
        raise OSError("no route")

    monkeypatch.setenv("AUGSEARCH_CACHE", str(tmp_path))
    monkeypatch.setitem(named.NAMED, "svhn", offline)
    with pytest.raises(InputError, match=r"Cannot fetch svhn \(no route\)"):
        read("svhn")
    for download in (write_svhn, offline):
        monkeypatch.setitem(named.NAMED, "svhn", download)
        assert len(read("svhn")) == 20


def test_demo_is_scikit_learns_digits(read):
    from sklearn.datasets import load_digits

    found = read("demo")
    assert np.array_equal(np.rint(found.images[..., 0] * 16), load_digits().images)


@pytest.mark.parametrize("name", ["data_batch_1", "a.npz", "a.npy"])
def test_pickles_are_never_run(read, data, tmp_path, name):
    trap = Trap(tmp_path / "ran")
    if name == "data_batch_1":
        (data / name).write_bytes(pickle.dumps({"data": trap, "labels": [0]}))
    elif name == "a.npz":
        np.savez(data / name, images=IMAGES[:1], labels=np.array([trap]))
    else:
        np.save(data / name, np.array([trap]))
    with pytest.raises(InputError, match="never"):
        read(data / name)
    assert not trap.path.exists()


@pytest.fixture
def chexpert(tmp_path, write_images):
    root = tmp_path / "renamed"
    for split, patients in {"train": range(1, 6), "valid": [6]}.items():
        lines = [f"Path,Sex,Age,Frontal/Lateral,AP/PA,{FINDINGS}"]
        for patient in patients:
            for study, findings in enumerate([",1.0,-1.0,0.0", "1.0,,,"], 1):
                name = f"{split}/patient{patient:05}/study{study}/view1_frontal.jpg"
                write_images(root, [name])
                lines.append(f"CheXpert-v1.0-small/{name},Female,68,Frontal,AP,{findings}")
        (root / f"{split}.csv").write_text("\n".join(lines))
    return root


@pytest.mark.parametrize(("uncertain", "value"), [("ignore", -1), ("positive", 1), ("negative", 0)])
def test_chexpert(read, chexpert, uncertain, value):
    found = read(chexpert, uncertain=uncertain)
    assert found.dataset.class_names == tuple(FINDINGS.split(","))
    assert found.targets.tolist() == [[0, 1, value, 0], [1, 0, 0, 0]] * 6
    assert found.groups[::2] == found.groups[1::2] == [f"patient{n:05}" for n in range(1, 7)]
    assert (found.splits[::2], found.splits[-1]) == (found.splits[1::2], "validation")


def test_chexpert_with_one_table_and_chosen_findings(read, chexpert):
    found = read(chexpert, chexpert / "train.csv", group_by=r"patient\d+", target="Edema,Cardiomegaly")
    assert found.targets.tolist() == [[-1, 1], [0, 0]] * 5 + [[-1, -1]] * 2


def test_cholecseg8k(read, data, write_images):
    truth = np.repeat(np.array([50, 21, 5, 255, 0, 99], np.uint8), 2)[None].repeat(8, axis=0)
    for video, mode in (("video01", "RGB"), ("video09", "RGBA")):
        frame = f"{video}/{video}_00080/frame_100_endo"
        write_images(data, [f"{frame}{end}.png" for end in ("", "_mask", "_color_mask")])
        Image.fromarray(truth).convert(mode).save(data / f"{frame}_watershed_mask.png")
    found = read(data)
    assert found.masks[:, 0, ::2].tolist() == [[0, 2, 12, 255, 255, 255]] * 2
    assert (found.dataset.class_names[2], found.groups) == ("liver", ["video01", "video09"])
    assert "unknown values, which are ignored: 99 (in 2 masks)" in found.warnings

    merged = read(data, merge_cholecseg8k=True)
    assert merged.masks[0, 0, :6:2].tolist() == [0, 2, 6]
    assert merged.dataset.class_names[5:] == ("instruments", "other tissue", "gallbladder")

    for video in ("video01", "video09"):
        dataset = read(data, test_groups=video).dataset
        assert [dataset.group_names[group] for group in dataset.test.groups] == [video]
    with pytest.raises(InputError, match=r"names video1, .* are video01"):
        read(data, test_groups="video1")


def test_the_published_cholecseg8k_frame(read, shared_data):
    assert np.unique(read(shared_data / "formats/cholecseg8k").masks).tolist() == [0, 2, 3, 4, 10, 255]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_reads_like_its_folder(read, data, tmp_path, write_images, kind):
    write_images(data, [f"{label}/{n}.png" for label in "ab" for n in range(5)])
    archive = shutil.make_archive(tmp_path / "packed", kind, tmp_path, "data")
    assert read(archive).dataset.development_fingerprint == read(data).dataset.development_fingerprint


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_that_is_cut_off_or_too_large_is_refused(
    read, data, tmp_path, write_images, monkeypatch, kind
):
    write_images(data, [f"{n}.png" for n in range(5)])
    (data / "zeros.png").write_bytes(bytes(2_000_000))
    archive = tmp_path / shutil.make_archive(tmp_path / "packed", kind, data)
    with monkeypatch.context() as patch:
        patch.setattr(format, "ANY_RATIO_BYTES", 1000)
        with pytest.raises(InputError, match="unpacks past the limit"):
            read(archive)
    archive.write_bytes(archive.read_bytes()[:1000])
    with pytest.raises(InputError, match="damaged or cut off"):
        read(archive)


def test_a_changed_archive_replaces_its_unpacked_copy(read, data, tmp_path, write_images, monkeypatch):
    monkeypatch.setenv("AUGSEARCH_CACHE", str(tmp_path / "cache"))
    write_images(data, [f"{n}.png" for n in range(6)])
    assert len(read(shutil.make_archive(tmp_path / "packed", "zip", data))) == 6
    (data / "0.png").unlink()
    assert len(read(shutil.make_archive(tmp_path / "packed", "zip", data))) == 5
    assert len(list((tmp_path / "cache").rglob("*.png"))) == 5


def test_an_archive_cannot_write_outside_its_folder(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../escaped.png", "x")
    with pytest.raises(InputError, match="points outside"):
        read(tmp_path / "a.zip")
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        link = tarfile.TarInfo("door")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("door/escaped.png"), io.BytesIO())
    with pytest.raises(InputError, match="is empty"):
        read(tmp_path / "a.tar")
    assert not (tmp_path / "escaped.png").exists()
