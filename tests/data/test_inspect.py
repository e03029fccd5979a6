import json
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image
from typer.testing import CliRunner

import augsearch
from augsearch.cli.app import app


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_json_describes_every_split(data, write_images):
    pictures = write_images(data, [f"{label}/video{n // 2}/{n}.png" for label in "ab" for n in range(10)])
    (data / "a/video0/empty.png").touch()
    result = run("inspect", data, "--json")
    found = json.loads(result.stdout)
    assert (found["images"], found["channels"], found["groups"]) == (20, 3, 5)
    assert (found["task"], found["class_counts"]) == ("multiclass", {"a": 10, "b": 10})
    assert found["mean"] == pytest.approx(pictures.mean(axis=(0, 1, 2)) / 255)
    assert found["skipped"] == [{"path": "a/video0/empty.png", "reason": "is empty"}]
    assert [split["class_counts"]["a"] for split in found["splits"].values()] == [6, 2, 2]
    assert "Skipped 1 file" in result.stderr
    assert found == augsearch.inspect(data)
    assert augsearch.inspect(data, no_labels=True)["class_counts"] == {}


def test_operations_follow_the_data(data):
    Image.new("RGB", (32, 32), (90, 90, 90)).save(data / "grey.png")
    dropped = augsearch.inspect(data / "grey.png", settings={"exclude": "rotate"})["dropped_operations"]
    assert [dropped[name] for name in ("hue", "saturation", "grey")] == ["the images are grey"] * 3
    assert dropped["rotate"] == "excluded by the settings"
    tifffile.imwrite(data / "bands.tif", np.arange(13 * 32 * 32, dtype=np.uint16).reshape(13, 32, 32))
    dropped = augsearch.inspect(data / "bands.tif")["dropped_operations"]
    assert "the images have 13" in dropped["hue"]
    assert not {"band_gain", "brightness", "blur"} & set(dropped)


def test_names_stay_text_in_the_terminal(data, write_images):
    write_images(data, [f"{label}/{n}.png" for label in ("[red]a", "b\x1b[2J") for n in range(5)])
    lines = [line.split() for line in run("inspect", data).stdout.splitlines()]
    assert ["[red]a", "5", "3", "1", "1"] in lines
    assert ["b\\x1b[2J", "5", "3", "1", "1"] in lines


def test_bad_input_exits_2(data):
    result = run("inspect", data, "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Found no images" in result.stderr


def test_the_cache_command(data, write_images, tmp_path, monkeypatch):
    monkeypatch.setenv("AUGSEARCH_CACHE", str(tmp_path / "cache"))
    pictures = write_images(data, ["a.png"])
    run("inspect", data)
    assert json.loads(run("cache", "--json").stdout)["parts"]["pixels"] > pictures.nbytes
    assert run("cache", "--clear").stdout == f"{tmp_path / 'cache'}: 0.0 MB\n"


def test_inspect_needs_no_torch(data, write_images):
    write_images(data, ["a.png"])
    code = "import sys, augsearch; augsearch.inspect(sys.argv[1]); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, data], check=False).returncode == 0
