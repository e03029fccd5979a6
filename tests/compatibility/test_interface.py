from pathlib import Path

from tests.compatibility.interface import facts, released, unexplained

CHANGELOG = Path(__file__).parents[2] / "CHANGELOG.md"


def test_whatever_the_last_release_had_is_still_there_or_in_the_changelog():
    assert "command search --budget" in released()
    assert unexplained(released() - facts(), CHANGELOG.read_text(encoding="utf-8")) == []


def test_only_the_newest_section_of_the_changelog_explains_a_break():
    gone = {
        "setting fps",
        "command search --seed",
        "python search takes seed=None",
        "json inspect leakage.images",
    }
    changelog = (
        "## Unreleased\n`--seed` is gone, as is `leakage.images`. Mind the fps.\n## 0.1.0\n`fps` and `seed`"
    )
    assert unexplained(gone, changelog) == ["python search takes seed=None", "setting fps"]
