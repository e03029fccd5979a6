"""Data sets that go by a name."""

from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path

import numpy as np

from augsearch.console import note
from augsearch.data import cache
from augsearch.errors import InputError


def _digits(folder: Path) -> None:
    from sklearn.datasets import load_digits

    digits = load_digits()
    np.savez(
        folder / "demo.npz", images=np.rint(digits.images * 255 / 16).astype(np.uint8), labels=digits.target
    )


def _cifar10(folder: Path) -> None:
    # Not through the class itself, which would unpickle what it fetched.
    from torchvision.datasets import CIFAR10, utils

    note(f"Downloading CIFAR-10 into {folder}.")
    utils.download_and_extract_archive(
        CIFAR10.url, folder, filename=CIFAR10.filename, md5=CIFAR10.tgz_md5, remove_finished=True
    )


def _svhn(folder: Path) -> None:
    from torchvision.datasets import SVHN, utils

    note(f"Downloading SVHN into {folder}.")
    for split in ("train", "test"):
        address, name, md5 = SVHN.split_list[split]
        utils.download_url(address, folder, name, md5)


NAMED: dict[str, Callable[[Path], None]] = {"demo": _digits, "cifar10": _cifar10, "svhn": _svhn}


def fetched(name: str) -> Path:
    """The folder that holds the named data set, filled on first use."""
    folder = cache.section("downloads") / name
    complete = folder / ".complete"
    with cache.locked(folder):
        if not complete.exists():
            try:
                folder.mkdir(exist_ok=True)
                NAMED[name](folder)
                complete.touch()
            except (OSError, RuntimeError, HTTPException) as error:
                raise InputError(
                    f"Cannot fetch {name} ({error}). Check the connection and repeat the command, or give the "
                    "path of its published files."
                ) from error
    return folder
