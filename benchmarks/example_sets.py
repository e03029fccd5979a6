"""Write small video, DICOM and 13-band data sets, to try a search on each kind of file.

    python benchmarks/example_sets.py DATA OUT

DATA holds `m2cai16_tool`, `pneumoniamnist` and `blood_cells`. The pictures and labels are theirs; only the
files are made up, as are the patients and the bands.
"""

import argparse
import csv
import itertools
from pathlib import Path

import av
import numpy as np
import tifffile
from PIL import Image
from pydicom import Dataset, uid

TOOLS = ("Grasper", "Bipolar", "Hook", "Scissors", "Clipper", "Irrigator", "SpecimenBag")
RATE = 25
FRAMES_PER_VIDEO = 120


def write_videos(source: Path, out: Path) -> None:
    """Cholec80's layout. Each annotated frame is shown for one second."""
    (out / "videos").mkdir(parents=True)
    (out / "tool_annotations").mkdir()
    with (source / "tools.csv").open(newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["path"])
    for number, (_, group) in enumerate(itertools.groupby(rows, key=lambda row: row["video"]), 1):
        frames = list(group)
        frames = [frames[n] for n in np.linspace(0, len(frames) - 1, FRAMES_PER_VIDEO, dtype=int)]
        with av.open(out / "videos" / f"video{number:02}.mp4", "w") as container:
            stream = container.add_stream("libx264", RATE, {"preset": "ultrafast", "crf": "18"})
            stream.width, stream.height = 160, 90
            for row in frames:
                frame = av.VideoFrame.from_image(Image.open(source / row["path"]).resize((160, 90)))
                frame = frame.reformat(format="yuv420p")
                for _ in range(RATE):
                    frame.pts = None
                    container.mux(stream.encode(frame))
            container.mux(stream.encode())
        lines = [("Frame", *TOOLS)]
        lines += [(str(RATE * n), *(row[tool] for tool in TOOLS)) for n, row in enumerate(frames)]
        table = "".join("\t".join(line) + "\n" for line in lines)
        (out / "tool_annotations" / f"video{number:02}-tool.txt").write_text(table)


def write_dicom(source: Path, out: Path, count: int = 1200) -> None:
    """12 bits in 16, a folder for each class, and every third file MONOCHROME1."""
    arrays = np.load(source)
    images, labels = arrays["train_images"], arrays["train_labels"].ravel()
    for number in np.random.default_rng(0).permutation(len(images))[:count]:
        values = np.rint(images[number] * (4095 / 255)).astype(np.uint16)
        inverted = number % 3 == 0
        file = Dataset()
        file.SOPClassUID, file.PatientID = uid.ComputedRadiographyImageStorage, f"MRN{number:06}"
        file.PatientName = f"Example^Patient{number}"
        file.set_pixel_data(4095 - values if inverted else values, f"MONOCHROME{1 if inverted else 2}", 12)
        folder = out / ("normal", "pneumonia")[labels[number]]
        folder.mkdir(parents=True, exist_ok=True)
        file.save_as(folder / f"{number:04}.dcm", enforce_file_format=True)


def write_bands(source: Path, out: Path, count: int = 1200) -> None:
    """Thirteen mixtures of red, green and blue with some noise, from 0 to 10,000 as Sentinel-2 stores them."""
    arrays = np.load(source)
    images, labels, names = arrays["train_images"], arrays["train_labels"], arrays["class_names"]
    rng = np.random.default_rng(0)
    responses = np.exp(-((np.linspace(0, 2, 13)[:, None] - np.arange(3)) ** 2) / 0.3)
    responses /= responses.sum(axis=1, keepdims=True)
    for number in rng.permutation(len(images))[:count]:
        bands = images[number] @ responses.T * (10_000 / 255) + rng.normal(0, 30, (32, 32, 13))
        folder = out / names[labels[number]]
        folder.mkdir(parents=True, exist_ok=True)
        values = bands.clip(0, 10_000).astype(np.uint16)
        tifffile.imwrite(folder / f"{number:04}.tif", values, photometric="minisblack", planarconfig="contig")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    write_videos(arguments.data / "m2cai16_tool", arguments.out / "video")
    write_dicom(arguments.data / "pneumoniamnist/pneumoniamnist_balanced.npz", arguments.out / "dicom")
    write_bands(arguments.data / "blood_cells/blood_32.npz", arguments.out / "bands")


if __name__ == "__main__":
    main()
