"""Depth, bands, colour modes and damaged files."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from augsearch.data.decode.formats.plain import decode_plain
from augsearch.errors import InputError

RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)
BLOCKS = np.array([[[255, 0, 0], [0, 255, 0], [0, 0, 255]], [[255, 255, 0], [0, 0, 0], [255, 255, 255]]])
PICTURE = BLOCKS.repeat(16, axis=0).repeat(16, axis=1).astype(np.uint8)


def centres(image):
    return image[8::16, 8::16]


def write_deep(path, values):
    if path.suffix == ".tif":
        tifffile.imwrite(path, values)
    elif path.suffix == ".png":
        path.write_bytes(imagecodecs.png_encode(values))
    elif path.suffix == ".jp2":
        path.write_bytes(imagecodecs.jpeg2k_encode(values, reversible=True))
    else:
        path.write_bytes(b"P%d 64 64 65535\n" % (3 + values.ndim) + values.astype(">u2").tobytes())


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jp2", ".pnm"])
@pytest.mark.parametrize("values", [RAMP, np.dstack([RAMP, RAMP.T, RAMP[::-1]])], ids=["grey", "colour"])
def test_twelve_bits_keep_every_level(read, data, suffix, values):
    write_deep(data / f"ramp{suffix}", values)
    found = read(data)
    assert found.dataset.scale == (0, 4095)
    assert np.array_equal(np.rint(found.images[0] * 4095), np.atleast_3d(values))
    assert found.dataset.mean == pytest.approx([0.5] * found.dataset.channels, abs=1e-3)


def test_one_scale_serves_dark_and_bright_images(read, data):
    write_deep(data / "bright.png", RAMP)
    write_deep(data / "dark.png", RAMP // 8)
    assert read(data).images.mean(axis=(1, 2, 3)) == pytest.approx([0.5, 0.0624], abs=1e-3)


def test_the_user_sets_the_scale_and_hears_of_clipping(read, data):
    write_deep(data / "ramp.png", RAMP)
    assert read(data, intensity_range="0,65535").dataset.mean == pytest.approx([1 / 32], abs=1e-4)
    found = read(data, intensity_range="0,2047")
    assert found.dataset.mean == pytest.approx([0.75], abs=1e-3)
    assert "50% of the values lie outside" in found.warnings


def test_nan_is_counted_and_never_reaches_training(read, data):
    values = np.linspace(-20, 30, 4096, dtype=np.float32).reshape(64, 64)
    values[30, :7], values[31, 0], values[32, :9] = np.nan, np.inf, np.finfo(np.float32).min
    tifffile.imwrite(data / "a.tif", values)
    found = read(data, size=(32, 32))
    assert np.isfinite(found.images).all()
    assert found.dataset.scale == pytest.approx((-20, 30), abs=0.1)
    assert found.dataset.mean == pytest.approx([0.5], abs=0.01)
    assert "17 values in 1 image are NaN" in found.warnings


def test_a_geotiffs_no_data_value_is_not_the_scales_end(read, data):
    values = RAMP.astype(np.int16)
    values[0] = -9999
    tifffile.imwrite(data / "a.tif", values, extratags=[(42113, "s", 0, "-9999")])
    found = read(data)
    assert found.dataset.scale == (0, 4095)
    assert "64 values" in found.warnings


@pytest.mark.parametrize(
    ("bands", "first", "options"),
    [
        (13, True, {}),
        (13, False, {}),
        (13, True, {"planarconfig": "separate", "photometric": "minisblack", "compression": "lzw"}),
        (13, False, {"planarconfig": "contig", "photometric": "minisblack", "tile": (16, 16)}),
        (13, True, {"imagej": True}),
        (13, True, {"ome": True}),
        (13, True, {"metadata": None, "byteorder": ">"}),
        (4, False, {"photometric": "rgb"}),
        (4, True, {"photometric": "minisblack"}),
        (2, False, {"planarconfig": "contig", "photometric": "minisblack"}),
    ],
)
def test_every_band_is_kept(read, data, bands, first, options):
    values = np.random.default_rng(0).integers(0, 4096, (40, 48, bands), np.uint16)
    tifffile.imwrite(data / "a.tif", np.moveaxis(values, -1, 0) if first else values, **options)
    assert np.array_equal(np.rint(read(data).images * 4095), values[None])


def test_a_fourth_band_is_kept_but_opacity_is_not(read, data):
    infrared = np.random.default_rng(0).integers(0, 256, PICTURE.shape[:2], np.uint8)
    tifffile.imwrite(data / "a.tif", np.dstack([PICTURE, infrared]), photometric="rgb")
    assert np.array_equal(read(data).stored[0, 3], infrared)
    tifffile.imwrite(data / "a.tif", np.dstack([PICTURE, np.full_like(infrared, 255)]), photometric="rgb")
    assert np.array_equal(read(data).images[0] * 255, PICTURE)


@pytest.mark.parametrize("writer", ["pillow", "page by page", "imagej time"])
def test_pages_are_frames_of_one_group_unless_said_otherwise(read, data, writer):
    pages = np.random.default_rng(0).integers(0, 256, (5, 16, 24), np.uint8)
    if writer == "pillow":
        first, *others = map(Image.fromarray, pages)
        first.save(data / "stack.tif", save_all=True, append_images=others)
    elif writer == "page by page":
        for page in pages:
            tifffile.imwrite(data / "stack.tif", page, append=True)
    else:
        tifffile.imwrite(data / "stack.tif", pages, imagej=True, metadata={"axes": "TYX"})
    found = read(data)
    assert np.array_equal(found.stored[:, 0], pages)
    assert found.groups == ["stack"] * 5
    assert ("--set stacks=bands" in found.warnings) == (writer != "imagej time")
    assert np.array_equal(read(data, stacks="bands").stored[0], pages)


def test_grey_is_noticed_in_one_channel_and_in_three(read, data):
    grey = Image.fromarray(PICTURE).convert("L")
    grey.save(data / "a.png")
    assert (read(data).dataset.channels, read(data).dataset.grey) == (1, True)
    grey.convert("RGB").save(data / "a.png")
    assert (read(data).dataset.channels, read(data).dataset.grey) == (3, True)
    Image.fromarray(PICTURE).save(data / "b.png")
    assert not read(data).dataset.grey


def test_strays_among_rgb_are_read_as_rgb(read, data, write_images):
    pictures = write_images(data, [f"{n}.png" for n in range(6)])
    Image.fromarray(pictures[0]).convert("RGBA").save(data / "0.png")
    Image.fromarray(pictures[1, ..., 0]).save(data / "1.png")
    pictures[1] = pictures[1, ..., :1]
    assert np.array_equal(read(data).stored, pictures.transpose(0, 3, 1, 2))


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *[(f"a.{suffix}", "RGB") for suffix in ("JPG", "bmp", "webp", "avif", "jp2", "ppm", "tga", "tiff")],
        *[(f"a.{suffix}", "P") for suffix in ("png", "gif", "bmp", "tif")],
        ("a.jpg", "CMYK"),
        ("a.tif", "CMYK"),
        ("a.tif", "YCbCr"),
        ("a.webp", "RGBA"),
    ],
)
def test_containers_and_colour_modes_show_the_same_picture(read, data, name, mode):
    Image.fromarray(PICTURE).convert(mode).save(data / name)
    assert centres(read(data).images[0]) == pytest.approx(BLOCKS / 255, abs=0.06)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize(
    ("name", "options"),
    [("a.png", {}), ("a.jpg", {}), ("a.jpg", {"progressive": True, "subsampling": 1, "comment": "x"})],
)
def test_the_short_cut_gives_pillows_pixels_or_none(data, name, options, mode):
    noise = np.random.default_rng(0).integers(0, 256, (67, 45, 3), np.uint8)
    path = data / name
    Image.fromarray(noise).convert(mode).save(path, **options)
    with Image.open(path) as image:
        assert np.array_equal(decode_plain(path), np.atleast_3d(image))
    content = path.read_bytes()
    for length in range(0, len(content), 37):
        path.write_bytes(content[:length])
        assert decode_plain(path) is None


def test_lab_shows_the_same_picture(read, data):
    Image.fromarray(PICTURE).convert("LAB").save(data / "a.tif")
    assert centres(read(data).images[0]) == pytest.approx(BLOCKS / 255, abs=0.15)


def test_heic(read, data):
    heif = pytest.importorskip("pillow_heif")
    heif.from_pillow(Image.fromarray(PICTURE)).save(data / "a.HEIC", quality=90)
    assert centres(read(data).images[0]) == pytest.approx(BLOCKS / 255, abs=0.06)


@pytest.mark.parametrize(("actual", "name"), [("PNG", "a.jpg"), ("JPEG", "a.tif"), ("PNG", "IMG0001")])
def test_content_wins_over_the_suffix(read, data, actual, name):
    Image.fromarray(PICTURE).save(data / name, actual)
    assert centres(read(data).images[0]) == pytest.approx(BLOCKS / 255, abs=0.06)


def test_one_bit_and_white_is_zero(read, data):
    marks = PICTURE[..., 0] > 0
    Image.fromarray(marks).save(data / "a.tif", compression="group4")
    tifffile.imwrite(data / "b.tif", 255 - PICTURE[..., 0], photometric="miniswhite")
    assert np.array_equal(read(data).images[..., 0], [marks, marks])


def test_what_is_transparent_shows_white(read, data):
    Image.fromarray(np.dstack([PICTURE, PICTURE[..., 0]])).save(data / "a.png")
    assert np.array_equal(centres(read(data).images[0]), np.where(BLOCKS[..., :1], BLOCKS / 255, 1))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_orientation_tags_turn_the_picture_upright(read, data, suffix, orientation):
    # How the rows and columns are stored under each tag, from the Exif standard's table.
    turned = PICTURE.swapaxes(0, 1)
    stored = {
        2: PICTURE[:, ::-1],
        3: PICTURE[::-1, ::-1],
        4: PICTURE[::-1],
        5: turned,
        6: turned[::-1],
        7: turned[::-1, ::-1],
        8: turned[:, ::-1],
    }[orientation]
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(stored).save(data / f"a.{suffix}", exif=exif)
    found = read(data)
    assert found.dataset.native_size == (32, 48)
    assert centres(found.images[0]) == pytest.approx(BLOCKS / 255, abs=0.06)


def test_damaged_files_are_skipped_and_listed(read, data, write_images):
    write_images(data, [f"{n}.jpg" for n in range(9)] + ["cut.png"])
    for name in ("0.jpg", "cut.png"):
        (data / name).write_bytes((data / name).read_bytes()[:-40])
    (data / "empty.jpg").touch()
    found = read(data)
    assert len(found) == 8
    assert set(found.skipped) == {"0.jpg", "cut.png", "empty.jpg"}
    assert found.skipped["empty.jpg"] == "is empty"


def test_too_many_damaged_files_stop_the_run(read, data, write_images):
    write_images(data, [f"{n}.png" for n in range(10)])
    for n in range(4):
        (data / f"bad{n}.png").write_text("<html>")
    with pytest.raises(InputError, match=r"4 of 14 files cannot be read, which is more than 25%"):
        read(data)
    assert len(read(data, max_unreadable=1)) == 10


def test_mixed_sizes_are_resized_whole_to_the_typical_one(read, data):
    for name, size in {
        "a": (854, 480),
        "b": (854, 480),
        "c": (854, 480),
        "d": (1708, 960),
        "e": (90, 90),
    }.items():
        Image.fromarray(PICTURE).resize(size, Image.Resampling.NEAREST).save(data / f"{name}.jpg")
    found = read(data, size=(18, 33))
    assert found.dataset.native_size == (480, 854)
    assert found.images[:4, 4::9, 5::11] == pytest.approx(np.stack([BLOCKS / 255] * 4), abs=0.06)
    assert found.images[4, 4::9, 10:23:6] == pytest.approx(BLOCKS / 255, abs=0.06)


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "npy"])
def test_a_header_that_claims_billions_of_pixels_is_refused(read, data, suffix):
    path = data / f"bomb.{suffix}"
    if suffix == "npy":
        with path.open("wb") as file:
            header = {"shape": (60_000, 60_000), "fortran_order": False, "descr": "|u1"}
            np.lib.format.write_array_header_1_0(file, header)
    elif suffix == "tif":
        tifffile.imwrite(path, PICTURE, metadata=None)
        with tifffile.TiffFile(path, mode="r+") as file:
            for tag in ("ImageWidth", "ImageLength"):
                file.pages[0].tags[tag].overwrite(60_000)
    else:
        Image.fromarray(PICTURE).save(path)
        content = bytearray(path.read_bytes())
        if suffix == "png":
            content[16:24] = struct.pack(">II", 60_000, 60_000)
            content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
        else:
            content[18:26] = struct.pack("<II", 60_000, 60_000)
        path.write_bytes(content)
    with pytest.raises(InputError, match="limit of 150,000,000 pixels"):
        read(data)


@pytest.mark.parametrize("channels", [2, 4])
def test_partial_alpha_in_16_bits_shows_as_in_8(read, data, channels):
    values = np.random.default_rng(0).integers(0, 100, (8, 12, channels), np.uint8)
    (data / "a.png").write_bytes(imagecodecs.png_encode(values * np.uint16(257)))
    colours, opacity = values[..., :-1] / 255, values[..., -1:] / 255
    found = read(data, intensity_range=(0, 65535))
    assert found.images[0] == pytest.approx(colours * opacity + 1 - opacity, abs=1e-4)


def test_megabytes_of_metadata_are_no_fault(read, data):
    values, text = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8), PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", "history " * 500_000, zip=True)
    Image.fromarray(values).save(data / "a.png", pnginfo=text)
    usual = PngImagePlugin.MAX_TEXT_CHUNK
    assert (read(data).images[0] * 255, usual) == (pytest.approx(values), PngImagePlugin.MAX_TEXT_CHUNK)
