import gzip
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def format1(tmp_path, monkeypatch):
    """A copy of the stored files, as the working folder."""
    folder = shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "format1")
    (folder / "encoder.safetensors").write_bytes(
        gzip.decompress((folder / "encoder.safetensors.gz").read_bytes())
    )
    monkeypatch.chdir(folder)
    return folder
