"""Damaged and oversized files end in a result or in advice, never in a traceback."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from augsearch import InputError
from tests.robustness import damage, oversized


@pytest.mark.parametrize("sample", damage.SAMPLES)
def test_a_damaged_file_is_read_skipped_or_refused(sample, tmp_path):
    # Each MATLAB file is read in a process of its own.
    assert list(damage.faults(sample, range(4 if sample == "svhn" else 30), tmp_path)) == []


def test_a_file_that_exhausts_the_memory_is_named_and_tried_again(tmp_path, monkeypatch):
    def exhausted(path):
        raise MemoryError

    damage.write_files(tmp_path, damage.pictures())
    with monkeypatch.context() as patch:
        patch.setattr("augsearch.data.decode.formats.photo.decode_plain", exhausted)
        with pytest.raises(InputError, match=r"0\.png takes more memory"):
            damage.load(tmp_path)
    assert not damage.load(tmp_path).skipped


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
def test_inputs_past_each_limit_are_refused_within_a_cap_on_memory_and_time(tmp_path):
    command = [sys.executable, "-m", oversized.__name__, tmp_path]
    refusals = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
    wrong = {
        name: refusals[name] for name, (words, _) in oversized.CASES.items() if words not in refusals[name]
    }
    assert wrong == {}
