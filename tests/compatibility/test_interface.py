import re
from pathlib import Path

import pytest

from tests.compatibility.interface import facts, released, unexplained

CHANGELOG = Path(__file__).parents[2] / "CHANGELOG.md"
COMMANDS = Path(__file__).parents[2] / "docs" / "reference" / "commands.md"


@pytest.fixture(scope="module")
def today():
    return facts()


def test_whatever_the_last_release_had_is_still_there_or_in_the_changelog(today):
    assert "command search --budget" in released()
    assert unexplained(released() - today, CHANGELOG.read_text(encoding="utf-8")) == []


def test_the_reference_names_every_json_key(today):
    parts = re.split("^## ", COMMANDS.read_text("utf-8"), flags=re.MULTILINE)
    sections = dict(part.split("\n", 1) for part in parts)
    keys = (fact.split()[1:] for fact in today if fact.startswith("json "))
    missing = [
        (command, key)
        for command, key in keys
        if f"`{key.rpartition('.')[2]}`" not in sections[command] + sections["Shared JSON keys"]
    ]
    assert not missing, "Add these to tools/reference/commands.md.jinja, and run `make reference`."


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
