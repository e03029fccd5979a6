"""The report's snippet."""

from augsearch.policy.designs import Design
from augsearch.policy.schema import as_json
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


def test_a_policy_of_many_views_comes_with_the_runs_loss_and_a_way_out(tmp_path):
    Design().policy().save(tmp_path / "two-views.json")
    result = {"policies": {"found": as_json(Design("local").policy())}, "method": "byol"}
    blocks = usage_section(stored_run(tmp_path, {"found": [80], "simclr": [70]}, result=result)).blocks
    snippet = next(block for block in blocks if isinstance(block, Code))
    assert "BYOL's loss" in snippet.text
    assert "class Learner" in snippet.text
    assert any("RUN/two-views.json" in block for block in blocks if isinstance(block, str))
