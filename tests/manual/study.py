"""The files, the runs and the Python names that the manual's examples may take for granted."""

import albumentations
import av
import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch.utils.data import DataLoader, TensorDataset

import augsearch

COUNT = 60
_CELLS = "search cells.npz --strategy random"
RUNS = {
    "runs/tools": "search frames/ --labels tools.csv --group-by video",
    "runs/unlabelled": "pretrain frames/ --no-labels --policy crop",
    "runs/polyps": "pretrain polyps/ --policy crop",
    "runs/classifier": "pretrain cells.npz --method supervised --policy crop",
    "runs/adapted": "search cells.npz --set init=resnet18.a1_in1k",
    "runs/cells": _CELLS,
    "runs/cells-1": f"{_CELLS} --seed 1",
    "runs/cells-2": f"{_CELLS} --seed 2",
}
_TRAIN_PY = """from torchvision import transforms

transform = transforms.Compose([transforms.RandomResizedCrop(16), transforms.ToTensor()])
"""


def write_files(folder, stripes):
    images, labels = stripes(COUNT, 0)
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        mask = np.uint8(255 * (image[..., 0] > 128))
        cells = f"cells/{'train' if number < 40 else 'val'}/{label}"
        for place in ("frames", "polyps/images", "polyps/masks", f"photos/{label}", cells):
            (folder / place).mkdir(parents=True, exist_ok=True)
            Image.fromarray(mask if "masks" in place else image).save(folder / place / f"{number}.png")
    table = {"path": [f"{n}.png" for n in range(COUNT)], "video": np.arange(COUNT) // 6, "hook": labels}
    pd.DataFrame(table).to_csv(folder / "tools.csv", index=False)
    splits = {"train": slice(40), "test": slice(40, None)}
    arrays = {"images": images, "labels": labels}
    np.savez(folder / "cells.npz", **{f"{s}_{a}": arrays[a][splits[s]] for s in splits for a in arrays})
    _write_videos(folder, images, labels)
    (folder / "train.py").write_text(_TRAIN_PY)
    albumentations.save(albumentations.Compose([albumentations.HorizontalFlip()]), folder / "pipeline.json")
    augsearch.Policy.load("simclr-half").save(folder / "policy.json")


def _write_videos(folder, images, labels):
    """Ten videos of six frames, at one frame a second."""
    (folder / "videos").mkdir()
    for number, frames in enumerate(images.reshape(-1, 6, *images.shape[1:])):
        with av.open(folder / "videos" / f"video{number}.mp4", "w") as container:
            stream = container.add_stream("mpeg4", 1, width=16, height=16)
            for frame in [*map(av.VideoFrame.from_ndarray, frames), None]:
                container.mux(stream.encode(frame))
    table = {
        "video": [f"video{n // 6}" for n in range(COUNT)],
        "frame": np.arange(COUNT) % 6,
        "label": labels,
    }
    pd.DataFrame(table).to_csv(folder / "phases.csv", index=False)


def fill_in(path):
    """Label the images that `select` chose. The stripes of even numbers are level."""
    table = pd.read_csv(path)
    table.assign(label=table["path"].str.extract(r"(\d+)")[0].astype(int) % 2).to_csv(path, index=False)


def python_names(stripes):
    images, labels = stripes(COUNT, 0)
    dataset = TensorDataset(torch.from_numpy(images).permute(0, 3, 1, 2), torch.from_numpy(labels))
    return {
        "__name__": "__main__",
        "augsearch": augsearch,
        "torch": torch,
        "np": np,
        "policy": augsearch.Policy.load("randaugment"),
        "image": Image.fromarray(images[0]),
        "images": dataset.tensors[0],
        "labels": labels,
        "dataset": dataset,
        "loader": DataLoader(dataset, batch_size=30),
        "model": _Classifier(),
        "device": "cpu",
        "epochs": 1,
    }


class _Classifier(torch.nn.Conv2d):
    def __init__(self):
        super().__init__(3, 2, 1)

    def forward(self, images):
        return super().forward(images).mean((2, 3))
