import pytest

import augsearch

QUICK = {"strategy": "dda", "inline": True, "steps": 4, "batch_size": 16, "device": "cpu", "threads": 1}


@pytest.fixture
def no_reports(monkeypatch):
    """Drawing a report takes longer than these runs do."""
    monkeypatch.setattr("augsearch.experiment.running.write_report", lambda *arguments: None)


@pytest.fixture
def quick(stripes_file, tmp_path, no_reports):
    """Runs a command in this process, with a few steps."""

    def run(command, *arguments, data=stripes_file, out="run", settings=None, **options):
        return getattr(augsearch, command)(
            data, *arguments, out=tmp_path / out, settings=QUICK | (settings or {}), **options
        )

    return run
