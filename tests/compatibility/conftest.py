import gzip
import shutil
from pathlib import Path

import pytest


def copied(name, tmp_path, monkeypatch):
    """A copy of the stored files, as the working folder."""
    folder = shutil.copytree(Path(__file__).with_name(name), tmp_path / name)
    (folder / "encoder.safetensors").write_bytes(
        gzip.decompress((folder / "encoder.safetensors.gz").read_bytes())
    )
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def format1(tmp_path, monkeypatch):
    return copied("format1", tmp_path, monkeypatch)


@pytest.fixture(params=sorted(path.name for path in Path(__file__).parent.glob("format*")))
def stored_files(request, tmp_path, monkeypatch):
    return copied(request.param, tmp_path, monkeypatch)
