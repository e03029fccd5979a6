"""The report's snippet."""

from augsearch.report.blocks import Code
from augsearch.report.usage import usage_section
from tests.analysis.stored import stored_run


def test_the_snippet_has_the_size_to_train_at_and_names_the_judged_one(tmp_path):
    history = stored_run(tmp_path, {"found": [80], "simclr": [70]}, data={"native_size": (180, 240)})
    blocks = usage_section(history).blocks
    snippet = next(block for block in blocks if isinstance(block, Code))
    height, width = history.trained.size
    assert "RandomResizedCrop((180, 240)" in snippet.text
    assert any(
        f"judged this policy at {height}x{width} px" in block for block in blocks if isinstance(block, str)
    )
