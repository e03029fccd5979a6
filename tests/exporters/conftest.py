import importlib
import itertools
import sys

import pytest

from augsearch.exporters.source import export_source

_NUMBERS = itertools.count()


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """Saves source as a module and imports it, as its user would."""
    monkeypatch.syspath_prepend(tmp_path)
    names = []

    def load(source, name=None):
        names.append(name or f"exported_{next(_NUMBERS)}")
        (tmp_path / f"{names[-1]}.py").write_text(source, encoding="utf-8")
        importlib.invalidate_caches()
        return importlib.import_module(names[-1])

    yield load
    for name in names:
        sys.modules.pop(name, None)


@pytest.fixture
def exported(imported):
    """`export_source`, as far as its `transform`."""
    return lambda *arguments, **keywords: imported(export_source(*arguments, **keywords)).transform
