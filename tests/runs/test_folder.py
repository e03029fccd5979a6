import pytest

from augsearch import InputError
from augsearch.files import write_atomically
from augsearch.runs.folder import STATE, WEIGHTS, RunFolder
from augsearch.runs.records import TrialRecord


def record(key):
    return TrialRecord(
        key=key, phase="search", name="é", method="simclr", seed=0, steps=1, status="ok", score=1.5
    )


def test_a_journal_cut_at_any_byte_keeps_its_whole_lines_and_takes_new_ones(tmp_path):
    folder = RunFolder(tmp_path)
    folder.save_trial(record("a"), {})
    first = folder.journal_path.read_bytes()
    folder.save_trial(record("b"), {})
    both = folder.journal_path.read_bytes()
    for length in range(len(first), len(both)):
        folder.journal_path.write_bytes(both[:length])
        assert list(folder.trials()) == ["a"]
        with folder.locked():
            folder.save_trial(record("c"), {})
        assert folder.trials() == {"a": record("a"), "c": record("c")}


def test_a_damaged_line_is_named(tmp_path):
    folder = RunFolder(tmp_path)
    folder.journal_path.write_text("oops\n")
    with pytest.raises(InputError, match="Line 1 of"):
        folder.trials()


def test_a_trial_whose_files_cannot_be_stored_is_not_journalled(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    folder = RunFolder(tmp_path)
    folder.save_checkpoint("a", STATE, b"halfway")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        folder.save_trial(record("a"), {WEIGHTS: b"weights"})
    assert folder.trials() == {}
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["a.state"]


def test_a_second_writer_is_refused(tmp_path):
    with (
        RunFolder(tmp_path).locked(),
        pytest.raises(InputError, match="Another command"),
        RunFolder(tmp_path).locked(),
    ):
        pass


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="not a run folder"):
        RunFolder(tmp_path).check_free_or_run()


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 3}')
    with pytest.raises(InputError, match="Upgrade augsearch"):
        RunFolder(tmp_path).record()


def test_pruning_takes_what_a_kill_left_half_written_and_keeps_the_rest(tmp_path, monkeypatch):
    folder = RunFolder(tmp_path)
    with monkeypatch.context() as killed:
        killed.setattr("pathlib.Path.replace", lambda *_: None)
        killed.setattr("pathlib.Path.unlink", lambda *_, **__: None)
        folder.save_checkpoint("a", WEIGHTS, b"half")
        write_atomically(folder.record_path, "half")
    folder.save_checkpoint("b", WEIGHTS, b"whole")
    assert len(list(tmp_path.rglob("*.partial"))) == 2
    folder.prune()
    assert [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()] == [b"whole"]
