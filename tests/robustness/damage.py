"""Small valid files, and seeded ways to damage them.

For a longer search than the tests make: `python -m tests.robustness.damage ROUNDS [SAMPLE ...]`.
"""

import io
import json
import os
import pickle
import random
import re
import sys
import tarfile
import tempfile
import traceback
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from augsearch import InputError
from augsearch.data.load import load_dataset
from augsearch.data.source import Source
from augsearch.settings.data import DataSettings

IMAGES = np.random.default_rng(0).integers(0, 256, (4, 6, 8, 3), np.uint8)
LABELS = np.array([0, 1, 0, 1])
ROWS = [["path", "patient", "split", "time", "label"]] + [
    [f"{n}.png", f"p{n}", split, n, "ab"[n % 2]] for n, split in enumerate(["train", "train", "val", "test"])
]
_NUMBERS = [b"0", b"-1", b"1", b"255", b"65536", b"4294967296", b"9" * 30, b"1e999", b"nan", b"0.5", b""]
_WORDS = [
    b"\0\0\0\0",
    b"\xff\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"\x7f\xff\xff\xff",
    b"\0\0\1\0",
    b"\0\1\0\0",
]


def damaged(content, rng):
    """One to three edits. Some suit text and some binary headers, which stand at a file's two ends."""
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        anywhere, near = rng.randrange(len(content) + 1), rng.randrange(min(200, len(content)) + 1)
        at = rng.choice([anywhere, near, len(content) - near])
        match rng.randrange(8):
            case 0:
                del content[at : at + rng.choice([1, 8, len(content)])]
            case 1:
                content[at:at] = content[anywhere : anywhere + rng.choice([1, 8, 64])]
            case 2:
                content[at : at + 4] = rng.choice(_WORDS)
            case 3 | 4 if numbers := list(re.finditer(rb"[0-9]+", bytes(content))):
                content[slice(*rng.choice(numbers).span())] = rng.choice(_NUMBERS)
            case 5:
                content[at : at + 1] = rng.choice(b"\"',;|\n\t ()[]{}<>/.-=\\").to_bytes()
            case _:
                content[at : at + 1] = rng.randbytes(1)
    return bytes(content)


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def damaged_inside(content, rng):
    """A zip file's checksums would stop most damage before it reaches the reader of a member."""
    members = members_of(content)
    name = rng.choice([name for name in members if "theme" not in name])
    return zipped(members | {name: damaged(members[name], rng)})


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def picture(values, kind="PNG", **options):
    return written(lambda file: Image.fromarray(values).save(file, kind, **options))


def npy(values):
    return written(lambda file: np.save(file, values))


def workbook(rows, merged=()):
    import openpyxl

    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    members = members_of(written(book.save))
    # It holds the time of day.
    del members["docProps/core.xml"]
    return zipped(members)


def _tar(mode):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        for name, content in pictures("é/").items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        link = tarfile.TarInfo("é/4.png")
        link.type, link.linkname = tarfile.SYMTYPE, "0.png"
        archive.addfile(link)
    return file.getvalue()


def pictures(folder="data/"):
    return {f"{folder}{n}.png": picture(image) for n, image in enumerate(IMAGES)}


def with_pictures(name, content):
    return {name: content} | pictures()


