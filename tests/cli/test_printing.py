import pytest

from augsearch.cli.printing import command_line


@pytest.mark.parametrize(("system", "quoted"), [("linux", r"'C:\my scans'"), ("win32", r'"C:\my scans"')])
def test_a_suggested_command_is_quoted_for_the_shell_at_hand(monkeypatch, system, quoted):
    monkeypatch.setattr("sys.platform", system)
    assert command_line("search", r"C:\my scans", budget="5m") == f"augsearch search {quoted} --budget 5m"
