import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from augsearch import Run

NOTEBOOK = Path(__file__).parents[2] / "examples" / "tutorial.ipynb"
SHORTENING = """
import functools, augsearch
short = {"steps": 2, "inline": True, "threads": 1, "parts": False, "auto.design_rounds": 0}
augsearch.search = functools.partial(augsearch.search, recipe="demo", settings=short)
"""


def test_the_notebook_runs_in_a_kernel_and_its_loop_learns(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(SHORTENING))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert f"{Run(tmp_path / 'runs/demo').verdict.gain:+.1f}" in printed
    first, *_, last = map(float, re.findall(r"loss (\S+)", printed))
    assert last < first
    assert {"text/html", "image/png"} <= {kind for output in outputs for kind in output.get("data", {})}
    assert "def " in (tmp_path / "augmentation.py").read_text("utf-8")
