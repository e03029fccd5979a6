import importlib.util

import imagecodecs
import numpy as np
import pytest

from augsearch.errors import InputError

pydicom = pytest.importorskip("pydicom")
RAMP = np.arange(4096, dtype=np.uint16).reshape(64, 64)


def dicom(values, photometric="MONOCHROME2", bits=12, **tags):
    file = pydicom.Dataset()
    file.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    file.set_pixel_data(values, photometric, bits)
    file.update(tags)
    return file


def write(path, *arguments, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    dicom(*arguments, **tags).save_as(path, enforce_file_format=True)


def test_monochrome1_shows_like_monochrome2(read, data):
    write(data / "a.dcm", RAMP // 4)
    write(data / "IM000002", 4095 - RAMP // 4, "MONOCHROME1")
    assert read(data).images[..., 0] == pytest.approx(np.stack([RAMP // 4 / 4095] * 2), abs=1e-4)


def test_files_with_different_rescale_tags_share_one_scale(read, data):
    write(data / "a.dcm", RAMP // 4 * 2, RescaleSlope=1, RescaleIntercept=0)
    write(data / "b.dcm", RAMP // 4 + 500, RescaleSlope=2, RescaleIntercept=-1000)
    first, second = read(data).images
    assert first == pytest.approx(second, abs=1e-4)
    assert first.mean() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_the_window_agrees_with_pydicom(read, data, function):
    tags = {"RescaleSlope": 1, "RescaleIntercept": -1024, "WindowCenter": [40, 9], "WindowWidth": [400, 9]}
    write(data / "a.dcm", RAMP.astype(np.int16), bits=16, VOILUTFunction=function, **tags)
    file = pydicom.dcmread(data / "a.dcm")
    shown = pydicom.pixels.apply_windowing(pydicom.pixels.apply_modality_lut(file.pixel_array, file), file)
    found = read(data)
    assert found.images[0, ..., 0] == pytest.approx((shown - shown.min()) / np.ptp(shown), abs=1e-3)
    assert "clipped" not in found.warnings


def test_frames_keep_their_order_times_and_own_windows(read, data):
    def group(centre):
        window, holder = pydicom.Dataset(), pydicom.Dataset()
        window.update({"WindowCenter": centre, "WindowWidth": 1001})
        holder.FrameVOILUTSequence = [window]
        return holder

    groups = [group(centre) for centre in (1250.5, 1000.5, 750.5)]
    write(
        data / "a.dcm",
        np.full((3, 8, 8), 1000, np.uint16),
        FrameTime=500,
        PerFrameFunctionalGroupsSequence=groups,
    )
    found = read(data)
    assert found.images.mean(axis=(1, 2, 3)) == pytest.approx([0.25, 0.5, 0.75], abs=1e-3)
    assert found.times.tolist() == [0, 0.5, 1]
    assert len(set(found.groups)) == 1


def test_ybr_and_palette_become_rgb(read, data):
    write(data / "a.dcm", np.full((8, 8, 3), (76, 85, 255), np.uint8), "YBR_FULL", 8)
    tables = {}
    for colour, level in (("Red", 0), ("Green", 65535), ("Blue", 32768)):
        tables[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tables[f"{colour}PaletteColorLookupTableData"] = np.array([0, level] + [0] * 254, "<u2").tobytes()
    write(data / "b.dcm", np.ones((8, 8), np.uint8), "PALETTE COLOR", 8, **tables)
    assert read(data).images[:, 0, 0] == pytest.approx(np.array([[1, 0, 0], [0, 1, 0.5]]), abs=0.01)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        ("JPEGLSLossless", imagecodecs.jpegls_encode),
        ("JPEGLosslessSV1", lambda values: imagecodecs.jpeg8_encode(values, lossless=True, bitspersample=12)),
        (
            "JPEG2000Lossless",
            lambda values: imagecodecs.jpeg2k_encode(values, reversible=True, codecformat="j2k"),
        ),
    ],
)
def test_compressed_files(read, data, syntax, encode):
    file = dicom(RAMP)
    file.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
    file.PixelData = pydicom.encaps.encapsulate([bytes(encode(RAMP))])
    file["PixelData"].is_undefined_length = True
    file.save_as(data / "a.dcm", enforce_file_format=True)
    assert np.array_equal(np.rint(read(data).images[0, ..., 0] * 4095), RAMP)


def test_files_without_a_picture_are_listed(read, data):
    write(data / "good.dcm", RAMP)
    (data / "cut.dcm").write_bytes((data / "good.dcm").read_bytes()[:-100])
    (data / "text.dcm").write_text("not a scan at all")
    found = read(data)
    assert (len(found), set(found.skipped)) == (1, {"cut.dcm", "text.dcm"})


@pytest.mark.parametrize("grouping", ["header", "folder", "table"])
def test_patients_are_groups_and_are_never_named(read, data, tmp_path, grouping):
    rows = ["file,patient,finding", "MRN77/gone.dcm,MRN77,a"]
    for patient in range(5):
        for scan in range(3):
            name = f"MRN{patient}/{scan}.dcm"
            write(
                data / name,
                np.roll(RAMP, 3 * patient + scan),
                PatientID=f"MRN{patient}",
                PatientName="Doe^Jo",
            )
            rows.append(f"{name},MRN{patient},{'ab'[scan % 2]}")
    (data / "MRN1/empty.dcm").touch()
    (tmp_path / "t.csv").write_text("\n".join(rows))
    options = {"header": {}, "folder": {"group_by": "folder"}, "table": {"labels": tmp_path / "t.csv"}}
    found = read(data, **options[grouping])
    assert [len(set(found.groups[first : first + 3])) for first in range(0, 15, 3)] == [1] * 5
    assert len(set(found.groups)) == len(set(zip(found.groups, found.splits, strict=True))) == 5
    kept_by_runs = repr((found.dataset.group_names, found.dataset.class_names, found.dataset.warnings))
    assert "MRN" not in kept_by_runs
    assert "Doe" not in kept_by_runs
    assert read(data, size=(8, 8), split_seed=1, **options[grouping]).groups == found.groups


def test_one_id_for_everybody_is_no_group(read, data):
    for n in range(6):
        write(data / f"{'ab'[n % 2]}/{n}.dcm", np.roll(RAMP, n), PatientID="ANONYMOUS")
    found = read(data)
    assert (found.groups, found.labels) == (None, list("aaabbb"))


@pytest.mark.parametrize(("name", "extra"), [("a.dcm", "dicom"), ("a.mp4", "video"), ("a.heic", "heif")])
def test_a_missing_extra_gives_the_command(read, data, monkeypatch, name, extra):
    (data / name).write_bytes(b"content")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=rf"pip install 'augsearch\[{extra}\]'"):
        read(data)


def table(descriptor, entries, kind="<u2"):
    item = pydicom.Dataset()
    item.add_new("LUTDescriptor", "SS" if descriptor[1] < 0 else "US", descriptor)
    item.add_new("LUTData", "OW", entries.astype(kind).tobytes())
    return [item]


@pytest.mark.parametrize("kind", ["<u2", "u1"])
def test_a_long_table_of_8_bit_entries(read, data, kind):
    write(data / "a.dcm", RAMP, VOILUTSequence=table([2048, 1024, 8], np.arange(2048) // 8, kind))
    expected = (RAMP.clip(1024, 3071) - 1024) // 8 / 255
    assert read(data).images[0, ..., 0] == pytest.approx(expected, abs=1e-4)


def test_a_modality_table_over_all_signed_values(read, data):
    values = (RAMP.astype(int) * 16 - 2**15).astype(np.int16)
    tags = {"WindowCenter": 2**15, "WindowWidth": 2**16}
    write(
        data / "a.dcm",
        values,
        bits=16,
        ModalityLUTSequence=table([0, -(2**15), 16], np.arange(2**16)),
        **tags,
    )
    assert read(data).images[0, ..., 0] == pytest.approx(RAMP * 16 / 65535, abs=1e-4)


def test_a_palette_whose_8_bit_entries_are_padded(read, data):
    tables = {}
    for colour, level in (("Red", 0), ("Green", 255), ("Blue", 51)):
        tables[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 8]
        tables[f"{colour}PaletteColorLookupTableData"] = np.full(256, level, "<u2").tobytes()
    write(data / "a.dcm", np.ones((8, 8), np.uint8), "PALETTE COLOR", 8, **tables)
    assert read(data).images[0, 0, 0] == pytest.approx([0, 1, 0.2], abs=1e-4)


def lossless_tagged_ycbcr(values):
    """Asked for YCbCr, libjpeg names the wrong Huffman tables. The last byte of Adobe's marker is the tag."""
    stream = bytearray(imagecodecs.jpeg8_encode(values, lossless=True))
    stream[stream.index(b"Adobe") + 11] = 1
    return stream


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        ("JPEGLSLossless", imagecodecs.jpegls_encode),
        ("JPEGLosslessSV1", lambda values: imagecodecs.jpeg8_encode(values, lossless=True)),
        ("JPEGLosslessSV1", lossless_tagged_ycbcr),
        ("JPEGExtended12Bit", lambda values: imagecodecs.jpeg8_encode(values, colorspace="YCbCr")),
    ],
)
def test_compressed_ybr_becomes_rgb(read, data, syntax, encode):
    red = np.full((8, 8, 3), (76, 85, 255), np.uint8)
    file = dicom(red, "YBR_FULL", 8)
    file.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
    file.PixelData = pydicom.encaps.encapsulate([bytes(encode(red))])
    file["PixelData"].is_undefined_length = True
    file.save_as(data / "a.dcm", enforce_file_format=True)
    assert read(data).images[0, 0, 0] == pytest.approx([1, 0, 0], abs=0.01)


def test_file_names_group_the_files_whose_header_names_no_patient(read, data):
    rng = np.random.default_rng(0)
    for p, n in np.ndindex(8, 2):
        tags = {"PatientID": f"id{p}"} if p < 3 else {}
        write(data / f"donor{p}_{n}.dcm", rng.integers(0, 4096, (16, 16), np.uint16), **tags)
    groups = read(data).groups
    assert (groups[::2], len(set(groups))) == (groups[1::2], 8)


@pytest.mark.parametrize("curve", ["sigmoid", "table"])
def test_a_curve_for_the_frames_acts_as_one_for_the_file(read, data, curve):
    tags = {"WindowCenter": 2000, "WindowWidth": 800, "VOILUTFunction": "SIGMOID"}
    expected = 1 / (1 + np.exp(-4 * (RAMP - 2000.0) / 800))
    if curve == "table":
        table = pydicom.Dataset()
        table.add_new("LUTDescriptor", "US", [4096, 0, 12])
        table.add_new("LUTData", "OW", (4095 - RAMP).astype("<u2").tobytes())
        tags, expected = {"VOILUTSequence": [table]}, 1 - RAMP / 4095
    window, group = pydicom.Dataset(), pydicom.Dataset()
    window.update(tags)
    group.FrameVOILUTSequence = [window]
    write(data / "a.dcm", RAMP, SharedFunctionalGroupsSequence=[group])
    assert read(data).images[0, ..., 0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("syntax", ["JPEG2000Lossless", "HTJ2KLossless"])
@pytest.mark.parametrize("kind", ["grey", "signed", "colour"])
def test_jpeg_2000_gives_the_stored_values(read, data, syntax, kind):
    colours = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    stored = {"grey": (RAMP,), "signed": (RAMP.astype(np.int16) - 2048,), "colour": (colours, "RGB", 8)}[kind]
    write(data / "a.dcm", *stored)
    file = dicom(*stored)
    encode = imagecodecs.htj2k_encode if syntax.startswith("HT") else imagecodecs.jpeg2k_encode
    file.PixelData = pydicom.encaps.encapsulate([bytes(encode(stored[0], reversible=True))])
    file.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
    file.save_as(data / "b.dcm", enforce_file_format=True)
    plain, compressed = read(data).stored
    assert np.array_equal(plain, compressed)
