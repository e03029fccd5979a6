import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import augsearch
from augsearch.cli.app import app
from augsearch.policy.operations import operations
from augsearch.policy.schema import Choice, Policy, Step, View

HALVED = Policy(
    views=(View(count=2, stages=((Choice(p=1, ops=(Step(op="brightness", range=(0.5, 0.5)),)),),)),)
)


def saved(path, train, test):
    np.savez(path, train_images=train, test_images=test)
    return path


def share_of(colour, path):
    pixels = np.asarray(Image.open(path)).astype(int)
    return (np.abs(pixels - colour).max(axis=-1) <= 1).mean()


def test_each_original_stands_beside_six_views_and_no_test_image_is_shown(tmp_path):
    train, test = (np.full((20, 16, 16, 3), colour, np.uint8) for colour in ((200, 100, 40), (0, 240, 0)))
    picture = augsearch.preview(
        saved(tmp_path / "flat.npz", train, test), HALVED, out=tmp_path / "new" / "a.png"
    )
    assert share_of((100, 50, 20), picture) == pytest.approx(6 * share_of((200, 100, 40), picture))
    assert share_of((200, 100, 40), picture) > 0.1
    assert share_of((0, 240, 0), picture) == share_of((0, 120, 0), picture) == 0


@pytest.mark.parametrize(
    ("bands", "kind", "top"), [(1, np.uint8, 255), (1, np.uint16, 4095), (13, np.uint16, 3000)]
)
def test_a_ramp_of_any_depth_and_band_count_shows_as_a_ramp(tmp_path, bands, kind, top):
    ramp = np.broadcast_to(np.linspace(0, top, 16)[:, None], (20, 16, 16, bands)).astype(kind)
    picture = augsearch.preview(saved(tmp_path / "ramp.npz", ramp, ramp[:4]), "simclr", out=tmp_path)
    first_original = np.asarray(Image.open(picture).convert("L"))[100, 16 : 16 + 128 : 8].astype(float)
    assert first_original[0] == 0
    assert np.corrcoef(first_original, np.arange(16))[0, 1] > 0.999
    assert first_original[-1] > 170


def test_the_seed_decides_the_picture_and_only_an_earlier_preview_is_replaced(stripes_file, tmp_path):
    def drawn(seed):
        return augsearch.preview(stripes_file, "swav", seed=seed, out=tmp_path / "a.jpg").read_bytes()

    assert drawn(0) == drawn(0) != drawn(1)
    Image.new("RGB", (4, 4)).save(tmp_path / "mine.png")
    with pytest.raises(augsearch.InputError, match="no earlier preview"):
        augsearch.preview(stripes_file, "crop", out=tmp_path / "mine.png")
    assert Image.open(tmp_path / "mine.png").size == (4, 4)


def test_the_command(stripes_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(app, ["preview", str(stripes_file), "--policy", "crop", "--json"])
    picture = Path(json.loads(done.stdout)["picture"])
    assert (picture.parent.name, Image.open(picture).format) == ("runs", "PNG")
    for wrong in (
        ["--policy", "corp"],
        ["--policy", "crop", "--out", "a.gif"],
        ["--policy", "crop", "--method", "x"],
    ):
        assert CliRunner().invoke(app, ["preview", str(stripes_file), *wrong]).exit_code == 2


def cells_of(path):
    """The red of each flat picture in a gallery, row by row. The sheet and its lettering have no warm colour."""
    pixels = np.asarray(Image.open(path)).astype(int)
    is_warm = np.pad(pixels[..., 0] > pixels[..., 2], ((1, 0), (1, 0)))
    corners = is_warm[1:, 1:] & ~is_warm[:-1, 1:] & ~is_warm[1:, :-1]
    return [pixels[top, corners[top], 0].tolist() for top in np.flatnonzero(corners.any(axis=1))]


@pytest.fixture
def flat(tmp_path):
    images = np.full((20, 16, 16, 3), (200, 100, 40), np.uint8)
    return saved(tmp_path / "flat.npz", images, images)


def test_the_gallery_runs_through_the_magnitudes_that_the_search_or_the_policy_allows(flat, tmp_path):
    others = [record.name for record in operations() if record.name != "brightness"]
    settings = {"preview.show": "operations", "exclude": others, "bounds.brightness": [0.2, 0.7]}
    searched = augsearch.preview(flat, settings=settings, out=tmp_path)
    assert cells_of(searched) == [[200, 40, 60, 80, 100, 120, 140]]
    assert cells_of(augsearch.preview(flat, HALVED, settings=settings, out=tmp_path)) == [[200, 100]]
    with pytest.raises(augsearch.InputError, match="No operation is left"):
        augsearch.preview(flat, "crop", settings=settings, out=tmp_path)
    with pytest.raises(augsearch.InputError, match="needs a policy"):
        augsearch.preview(flat, out=tmp_path)


def test_each_stage_continues_the_draw_of_the_one_before(flat, tmp_path):
    dimmed = (Choice(p=1, ops=(Step(op="brightness", range=(0.3, 0.9)),)),)
    policy = Policy(views=(View(stages=(dimmed, *HALVED.views[0].stages)),))
    picture = augsearch.preview(flat, policy, settings={"preview.show": "stages"}, out=tmp_path)
    reds = cells_of(picture)
    assert len({row[2] for row in reds}) == len(reds) == 6
    for original, crop, first, second in reds:
        assert original == crop == 200
        assert 60 <= first <= 180
        assert second == pytest.approx(first / 2, abs=1)


def test_views_of_several_sizes_and_heads_are_all_drawn(flat, tmp_path):
    small = View(count=3, relative_size=0.5, stages=HALVED.views[0].stages)
    policy = Policy(views=(View(heads=("all", "colour")), View(heads=("colour",)), small))
    picture = augsearch.preview(flat, policy, out=tmp_path)
    assert cells_of(picture) == [[200] * 3, [100] * 3] * 6
    picture = augsearch.preview(flat, policy, settings={"preview.show": "stages"}, out=tmp_path)
    assert cells_of(picture) == [[200, 200]] * 4 + [[200, 200, 100]] * 2


def test_images_in_memory_get_a_picture_under_runs(stripes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = augsearch.preview(stripes(12, 0)[0], "simclr")
    assert path.parent.name == "runs"
    assert path.read_bytes().startswith(b"\x89PNG")
