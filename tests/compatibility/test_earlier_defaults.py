from pathlib import Path

from augsearch.runs.records import RunRecord
from augsearch.runs.stored import stored_settings


def test_a_run_from_before_balancing_and_padding_still_reads_as_it_ran():
    record = RunRecord.model_validate_json((Path(__file__).parent / "format1/auto/run.json").read_bytes())
    settings = stored_settings(record)
    assert (settings.metric, settings.balance_classes, settings.resize) == (None, False, "stretch")
    assert settings.finetune.class_weights is False
