import pytest

from augsearch.cli.options import DATA
from augsearch.cli.printing import carried_over
from augsearch.console import command_line
from augsearch.settings.assignments import parse_assignments


@pytest.mark.parametrize(("system", "quoted"), [("linux", r"'C:\my scans'"), ("win32", r'"C:\my scans"')])
def test_a_suggested_command_is_quoted_for_the_shell_at_hand(monkeypatch, system, quoted):
    monkeypatch.setattr("sys.platform", system)
    assert command_line("search", r"C:\my scans", budget="5m") == f"augsearch search {quoted} --budget 5m"


def test_a_next_command_gets_the_settings_as_they_were_typed_but_no_counts():
    kept = ["size=32", "exclude=[flip_x,flip_y]", 'target="[Ca2+]"']
    given = dict.fromkeys((*DATA, "recipe", "config")) | {"settings": parse_assignments([*kept, "steps=9"])}
    assert carried_over(given)["set"] == kept
