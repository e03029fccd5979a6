"""An export from a run on DICOM files gives the pixels that training saw."""

import numpy as np
import pytest

import augsearch
from augsearch.data.load import load_dataset
from augsearch.data.source import Source
from augsearch.exporters.trained import TrainedInput
from augsearch.policy.schema import Policy, View
from augsearch.runs.folder import RunFolder
from augsearch.settings.data import DataSettings
from tests.exporters.views import TARGETS

pydicom = pytest.importorskip("pydicom")

SIZE = (6, 8)
RAMP = np.arange(48).reshape(SIZE)
LUNG = {"RescaleSlope": 2, "RescaleIntercept": -1000, "WindowCenter": -600, "WindowWidth": 1500}
SIGMOID = {"WindowCenter": 500, "WindowWidth": 600, "VOILUTFunction": "SIGMOID"}
INVERTED = {"PhotometricInterpretation": "MONOCHROME1"}


@pytest.fixture
def trained(tmp_path, monkeypatch):
    """Writes a file for each set of tags. Gives the files, what training sees of them, and the run's facts."""
    monkeypatch.setenv("AUGSEARCH_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "scans").mkdir()

    def read(each_files_tags, dtype="uint16", frames=1, **settings):
        for number, tags in enumerate(each_files_tags):
            file = pydicom.Dataset()
            file.SOPClassUID = pydicom.uid.CTImageStorage
            order = np.random.default_rng(number).permuted(np.tile(RAMP.ravel(), (frames, 1)), axis=1)
            values = (order * (5 if dtype == "uint8" else 21) + 3).reshape(frames, *SIZE)
            bits = 8 if dtype == "uint8" else 12
            file.set_pixel_data((values if frames > 1 else values[0]).astype(dtype), "MONOCHROME2", bits)
            file.update(tags)
            file.save_as(folder / f"{number}.dcm", enforce_file_format=True)
        dataset = load_dataset(Source(folder, no_labels=True), DataSettings(**settings), lambda size: size)
        seen = dataset.development.pixels.take(np.arange(dataset.development.pixels.shape[0]))[:, 0]
        run = TrainedInput(channels=1, scale=dataset.scale, stored=dataset.stored_values)
        files = [pydicom.dcmread(path) for path in sorted(folder.iterdir())]
        return files, seen / (1 if seen.dtype.kind == "f" else np.iinfo(seen.dtype).max), run

    return read


@pytest.fixture
def shown(exported):
    def export(run, target="torchvision", **options):
        transform = exported(Policy(views=[View()]), target, SIZE, channels=1, run=run, **options)
        return lambda image: np.asarray(transform(image)[0]).squeeze()

    return export


@pytest.mark.parametrize(
    ("tags", "options"),
    [
        (LUNG, {}),
        (LUNG | INVERTED, {"dtype": "int16"}),
        (LUNG, {"intensity_range": (-500, 700)}),
        ({"RescaleSlope": -0.5, "RescaleIntercept": 10}, {}),
        (INVERTED, {}),
        (INVERTED, {"dtype": "uint8"}),
        ({}, {"dtype": "uint8"}),
    ],
)
def test_a_dataset_and_its_pixel_array_give_what_training_saw(trained, shown, tags, options):
    files, seen, run = trained([tags] * 4, **options)
    for target in TARGETS:
        show = shown(run, target)
        np.testing.assert_allclose([show(file) for file in files], seen, atol=2e-5)
        np.testing.assert_allclose([show(file.pixel_array) for file in files], seen, atol=2e-5)


@pytest.mark.parametrize(
    "each", [[LUNG] * 3 + [LUNG | INVERTED], [LUNG, LUNG | {"RescaleIntercept": -900}, {}, {}], [SIGMOID] * 4]
)
def test_files_without_one_scale_need_their_dataset(trained, shown, each):
    files, seen, run = trained(each)
    for target in TARGETS:
        show = shown(run, target)
        np.testing.assert_allclose([show(file) for file in files], seen, atol=2e-5)
        with pytest.raises(ValueError, match=r"runs from 3 to 990.*Give the pydicom Dataset"):
            show(files[0].pixel_array)


def test_rescaled_values_need_their_own_range(trained, shown):
    files, seen, run = trained([LUNG] * 4)
    hounsfield = pydicom.pixels.apply_modality_lut(files[0].pixel_array, files[0])
    with pytest.raises(ValueError, match=r"runs from -994 to 980.*rescaled already"):
        shown(run)(hounsfield)
    show = shown(run, scale=(-1350, 149))
    np.testing.assert_allclose([show(hounsfield), show(files[0])], [seen[0]] * 2, atol=2e-5)


def test_a_frame_is_given_by_its_number(trained, shown):
    files, seen, run = trained([LUNG] * 4, frames=2)
    show = shown(run)
    np.testing.assert_allclose([show((files[0], number)) for number in range(2)], seen[:2], atol=2e-5)
    with pytest.raises(ValueError, match="has 2 frames"):
        show(files[0])


def test_a_run_records_what_its_export_needs(trained, imported, tmp_path):
    files, seen, _ = trained([LUNG | INVERTED] * 12)
    settings = {"steps": 1, "inline": True, "batch_size": 4, "normalise": False}
    run = augsearch.pretrain(
        tmp_path / "scans", Policy(views=[View(count=2)]), settings=settings, out=tmp_path / "run"
    )
    transform = imported(augsearch.export(run, "torchvision", size=SIZE)).transform
    np.testing.assert_allclose(transform(files[0].pixel_array)[0][0], seen[0], atol=2e-5)
    assert RunFolder(run.path).record().data.native_size == SIZE


def test_a_run_that_did_not_record_its_files_takes_datasets_too(trained, shown):
    files, seen, run = trained([LUNG | INVERTED] * 4)
    show = shown(run.model_copy(update={"stored": None}))
    np.testing.assert_allclose(show(files[0]), seen[0], atol=2e-5)
    with pytest.raises(ValueError, match="give the pydicom Dataset"):
        show(files[0].pixel_array)
