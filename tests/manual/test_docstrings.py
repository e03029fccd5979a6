"""Every public name has a docstring with its arguments, its result and an example that runs."""

import doctest
import inspect
import re

import numpy as np
import pytest
import torch

import augsearch
from tools.reference.api import public_objects

PUBLIC = {name: getattr(value, "fget", value) for name, value in public_objects()}


def section(value, heading):
    found = re.search(rf"^{heading}:\n((?:    .*\n?)+)", inspect.cleandoc(value.__doc__ or ""), re.MULTILINE)
    return found[1] if found else ""


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_names_each_argument_and_the_result(name):
    value = PUBLIC[name]
    signature = inspect.signature(value.__init__ if value is augsearch.InputError else value)
    parameters = (
        set(signature.parameters) - {"self"} - ({"kwargs"} if value is augsearch.InputError else set())
    )

    assert set(re.findall(r"^    \**(\w+): \S", section(value, "Args"), re.MULTILINE)) == parameters
    if not inspect.isclass(value) and signature.return_annotation not in (None, "None"):
        assert section(value, "Returns")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """One folder for all, so that an example that repeats another's run finds it finished."""
    return tmp_path_factory.mktemp("examples")


@pytest.mark.parametrize("name", PUBLIC)
def test_an_example_runs(name, scratch, operations_restored, monkeypatch):
    monkeypatch.chdir(scratch)
    # Drawing a report takes longer than these runs do, and explain's example draws one.
    monkeypatch.setattr("augsearch.experiment.running.write_report", lambda *arguments: None)
    names = {"augsearch": augsearch, "np": np, "torch": torch, "__name__": "__main__"}
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__ or "", names, name, None, 0)
    report = []

    result = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(
        example, out=report.append
    )

    assert ">>> " in section(PUBLIC[name], "Example")
    assert not result.failed, "".join(report)