def with_masks(name, content):
    others = {f"data/masks/{n}.png": picture(IMAGES[n, ..., 0] // 100) for n in (1, 2, 3)}
    return {f"data/masks/{name}": content} | others | pictures("data/images/")


def _npz():
    arrays = {"images": IMAGES, "labels": LABELS, "groups": np.arange(4), "class_names": np.array(["a", "b"])}
    return {"data/set.npz": zipped({f"{name}.npy": npy(values) for name, values in arrays.items()})}


def _cifar(first):
    batch = {"data": np.zeros((4, 3072), np.uint8), "labels": LABELS.tolist()}
    files = {"data/data_batch_1": batch, "data/batches.meta": {"label_names": ["a", "b"]}}
    return {name: pickle.dumps(files[name], 2) for name in (first, *files)}


def _svhn():
    from scipy.io import savemat

    arrays = {"y": LABELS + 9, "X": IMAGES.transpose(1, 2, 3, 0)}
    content = written(lambda file: savemat(file, arrays, do_compression=True))
    return {"data/train_32x32.mat": b"MATLAB 5.0 MAT-file".ljust(116) + content[116:]}


def tiff(values, **options):
    import tifffile

    return written(lambda file: tifffile.imwrite(file, values, **options))


def _video(container):
    import av

    with av.open(file := io.BytesIO(), "w", container, options={"fflags": "bitexact"}) as video:
        stream = video.add_stream("mjpeg", rate=1, width=16, height=16, pix_fmt="yuvj420p")
        for image in IMAGES:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        video.mux(stream.encode())
    return file.getvalue()


def dicom(**tags):
    import pydicom

    file = pydicom.Dataset()
    file.set_pixel_data(IMAGES[..., 0].astype(np.uint16), "MONOCHROME1", 12, generate_instance_uid=False)
    file.update({"SOPClassUID": "1.2", "SOPInstanceUID": "1.3", "PatientID": "7", "FrameTime": 40})
    file.update({"RescaleSlope": 2, "RescaleIntercept": -9, "WindowCenter": 200, "WindowWidth": 400} | tags)
    return written(lambda stream: file.save_as(stream, enforce_file_format=True))


def _annotations():
    table = b"Frame\tGrasper\tHook\n0\t1\t0\n1\t0\t1\n2\t1\t1\n3\t0\t0\n"
    return {"data/video01-tool.txt": table, "data/video01.avi": _video("avi")}


def _chexpert():
    names = [f"train/patient0000{n}/study1/view1_frontal.jpg" for n in range(4)]
    rows = "".join(f"data/{name},Male,60,Frontal,AP,,{n % 2}.0,-1.0\n" for n, name in enumerate(names))
    table = f"Path,Sex,Age,Frontal/Lateral,AP/PA,No Finding,Edema,Cardiomegaly\n{rows}".encode()
    return {"data/train.csv": table} | {f"data/{name}": picture(IMAGES[0], "JPEG") for name in names}


def nifti():
    import nibabel

    return nibabel.Nifti1Image(IMAGES[..., 0].T.astype(np.int16), np.eye(4)).to_bytes()


def hdf5(**claimed):
    import h5py

    with h5py.File(file := io.BytesIO(), "w") as arrays:
        arrays.create_dataset("images", track_times=False, **(claimed or {"data": IMAGES}))
        arrays.create_dataset("labels", data=LABELS, track_times=False)
    return file.getvalue()


def parquet(images=None):
    import pyarrow.parquet

    images = images or [{"bytes": content, "path": name} for name, content in pictures("").items()]
    table = pyarrow.table({"image": images, "label": [n % 2 for n in range(len(images))]})
    return written(
        lambda file: pyarrow.parquet.write_table(table, file, compression="zstd", use_dictionary=False)
    )


def coco(side=8):
    shapes = [
        [[1, 1, 5, 1, 5, 4]],
        {"size": [6, 8], "counts": [7, 3, 38]},
        {"size": [6, 8], "counts": "73V1"},
    ]
    content = {
        "images": [
            {"id": n, "file_name": f"{n}.png", "height": side * 3 // 4, "width": side} for n in range(4)
        ],
        "annotations": [
            {"image_id": n, "category_id": 1, "segmentation": each} for n, each in enumerate(shapes)
        ],
        "categories": [{"id": 1, "name": "a"}],
    }
    return json.dumps(content).encode()


def _yolo(first):
    files = {f"data/{n}.txt": f"{n % 2} 0.1 0.1 0.9 0.1 0.5 0.9\n".encode() for n in range(4)}
    files["data/data.yaml"] = b"train: images\nnames:\n  0: a\n  1: b\n"
    return {first: files[first]} | files | pictures()


def _voc():
    text = "<annotation><object><name>{}</name></object></annotation>"
    return {f"data/{n}.xml": text.format("ab"[n % 2]).encode() for n in range(4)} | pictures()


def _json_lines():
    rows = (json.dumps({"file_name": f"{n}.png", "labels": [0, n], "patient": n}) for n in range(4))
    return with_pictures("data/metadata.jsonl", "\n".join(rows).encode())


SAMPLES = {
    "nifti": lambda: {"data/a.nii": nifti()},
    "hdf5": lambda: {"data/a.h5": hdf5()},
    "parquet": lambda: {"data/a.parquet": parquet()},
    "coco": lambda: with_pictures("data/a.json", coco()),
    "yolo": lambda: _yolo("data/0.txt"),
    "yolo names": lambda: _yolo("data/data.yaml"),
    "voc": _voc,
    "json lines": _json_lines,
    "split list": lambda: with_pictures("data/test.txt", b"0.png 0\n1.png 1\n"),
    "npz": _npz,
    "npy stack": lambda: {"data/stack.npy": npy(IMAGES)},
    "npy image": lambda: with_pictures("data/4.npy", npy(np.asfortranarray(IMAGES[0] / 255))),
    "cifar": lambda: _cifar("data/data_batch_1"),
    "cifar names": lambda: _cifar("data/batches.meta"),
    "cifar binary": lambda: {"data/data_batch_1.bin": b"".join(bytes([n]) * 3073 for n in range(4))},
    "svhn": _svhn,
    "zip": lambda: {"data.zip": zipped(pictures("é/"))},
    "tar": lambda: {"data.tar": _tar("w")},
    "tar.xz": lambda: {"data.tar.xz": _tar("w:xz")},
    "csv": lambda: with_pictures("labels.csv", "\n".join(",".join(map(str, row)) for row in ROWS).encode()),
    "xlsx": lambda: with_pictures("labels.xlsx", workbook(ROWS, ["B2:B3"])),
    "annotations": _annotations,
    "chexpert": _chexpert,
    "mkv": lambda: {"data/a.mkv": _video("matroska")},
    "mov": lambda: {"data/a.mov": _video("mov")},
    "dicom": lambda: {"data/a.dcm": dicom()},
    "png mask": lambda: with_masks("0.png", picture(IMAGES[0, ..., 0] // 100)),
    "npy mask": lambda: with_masks("0.npy", npy(IMAGES[0, ..., 0].astype(np.int64) // 100)),
    "tiff mask": lambda: with_masks("0.tif", tiff(IMAGES[0, ..., 0].astype(np.int64) // 100)),
    "png": lambda: with_pictures("data/4.png", picture(IMAGES[0])),
    "jpeg": lambda: with_pictures("data/4.jpg", picture(IMAGES[0], "JPEG")),
    "deep ppm": lambda: with_pictures("data/4.ppm", b"P6 8 6 4095\n" + IMAGES[0].astype(">u2").tobytes()),
    "tiff": lambda: {"data/stack.tif": tiff(IMAGES.astype(np.uint16), photometric="rgb")},
}
"""Each gives files by their names. The first is the one to damage."""


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def load(root, **settings):
    """Reads `data` or its archive, with the table `labels` if there is one."""
    source = Source(next(root.glob("data*")), next(root.glob("labels.*"), None))
    dataset = load_dataset(source, DataSettings(**settings), lambda size: (6, 8))
    assert np.isfinite([*dataset.mean, *dataset.std, *dataset.scale]).all()
    return dataset


def faults(sample, rounds, root):
    """Yields the round and the error, whenever a damaged file is neither read, skipped nor refused."""
    files = SAMPLES[sample]()
    write_files(root, files)
    assert not load(root).skipped
    name, content = next(iter(files.items()))
    for number in rounds:
        rng = random.Random(f"{sample} {number}")
        damage = damaged_inside if content.startswith(b"PK") and number % 3 else damaged
        (root / name).write_bytes(damage(content, rng))
        # The cache goes by this time, which on some file systems moves too slowly for this loop.
        os.utime(root / name, (number, number))
        try:
            load(root)
        except InputError:
            pass
        except Exception as error:
            yield number, error


if __name__ == "__main__":
    for sample in sys.argv[2:] or SAMPLES:
        seen = Counter()
        with tempfile.TemporaryDirectory() as root:
            os.environ["AUGSEARCH_CACHE"] = f"{root}/cache"
            for number, error in faults(sample, range(int(sys.argv[1])), Path(root)):
                ours = [
                    each for each in traceback.extract_tb(error.__traceback__) if "augsearch" in each.filename
                ]
                seen[kind := (type(error), ours[-1].filename, ours[-1].lineno)] += 1
                if seen[kind] == 1:
                    print(f"{sample}, round {number}: {error!r:.200} at {kind[1]}:{kind[2]}", flush=True)
        print(f"{sample}: {seen.total()} faults", flush=True)
