"""From a folder of JPEGs to a published encoder's features, beside the loop that timm's documentation leads to.

    python benchmarks/encoding.py DATA_SETS               # the race, in about 3 minutes on two cores
    python benchmarks/encoding.py DATA_SETS --precision   # what bf16 does to the features, on all 2,416 images

The files are the photographs of `flowers`, enlarged to 500x500 and given some grain, which brings a file to
about 70 kB. Each contestant gets a new process, and augsearch an empty cache. The clock covers listing the files,
loading the weights, decoding and encoding. It leaves out the imports at the top of this file, on both sides.
timm gets its own transform, its best number of loader workers and threads, and batches of 8: on a CPU the usual 64
are slower. The probe is scikit-learn's ridge classifier, cross-validated over all images. Linux only.
"""

import argparse
import math
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import pandas as pd
import timm
import torch
from harness import located, print_head, print_row
from loky import cpu_count
from PIL import Image
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.data import DataLoader, Subset
from torch.utils.flop_counter import FlopCounterMode
from torchvision.datasets import ImageFolder

from augsearch import features
from augsearch.encoders.normalisation import IMAGENET
from augsearch.encoders.planning import plan_encoder
from augsearch.encoders.weights import WeightsCard
from augsearch.training.devices import native_precision

SIDE, GRAIN = 500, 5
MODELS = {
    "resnet18.a1_in1k": ("resnet18.a1_in1k", 1500),
    "facebook/dinov2-small": ("vit_small_patch14_dinov2.lvd142m", 400),
}
"""timm's name for the same weights, and how many images race."""
SHARE_TO_CHOOSE_WORKERS, SHUFFLES = 1 / 20, 5
CORES = cpu_count()


def write_folder(data: Path, folder: Path, count: int | None) -> None:
    source, labels, _ = located(data, "flowers")
    table = pd.read_csv(labels).sample(frac=1, random_state=0)[:count]
    grain = np.random.default_rng(0).normal(0, GRAIN, (2 * SIDE, SIDE, 1)).astype(np.int16)

    def write(number: int, path: str, label: str) -> None:
        enlarged = np.asarray(Image.open(source / path).resize((SIDE, SIDE), Image.Resampling.BICUBIC))
        values = (enlarged + grain[number % SIDE :][:SIDE]).clip(0, 255).astype(np.uint8)
        (folder / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(values).save(folder / label / Path(path).name, quality=90)

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(write, range(len(table)), table.path, table.label.astype(str)))


def in_new_process(function, *arguments):
    """The result, and the seconds that it took."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        start = time.perf_counter()
        return pool.submit(function, *arguments).result(), time.perf_counter() - start


def ours(folder: Path, name: str, settings: dict) -> np.ndarray:
    with tempfile.TemporaryDirectory(dir=folder.parent) as cache:
        os.environ["AUGSEARCH_CACHE"] = cache
        arrays = features(folder, name, settings={"device": "cpu"} | settings)
    return arrays["features"][arrays["name"].argsort()]


def download(name: str) -> None:
    card = WeightsCard(encoder="small", size=(28, 28), mean=IMAGENET[0], std=IMAGENET[1])
    plan_encoder(card, named=False, init=name)


def timm_model(tag: str, size: int) -> torch.nn.Module:
    options = {"img_size": size} if tag.startswith("vit") else {}
    return timm.create_model(tag, pretrained=True, num_classes=0, **options).eval()


@torch.inference_mode()
def timm_loop(model, folder: Path, size: int, batch: int, bf16: bool, split: tuple, share: float = 1):
    workers, threads = split
    torch.set_num_threads(threads)
    layout = torch.channels_last if bf16 else torch.contiguous_format
    config = timm.data.resolve_model_data_config(model) | {"input_size": (3, size, size)}
    images = ImageFolder(folder, timm.data.create_transform(**config, is_training=False))
    loader = DataLoader(Subset(images, range(math.ceil(share * len(images)))), batch, num_workers=workers)
    model.to(memory_format=layout)
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        return torch.cat([model(each.to(memory_format=layout)).float() for each, _ in loader]).numpy()


def theirs(tag: str, folder: Path, size: int, *options) -> np.ndarray:
    return timm_loop(timm_model(tag, size), folder, size, *options)


def best_split(tag: str, *options) -> tuple[int, int]:
    """Of loader workers and torch's threads, by a short run of each."""
    model, seconds = timm_model(tag, options[1]), {}
    timm_loop(model, *options, (0, CORES), SHARE_TO_CHOOSE_WORKERS / 4)
    for split in dict.fromkeys([(0, CORES), (1, CORES), (2, CORES), (1, max(1, CORES - 1))]):
        start = time.perf_counter()
        timm_loop(model, *options, split, SHARE_TO_CHOOSE_WORKERS)
        seconds[split] = time.perf_counter() - start
    return min(seconds, key=seconds.get)


