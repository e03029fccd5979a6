"""Inputs past the stated limits. Run with a scratch folder, it prints each refusal under a cap on memory and time."""

import gzip
import json
import struct
import sys
import tarfile
import zlib
from pathlib import Path

import numpy as np

from augsearch import InputError
from augsearch.policy.schema import Policy
from augsearch.settings.loading import load_settings
from tests.robustness import damage

MEMORY_BYTES = 2**30
CPU_SECONDS = 60
SIDE = 60_000


def _png():
    content = bytearray(damage.picture(damage.IMAGES[0]))
    content[16:24] = struct.pack(">II", SIDE, SIDE)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return content


def _jpeg():
    return damage.picture(damage.IMAGES[0], "JPEG").replace(
        b"\x08\0\6\0\x08", struct.pack(">BHH", 8, SIDE, SIDE)
    )


def _tiff():
    content = damage.tiff(damage.IMAGES[0])
    for tag, side in ((256, 8), (257, 6)):
        content = content.replace(*(struct.pack("<HHII", tag, 4, 1, each) for each in (side, SIDE)))
    return content


def _npy(*shape):
    header = {"descr": "|u1", "fortran_order": False, "shape": shape}
    return damage.written(lambda file: np.lib.format.write_array_header_1_0(file, header))


def _claiming_4_gb(archive):
    size = archive.rindex(b"PK\1\2") + 24
    return archive[:size] + b"\0\0\0\xf0" + archive[size + 4 :]


def _tar_gz():
    member = tarfile.TarInfo("a.png")
    member.size = 2 * 10**9
    return gzip.compress(member.tobuf()) + gzip.compress(bytes(10**7)) * 201


def _sheet(old, new):
    members, name = damage.members_of(damage.workbook(damage.ROWS)), "xl/worksheets/sheet1.xml"
    return damage.zipped(members | {name: members[name].replace(old, new)})


def _mask_of_300_colours():
    colours = np.dstack([*np.divmod(np.arange(300).reshape(15, 20), 100), np.full((15, 20), 200)])
    masks = {f"data/masks/{n}.png": damage.picture(colours.astype(np.uint8)) for n in range(4)}
    return masks | damage.pictures("data/images/")


def _nifti():
    content = damage.nifti()
    return content[:42] + struct.pack("<3h", 2000, 2000, 2000) + content[48:]


PIXELS, ARCHIVE, TABLE = "limit of 150,000,000 pixels", "unpacks past the limit", "limit of 200 MB"
COLUMNS = "limit of 2,000 columns"
CASES = {
    "png": (PIXELS, lambda: {"data/a.png": _png()}),
    "jpeg": (PIXELS, lambda: {"data/a.jpg": _jpeg()}),
    "tiff": (PIXELS, lambda: {"data/a.tif": _tiff()}),
    "dicom": (PIXELS, lambda: {"data/a.dcm": damage.dicom(Rows=SIDE, Columns=SIDE)}),
    "bands": (PIXELS, lambda: {"data/a.npy": _npy(10_000, 10_000, 13)}),
    "mask": (PIXELS, lambda: damage.with_masks("0.png", _png())),
    "zip": (ARCHIVE, lambda: {"data.zip": _claiming_4_gb(damage.zipped(damage.pictures()))}),
    "npz": (
        ARCHIVE,
        lambda: {"data.npz": _claiming_4_gb(damage.zipped({"images.npy": _npy(10**6, 60, 60)}))},
    ),
    "tar": (ARCHIVE, lambda: {"data.tar.gz": _tar_gz()}),
    "csv": (TABLE, lambda: damage.with_pictures("labels.csv", 10**10)),
    "xlsx": (
        TABLE,
        lambda: damage.with_pictures("labels.xlsx", _claiming_4_gb(damage.workbook(damage.ROWS))),
    ),
    "wide csv": (COLUMNS, lambda: damage.with_pictures("labels.csv", b"a," * 2001)),
    "one long line": (COLUMNS, lambda: damage.with_pictures("labels.csv", b"a,b\n" + b"ab," * 30_000_000)),
    "xlsx columns": (COLUMNS, lambda: damage.with_pictures("labels.xlsx", _sheet(b'r="E', b'r="XFD'))),
    "xlsx rows": (
        "1,048,576 rows",
        lambda: damage.with_pictures("labels.xlsx", _sheet(b'r="A5"', b'r="A5000000000"')),
    ),
    "xlsx merged": (
        "10,000,000 cells",
        lambda: damage.with_pictures(
            "labels.xlsx", _sheet(b"</sheetData>", b'</sheetData><mergeCell ref="A9:Z999999"/>')
        ),
    ),
    "json lines": (TABLE, lambda: damage.with_pictures("labels.jsonl", 10**10)),
    "coco": ("limit of 1,000 MB", lambda: damage.with_pictures("labels.json", 10**10)),
    "yolo": ("limit of 50 MB", lambda: damage.with_pictures("data/0.txt", 10**10)),
    "polygon": (PIXELS, lambda: damage.with_pictures("data/a.json", damage.coco(SIDE))),
    "nifti": ("1,000,000,000 voxels", lambda: {"data/a.nii": _nifti()}),
    "hdf5": (ARCHIVE, lambda: {"data/a.h5": damage.hdf5(shape=(10**6, 96, 96, 3), dtype="u1", chunks=True)}),
    "parquet": (ARCHIVE, lambda: {"data/a.parquet": damage.parquet([b""] * 5_000_001)}),
    "mask classes": ("from 1 to 255", _mask_of_300_colours),
    "unreadable": ("more than 25%", lambda: damage.pictures() | {f"data/{n}.jpg": b"?" for n in range(4)}),
    "policy": ("over 1,000,000 bytes", lambda: {"policy.json": 10**10}),
    "nested policy": ("not valid JSON", lambda: {"policy.json": b"[" * 10**5}),
    "settings": ("larger than 1 MB", lambda: {"settings.toml": 10**10}),
}
"""What the refusal says, and the files. A number stands for a file of so many zeros."""


def refusal(root, files):
    for name, content in files.items():
        damage.write_files(root, {name: b"" if isinstance(content, int) else content})
        if isinstance(content, int):
            with (root / name).open("r+b") as file:
                file.truncate(content)
    try:
        if "policy.json" in files:
            Policy.load(root)
        elif "settings.toml" in files:
            load_settings(config=root / "settings.toml")
        else:
            damage.load(root)
    except InputError as error:
        return str(error).replace(str(root), "")
    except Exception as error:
        return f"no refusal, but {type(error)}"
    finally:
        for name in files:
            (root / name).unlink()
    return "no refusal"


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    print(
        json.dumps(
            {name: refusal(Path(sys.argv[1], name), make()) for name, (_, make) in CASES.items()}, indent=1
        )
    )
