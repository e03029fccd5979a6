from fractions import Fraction

import numpy as np
import pytest

from augsearch.errors import InputError

av = pytest.importorskip("av")
TOOLS = "Frame\tGrasper\tHook\n"


def write(path, count=100, times=None, rotation=0, codec="libx264", **options):
    """Frame n has the grey level 2n, except for a white top left corner. 25 a second unless `times` are given."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, 25, {"crf": "4"} if codec == "libx264" else {})
        stream.width, stream.height, stream.bit_rate = 48, 32, 2_000_000
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        container.start_encoding()
        for number in range(count):
            values = np.full((32, 48, 3), 2 * number, np.uint8)
            values[:8, :8] = 255
            frame = av.VideoFrame.from_ndarray(values)
            frame.pts = number if times is None else round(1000 * times[number])
            frame.time_base = Fraction(1, 25 if times is None else 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def numbers(found):
    return found.images[:, 16:, 16:].mean(axis=(1, 2, 3)) * 255 / 2


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.ts", "libx264"), ("a.AVI", "mpeg4")]
)
def test_frames_come_in_order_at_the_chosen_rate(read, data, name, codec):
    write(data / name, codec=codec)
    found = read(data / name)
    assert numbers(found) == pytest.approx([0, 25, 50, 75], abs=0.9)
    assert found.times == pytest.approx([0, 1, 2, 3])
    assert found.dataset.grey
    assert numbers(read(data / name, fps=5)) == pytest.approx(np.arange(0, 100, 5), abs=0.9)


def test_a_rate_above_the_videos_repeats_nothing(read, data):
    write(data / "a.mp4", count=10)
    assert numbers(read(data, fps=60)) == pytest.approx(np.arange(10), abs=0.9)


def test_a_variable_frame_rate_is_sampled_by_time(read, data):
    write(data / "a.mp4", count=26, times=[*np.arange(20) / 20, 1, 1.5, 2, 2.5, 5, 5.5])
    found = read(data)
    assert numbers(found) == pytest.approx([0, 20, 22, 24], abs=0.9)
    assert found.times == pytest.approx([0, 1, 2, 5])


def test_a_phone_video_is_turned_upright(read, data):
    write(data / "a.mp4", count=1, rotation=90)
    found = read(data)
    assert found.dataset.native_size == (48, 32)
    assert found.images[0, [3, 3, -3, -3], [3, -3, 3, -3], 0].round().tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cut.mp4", {}),
        ("cut.mp4", {"movflags": "faststart"}),
        ("cut.mkv", {}),
        ("cut.avi", {"codec": "mpeg4"}),
    ],
)
def test_bad_recordings_are_listed(read, data, name, options):
    write(data / "good.mp4")
    write(data / "no_frames.avi", count=0, codec="mpeg4")
    write(data / name, **options)
    content = (data / name).read_bytes()
    (data / name).write_bytes(content[: len(content) * 4 // 5])
    found = read(data)
    assert set(found.skipped) == {name, "no_frames.avi"}
    assert found.groups == ["good"] * 4


def test_each_recording_is_a_group_and_folders_may_be_classes(read, data):
    for n in range(10):
        write(data / f"{'ab'[n // 5]}/{n}.mp4", count=26)
    found = read(data)
    assert found.labels == ["a"] * 10 + ["b"] * 10
    assert found.splits[::2] == found.splits[1::2]
    assert (len(set(found.groups)), set(found.splits)) == (10, {"train", "validation", "test"})


def test_nearly_still_frames_get_a_warning(read, data):
    write(data / "a.mp4")
    assert "near duplicates" in read(data, fps=25).warnings
    assert "near duplicates" not in read(data, fps=1).warnings


@pytest.fixture
def cholec80(data):
    for kind in ("tool", "phase"):
        (data / f"{kind}_annotations").mkdir()
    phases = "".join(f"{n}\t{'Preparation' if n < 50 else 'ClippingCutting'}\n" for n in range(100))
    for name in ("video01", "video02", "video03"):
        write(data / f"videos/{name}.mp4")
        (data / f"tool_annotations/{name}-tool.txt").write_text(
            TOOLS + "0\t0\t0\n25\t1\t0\n50\t1\t1\n75\t0\t1\n"
        )
        (data / f"phase_annotations/{name}-phase.txt").write_text("Frame\tPhase\n" + phases)
    return data


def test_cholec80_tools(read, cholec80):
    found = read(cholec80)
    assert (found.dataset.task, found.dataset.class_names) == ("multilabel", ("Grasper", "Hook"))
    assert found.targets.tolist() == [[0, 0], [1, 0], [1, 1], [0, 1]] * 3
    assert np.array_equal(read(cholec80 / "videos", cholec80 / "tool_annotations").targets, found.targets)


@pytest.mark.parametrize("target", ["phase", "Phase"])
def test_cholec80_phases(read, cholec80, target):
    assert read(cholec80, target=target).labels == (["Preparation"] * 2 + ["ClippingCutting"] * 2) * 3


def test_no_frame_borrows_its_neighbours_label(read, cholec80):
    found = read(cholec80, fps=5)
    labelled = (found.targets >= 0).all(axis=1)
    assert numbers(found)[labelled] == pytest.approx([0, 25, 50, 75] * 3, abs=0.9)
    slow = read(cholec80, fps=0.6)
    assert numbers(slow) == pytest.approx([0, 50, 75] * 3, abs=0.9)
    assert slow.targets.tolist() == [[0, 0], [1, 1], [0, 1]] * 3


def test_one_table_names_videos_and_frames(read, data, tmp_path):
    for name in ("a", "b"):
        write(data / f"{name}.mp4", count=51)
    (tmp_path / "t.csv").write_text("video,frame,label\nb,50,x\na.mp4,25,y\nb,0,y\na,900,x\n")
    found = read(data, tmp_path / "t.csv")
    assert found.labels == [None, "y", None, "y", None, "x"]
    assert "1 row past the end" in found.warnings


def test_two_rows_on_one_frame_must_agree(read, cholec80):
    (cholec80 / "tool_annotations/video02-tool.txt").write_text(TOOLS + "0\t0\t0\n25\t1\t0\n25\t0\t1\n")
    with pytest.raises(InputError, match="line 3 and line 4 disagree about frame 25"):
        read(cholec80)


def test_the_published_annotation_file(read, data, shared_data):
    write(data / "video80.mp4")
    table = shared_data / "formats/cholec80/tool_annotations/video80-tool.txt"
    assert read(data, table).targets.tolist() == np.loadtxt(table, int, skiprows=1)[:4, 1:].tolist()


def test_annotations_that_start_at_one_label_every_sampled_frame(read, data, tmp_path):
    write(data / "a.mp4")
    (tmp_path / "t.csv").write_text("video,frame,label\na,1,x\na,26,x\na,51,y\na,76,y\n")
    found = read(data, tmp_path / "t.csv")
    assert numbers(found) == pytest.approx([1, 26, 51, 76], abs=0.9)
    assert (found.targets[:2, 0] == 1).all()
    assert dict(found.dataset.class_counts) == {"x": 2, "y": 2}


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_transport_stream_that_starts_between_keyframes(read, data, codec):
    with av.open(data / "whole.ts", "w") as container:
        stream = container.add_stream(
            codec, 25, {"g": "20", "bf": "2", "sc_threshold": "1000000000", "qmax": "4"}
        )
        stream.width, stream.height = 48, 32
        for number in range(60):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.full((32, 48, 3), 4 * number, np.uint8)))
            )
        container.mux(stream.encode())
    with av.open(data / "whole.ts") as container:
        start = [packet.pos for packet in container.demux() if packet.pos][7]
    content = (data / "whole.ts").read_bytes()
    (data / "cut.ts").write_bytes(content[: 3 * 188] + content[start:])
    found = read(data / "cut.ts", fps=25, leaks="keep")
    assert (found.skipped, 38 <= len(found) <= 42) == ({}, True)
    assert numbers(found) / 2 == pytest.approx(np.arange(60 - len(found), 60), abs=0.7)