def least_seconds(work, repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


@torch.no_grad()
def limit(tag: str, folder: Path, size: int) -> str:
    """The network's arithmetic at the rate of a large matrix product, and one decoding, both on all cores."""
    model = timm_model(tag, size).requires_grad_(False)
    # The counter does not see into the CPU's fused attention.
    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
        model(torch.zeros(1, 3, size, size))
    flops, paths = counter.get_total_flops(), sorted(folder.glob("*/*"))[:50]
    decoding = least_seconds(lambda: [Image.open(path).load() for path in paths], 3) / len(paths) / CORES
    parts = []
    for precision in dict.fromkeys(["fp32", native_precision("cpu")]):
        # As a convolution, since only oneDNN reaches the processor's peak in both precisions.
        layer = torch.nn.Conv2d(512, 512, 1).to({"fp32": torch.float32, "bf16": torch.bfloat16}[precision])
        rows = torch.ones(8, 512, 32, 32, dtype=layer.weight.dtype).to(memory_format=torch.channels_last)
        rate = 2 * rows.numel() * 512 / least_seconds(lambda layer=layer, rows=rows: layer(rows), 40)
        parts.append(f"{1 / (flops / rate + decoding):.1f} in {precision} at {rate / 1e9:.0f} GFLOP/s")
    return f"{flops / 1e9:.1f} GFLOP and {1e3 * decoding:.2f} ms of decoding allow {', and '.join(parts)}"


def hits(values: np.ndarray, folder: Path) -> np.ndarray:
    """For each image, the percentage of shuffles in which the probe is right."""
    labels, probe = ImageFolder(folder).targets, RidgeClassifierCV(np.logspace(1, 4, 7))
    standard = StandardScaler().fit_transform(values.astype(np.float64))
    folds = (StratifiedKFold(5, shuffle=True, random_state=seed) for seed in range(SHUFFLES))
    return 100 * np.mean([cross_val_predict(probe, standard, labels, cv=cv) == labels for cv in folds], 0)


def race(name: str, folder: Path, size: int, batch: int) -> None:
    tag, count = MODELS[name][0], len(ImageFolder(folder))
    # Both download the weights, before any clock starts.
    bound, _ = in_new_process(limit, tag, folder, size)
    in_new_process(download, name)
    # timm would otherwise ask the hub for news, on its clock.
    huggingface_hub.constants.HF_HUB_OFFLINE = True
    results = {}
    for bf16 in dict.fromkeys([False, native_precision("cpu") == "bf16"]):
        split, _ = in_new_process(best_split, tag, folder, size, batch, bf16)
        row = f"timm, {'bf16 and channels-last' if bf16 else 'fp32'}, {split[0]} workers, {split[1]} threads"
        results[row] = in_new_process(theirs, tag, folder, size, batch, bf16, split)
    results["augsearch"] = in_new_process(ours, folder, name, {"size": size})
    huggingface_hub.constants.HF_HUB_OFFLINE = False
    print(f"\n{name}, {count:,} images at {size} px. In images a second, {bound}.\n")
    print_head("", "seconds", "images a second", "augsearch's speed-up", "probe")
    for row, (values, seconds) in results.items():
        accuracy, ratio = in_new_process(hits, values, folder)[0].mean(), seconds / results["augsearch"][1]
        print_row(row, f"{seconds:.1f}", f"{count / seconds:.1f}", f"{ratio:.2f}", f"{accuracy:.1f}")


def compare_precisions(name: str, folder: Path, size: int) -> None:
    """On the same pixels, so that only the rounding differs."""
    exact, rounded = (
        in_new_process(ours, folder, name, {"size": size, "precision": each})[0] for each in ("fp32", "bf16")
    )
    cosines = (exact * rounded).sum(axis=1) / np.linalg.norm(exact, axis=1) / np.linalg.norm(rounded, axis=1)
    before, after = (in_new_process(hits, values, folder)[0] for values in (exact, rounded))
    change = f"{(after - before).mean():+z.2f} ± {(after - before).std(ddof=1) / len(after) ** 0.5:.2f}"
    cells = f"{before.mean():.2f}", f"{after.mean():.2f}", change, f"{cosines.mean():.4f}"
    print_row(name, f"{len(exact):,}", *cells, f"{cosines.min():.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--precision", action="store_true", help="compare bf16 with fp32, and time nothing")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--images", type=int)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--batch", type=int, default=8, help="of timm's loader")
    arguments = parser.parse_args()
    if arguments.precision:
        print_head("", "images", "probe in fp32", "in bf16", "change ± SE", "mean cosine", "least cosine")
    for name in arguments.models:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "images")
            count = arguments.images or (None if arguments.precision else MODELS[name][1])
            write_folder(arguments.data, folder, count)
            if arguments.precision:
                compare_precisions(name, folder, arguments.size)
            else:
                race(name, folder, arguments.size, arguments.batch)


if __name__ == "__main__":
    main()
