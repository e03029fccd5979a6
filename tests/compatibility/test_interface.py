from tests.compatibility.interface import facts, promised


def test_nothing_that_was_promised_is_gone():
    assert "command search --budget" in promised()
    assert sorted(promised() - facts()) == []
