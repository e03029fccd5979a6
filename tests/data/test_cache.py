import errno
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from PIL import Image

from augsearch.commands.cache import clear_cache, describe_cache, move_cache
from augsearch.data import cache
from augsearch.data.cache import store, writer
from augsearch.errors import InputError


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AUGSEARCH_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def pictures(data, write_images):
    return write_images(data, [f"{n:02}.png" for n in range(20)]).transpose(0, 3, 1, 2)


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files that are decoded into the cache."""
    names, original = [], writer.read_pictures

    def recording(addresses, size):
        names.extend(path.rpartition("/")[2] for path, _ in addresses)
        return original(addresses, size)

    monkeypatch.setattr(writer, "read_pictures", recording)
    return names


def test_images_are_decoded_once(read, data, pictures, decoded):
    for options in ({}, {"split_seed": 1}, {"no_labels": True}):
        assert np.array_equal(read(data, **options).stored, pictures)
    assert len(decoded) == 20


def test_a_change_is_noticed_even_with_the_same_size_and_date(read, data):
    Image.new("L", (8, 8), 10).save(data / "a.bmp")
    before = (data / "a.bmp").stat()
    assert read(data).stored.max() == 10
    Image.new("L", (8, 8), 20).save(data / "a.bmp")
    os.utime(data / "a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert read(data).stored.max() == 20


@pytest.mark.parametrize("limit", [None, 1e-9], ids=["raw", "compressed"])
@pytest.mark.parametrize("event", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_decoding_resumes_where_it_stopped(read, data, pictures, decoded, monkeypatch, event, limit):
    original = writer.resize

    def failing(picture, form):
        if decoded[-2:] == ["10.png", "11.png"]:
            raise event
        return original(picture, form)

    with monkeypatch.context() as patch:
        patch.setattr(writer, "resize", failing)
        with pytest.raises((KeyboardInterrupt, InputError)):
            read(data, cache_limit_gb=limit)
    decoded.clear()
    found = read(data, cache_limit_gb=limit)
    assert decoded == [f"{n}.png" for n in range(11, 20)]
    assert np.abs(found.stored - pictures.astype(int)).mean() <= (4 if limit else 0)


def test_workers_fill_the_same_cache(read, data, pictures, monkeypatch):
    monkeypatch.setattr(store, "_HEAVY_IMAGES", 0)
    (data / "05.png").write_text("damaged")
    found = read(data)
    assert np.array_equal(found.stored, np.delete(pictures, 5, axis=0))
    assert list(found.skipped) == ["05.png"]


def test_two_commands_build_one_cache(read, data, pictures, decoded):
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(read, [data, data]):
            assert np.array_equal(found.stored, pictures)
    assert len(decoded) == 20


@pytest.mark.parametrize("limit", [None, 1e-9], ids=["raw", "compressed"])
def test_workers_are_sent_a_path_and_no_pixels(read, data, pictures, limit):
    found = read(data, size=(64, 96), cache_limit_gb=limit)
    sent = pickle.dumps(found.dataset.development.pixels)
    assert len(sent) < 1000
    assert np.array_equal(pickle.loads(sent).take(np.array([7, 2])), found.stored[[7, 2]])


def test_what_does_not_fit_is_compressed_and_depth_survives(read, data, monkeypatch):
    values = np.arange(4096, dtype=np.uint16).repeat(64).reshape(4, 256, 256)
    tifffile.imwrite(data / "a.tif", values, photometric="minisblack")
    monkeypatch.setattr(cache, "free_bytes", lambda: values.nbytes // 2)
    found = read(data)
    assert np.array_equal(np.rint(found.stored[0] / 65535 * 4095), values)
    assert describe_cache()["bytes"] < values.nbytes // 2


def test_lossy_compression_is_stated(read, data, pictures):
    assert "as JPEG of quality 95" in read(data, cache_limit_gb=1e-9).warnings


def test_no_room_is_refused_before_decoding(read, data, pictures, monkeypatch):
    monkeypatch.setattr(cache, "free_bytes", lambda: 100)
    with pytest.raises(InputError, match=r"Caching 20 images takes about .* even compressed"):
        read(data)
    assert {part for part, size in describe_cache()["parts"].items() if size} <= {"facts"}


def test_space_is_reserved_first(read, data, pictures, decoded, monkeypatch):
    def over_quota(*arguments):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(os, "posix_fallocate", over_quota, raising=False)
    with pytest.raises(InputError, match="Disk quota exceeded"):
        read(data)
    assert (decoded, describe_cache()["parts"]["pixels"]) == ([], 0)


def test_clearing_spares_the_users_files(read, data, pictures, tmp_path):
    read(data)
    assert describe_cache()["parts"]["pixels"] > pictures.nbytes
    shutil.copytree(data, tmp_path / "cache/pixels")
    clear_cache()
    assert describe_cache()["bytes"] == 0
    assert np.array_equal(read(tmp_path / "cache/pixels").stored, pictures)


def test_a_moved_cache_is_found_again(read, data, pictures, decoded, tmp_path, monkeypatch):
    monkeypatch.delenv("AUGSEARCH_CACHE")
    monkeypatch.setattr(cache.platformdirs, "user_cache_path", lambda name: tmp_path / "default")
    monkeypatch.setattr(cache.platformdirs, "user_config_path", lambda name: tmp_path / "config")
    read(data)
    move_cache(tmp_path / "large disk")
    assert describe_cache()["folder"] == str(tmp_path / "large disk")
    assert np.array_equal(read(data).stored, pictures)
    assert (len(decoded), list((tmp_path / "default").iterdir())) == (20, [])


def test_a_cache_that_is_being_filled_is_not_cleared():
    with cache.locked(cache.section("pixels") / "entry"), pytest.raises(InputError, match="Another command"):
        clear_cache()


def test_only_changed_images_are_decoded_again(read, data, pictures, decoded, write_images):
    read(data)
    decoded.clear()
    (data / "notes.txt").write_text("A note changes no image.")
    read(data)
    assert len(list(cache.section("pixels").glob("*/pixels"))) == 1
    (data / "00.png").unlink()
    pictures[7] = write_images(data, ["07.png"])[0].transpose(2, 0, 1)
    found = read(data)
    assert decoded == ["07.png"]
    assert np.array_equal(found.stored, pictures[1:])
    assert found.dataset.overall_mean == pytest.approx(pictures[1:].mean(axis=(0, 2, 3)) / 255)


def test_a_new_copy_removes_those_long_unused(read, data, pictures):
    read(data)
    (old,) = cache.section("pixels").glob("*/rows-*")
    (data / "00.png").unlink()
    recent = read(data).dataset.development.pixels.path
    os.utime(old, (0, 0))
    (data / "01.png").unlink()
    assert np.array_equal(read(data).stored, pictures[2:])
    assert recent.exists()
    assert not old.parent.exists()


def test_space_is_reserved_where_glibc_does_it_by_reading(read, data, pictures, monkeypatch):
    monkeypatch.setattr(os, "posix_fallocate", lambda file, start, size: os.read(file, 1), raising=False)
    assert np.array_equal(read(data).stored, pictures)


def test_without_a_writable_home_the_cache_lies_in_the_working_folder(
    read, data, pictures, tmp_path, monkeypatch
):
    home, access = tmp_path / "home", os.access
    home.mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(cache.VARIABLE)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: home / ".cache" / name)
    monkeypatch.setattr("platformdirs.user_config_path", lambda name: home / ".config" / name)
    assert cache.cache_folder() == home / ".cache/augsearch"

    # Permissions would not stop root.
    monkeypatch.setattr(
        os, "access", lambda path, mode: (path, mode) != (home, os.W_OK) and access(path, mode)
    )
    assert read(data).dataset.development.pixels.path.is_relative_to(tmp_path / ".augsearch-cache")
    assert not any(home.iterdir())


def test_a_lock_that_cannot_be_opened_is_reported():
    (cache.section("pixels") / "copy.lock").mkdir()
    with pytest.raises(InputError, match="Cannot write the cache"):
        clear_cache()
