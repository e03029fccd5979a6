"""`select`, and its filled table as every other command reads it."""

import csv
import json
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import augsearch
from augsearch.cli.app import app
from augsearch.data.plan import plan
from augsearch.data.source import Source
from augsearch.scoring.intervals import detectable_gain
from augsearch.settings.data import DataSettings

QUICK = {"init": "untrained", "size": 16, "device": "cpu"}


def save(folder, names, seed=0):
    rng = np.random.default_rng(seed)
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(16, 16, 3), dtype=np.uint8)).save(folder / name)
    return folder


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return save(tmp_path_factory.mktemp("flat"), [f"{n}.png" for n in range(60)])


@pytest.fixture
def out(tmp_path):
    return tmp_path / "to_label.csv"


def select(data, count=20, settings=None, **options):
    return augsearch.select(data, count, settings=QUICK | (settings or {}), **options)


def fill(path, count=20, skipped=()):
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    table.loc[: count - 1, "label"] = ["cat", "cat", "dog", "dog"] * (count // 4)
    table.loc[list(skipped), "label"] = ""
    table.to_csv(path, index=False)
    return table[:count]


def read_back(data, labels):
    """The images that are kept, by name."""
    return {item.image_name: item for item in plan(Source(data, labels), DataSettings()).catalog.items}


def assert_read_as_filled(items, table):
    names = table.path.str.removeprefix("./") + ("#" + table.frame if "frame" in table else "")
    expected = {
        name: (row.label, row.split == "test")
        for name, row in zip(names, table.itertuples(), strict=True)
        if row.label
    }
    assert {
        name: (item.label, item.split == "test") for name, item in items.items() if item.label
    } == expected


def pretrained(items):
    return {name for name, item in items.items() if item.split != "test"}


def test_a_partly_filled_table_gives_the_split_and_the_rest_is_pretrained_on(flat, out):
    result = select(flat, out=out)
    table = fill(out, skipped=(0, 3, 19))

    assert list(table.split) == ["train", "test"] * 10
    assert len(pd.read_csv(out)) == len(set(table.path)) == 20
    assert result["detectable_gain"] == detectable_gain(10, None, 3)
    items = read_back(flat, out)
    assert_read_as_filled(items, table)
    assert pretrained(items) == {f"{n}.png" for n in range(60)} - set(table.path[1::2])


def test_a_search_runs_on_the_filled_table(quick, flat, out):
    select(flat, out=out)
    fill(out, skipped=(0, 19))
    run = quick("search", data=flat, labels=out, settings={"dda.steps": 1, "parts": False, "size": 16})
    assert run.verdict.metric == "balanced_accuracy"
    assert run.verdict.interval is not None


def test_the_picks_cover_a_rare_kind_of_image_and_the_test_images_ignore_the_features():
    rng = np.random.default_rng(0)
    colours = np.repeat([[200, 40, 40], [40, 200, 40], [40, 40, 200]], [180, 10, 10], axis=0)
    images = (colours[:, None, None] + rng.integers(-30, 30, (200, 16, 16, 3))).astype(np.uint8)

    first, second = (select(images, 12, {"size": size})["table"] for size in (16, 24))

    assert len(np.unique(colours[first["index"][::2]], axis=0)) == 3
    assert list(first["index"][1::2]) == list(second["index"][1::2])
    assert list(first["index"][1::2]) != list(select(images, 12, seed=1)["table"]["index"][1::2])


def test_videos_stay_whole_and_only_the_tested_ones_are_kept_from_pretraining(tmp_path, out):
    names = [f"video{video:02}/{frame}.png" for video in range(10) for frame in range(8)]
    data = save(tmp_path / "frames", names)
    assert select(data, out=out)["test_groups"] == 2
    table = fill(out)

    videos = table.path.str[:7].groupby(table.split).agg(set)
    assert len(pd.read_csv(out)) == 20
    assert not videos["train"] & videos["test"]
    items = read_back(data, out)
    assert_read_as_filled(items, table)
    assert pretrained(items) == {name for name in names if name[:7] not in videos["test"]}


@pytest.mark.parametrize("sample", [None, 15])
def test_groups_from_another_table_are_carried_in_this_one(flat, tmp_path, out, sample):
    owners = {f"{n}.png": f"{n % 15:03}" for n in range(60)}
    pd.DataFrame({"file": list(owners), "owner": list(owners.values())}).to_csv(
        tmp_path / "o.csv", index=False
    )
    select(flat, settings={"sample": sample}, labels=tmp_path / "o.csv", group_by="owner", out=out)
    table = fill(out)

    tested = {owners[name] for name in table.path[1::2]}
    items = read_back(flat, out)
    assert_read_as_filled(items, table)
    assert pretrained(items) == {name for name, owner in owners.items() if owner not in tested}
    assert len({item.group for item in items.values()}) == 15


def test_no_pick_is_a_copy_of_a_test_image(tmp_path, out):
    data = save(
        tmp_path / "set", [f"train/a{n}.png" for n in range(30)] + [f"test/b{n}.png" for n in range(10)]
    )
    for n in range(10):
        shutil.copy(data / f"test/b{n}.png", data / f"train/copy{n}.png")
    select(data, 40, {"leaks": "keep"}, out=out)
    table = fill(out, 40)

    assert set(table.path[table.split == "train"]) == {f"train/a{n}.png" for n in range(30)}
    assert_read_as_filled(read_back(data, out), table)


def test_a_split_that_replaces_the_datas_own_is_read_back(tmp_path, out):
    data = save(
        tmp_path / "set", [f"{split}/{split[1]}{n}.png" for split in ("train", "test") for n in range(30)]
    )
    select(data, settings={"leaks": "resplit"}, out=out)
    table = fill(out)
    items = read_back(data, out)
    assert_read_as_filled(items, table)
    assert len(pretrained(items)) == 50


def test_rows_of_an_array_file_are_read_back_and_its_own_labels_give_way(stripes_file, out, capsys):
    select(stripes_file, out=out)
    table = fill(out)
    items = read_back(stripes_file, out)
    assert_read_as_filled(items, table)
    assert len(pretrained(items)) == 120
    assert "already has labels" in capsys.readouterr().err


@pytest.mark.parametrize("videos", [1, 5])
def test_frames_of_video_files_are_read_back(tmp_path, out, videos):
    av, rng = pytest.importorskip("av"), np.random.default_rng(0)
    (data := tmp_path / "videos").mkdir()
    for video in range(videos):
        with av.open(data / f"{video}.mp4", "w") as file:
            stream = file.add_stream("mpeg4", rate=2, width=32, height=32)
            for image in rng.integers(256, size=(120 // videos, 32, 32, 3), dtype=np.uint8):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
            file.mux(stream.encode())
    select(data, out=out)
    table = fill(out)

    items = read_back(data, out)
    assert_read_as_filled(items, table)
    assert (len(items), len(pretrained(items))) == (60, 48)


@pytest.mark.parametrize("saved_as", ["xlsx", "csv"])
def test_odd_names_are_no_formulas_and_survive_a_spreadsheet(tmp_path, out, saved_as):
    stems = ["=1+1", "+a", "-b", "@c", " d", "'e", "f,g", "h;i", "007", "1e5", "größe", "=x/y", "j", "k"]
    data = save(tmp_path / "odd", [f"{stem}.png" for stem in stems] + ["j.jpg", "2020-01-01.png"])
    select(data, 16, out=out)
    assert out.read_bytes().startswith(b"\xef\xbb\xbfpath,")
    table = fill(out, 16)
    assert all(name[0].isalnum() or name.startswith("./") for name in table.path)

    rows, saved = [list(table.columns), *table.to_numpy().tolist()], tmp_path / f"saved.{saved_as}"
    if saved_as == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(saved)
    else:
        with saved.open("w", encoding="cp1252", newline="") as file:
            csv.writer(file, delimiter=";").writerows(rows)
    assert_read_as_filled(read_back(data, saved), table)


def test_only_an_unfilled_table_and_its_sheets_are_replaced(flat, out, monkeypatch):
    for module in ("report.contact_sheet", "experiment.selecting.outputs"):
        monkeypatch.setattr(f"augsearch.{module}.PER_SHEET", 20)
    assert [path.name for path in select(flat, 30, out=out)["contact_sheets"]] == [
        "to_label.png",
        "to_label-2.png",
    ]
    select(flat, out=out)
    assert sorted(path.name for path in out.parent.iterdir()) == ["to_label.csv", "to_label.png"]

    unfilled = pd.read_csv(out)
    for worked_on in (unfilled.assign(label=["cat"] + [""] * 19), unfilled.assign(hook=1)):
        worked_on.to_csv(out, index=False)
        before = out.read_bytes()
        with pytest.raises(augsearch.InputError, match="holds labels"):
            select(flat, out=out)
        assert out.read_bytes() == before

    out.unlink()
    shutil.copy(flat / "0.png", out.with_suffix(".png"))
    with pytest.raises(augsearch.InputError, match="would replace"):
        select(flat, out=out)


def test_nothing_that_is_written_among_the_data_is_read_as_data(flat, tmp_path):
    data = shutil.copytree(flat, tmp_path / "data")
    for _ in range(2):
        assert select(data, out=data / "to_label.csv")["contact_sheets"] == [data / "to_label.pdf"]
    found = augsearch.inspect(data)
    assert (found["images"], found["skipped"]) == (60, [])
    for name in ("metadata.csv", "train.csv"):
        with pytest.raises(augsearch.InputError, match="outside the data's folder"):
            select(data, out=data / name)


def test_the_sheet_shows_the_images_in_the_order_of_the_table(tmp_path, out):
    rng = np.random.default_rng(0)
    images = (rng.integers(226, size=(40, 1, 1, 3)) + rng.integers(31, size=(40, 16, 16, 3))).astype(np.uint8)
    images[:, :2, :2] = 255
    chosen = select(images, 8, out=out)["table"]["index"]

    sheet = np.asarray(Image.open(out.with_suffix(".png")))
    shown = [sheet[6:134, 6 + 134 * place :][:, :128].mean(axis=(0, 1)) for place in range(8)]
    np.testing.assert_allclose(shown, images[chosen].mean(axis=(1, 2)), atol=2)


@pytest.mark.parametrize(
    ("count", "message"),
    [(0, "4 or more"), (-5, "4 or more"), (7.5, "whole number"), (61, "only 60 images"), (10**12, "only 60")],
)
def test_a_bad_count_is_refused(flat, out, count, message):
    with pytest.raises(augsearch.InputError, match=message):
        select(flat, count, out=out)
    assert not out.exists()


def test_a_large_set_is_picked_from_a_sample(flat, monkeypatch, capsys):
    monkeypatch.setattr("augsearch.experiment.selecting.encoding._CANDIDATES", 10)
    select(flat, 8)
    assert "Picking among 24 images" in capsys.readouterr().err


def test_without_the_weights_the_command_says_what_picked_instead(flat, out, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    result = CliRunner().invoke(app, ["select", str(flat), "--count", "20", "--out", str(out), "--json"])

    assert result.exit_code == 0, result.output
    assert json.loads(result.stdout)["encoder"] == "untrained"
    assert "HF_HUB_OFFLINE" in result.stderr
    assert "An untrained network picks" in result.stderr
    assert f"gain of about {detectable_gain(10, None, 3):.1f} points" in result.stderr


def test_the_suggested_search_adapts_the_weights_that_picked(quick, flat, out):
    weights = quick("pretrain", "crop").weights
    result = CliRunner().invoke(
        app, ["select", str(flat), "--count", "20", "--out", str(out), "--set", f"init={weights}"]
    )
    assert result.stdout.splitlines()[-1].endswith(f"--labels {out} --set init={weights}")
