import pytest

from augsearch.report.details import details
from augsearch.report.page import report_page
from augsearch.report.sentences import headline, percent, verdict_line
from augsearch.runs.records import LargerTest
from augsearch.scoring.intervals import level_of_look
from tests.analysis.stored import stored_run
from tests.report.pages import Page

SCORES = {"found": [80, 82], "byol": [70, 72]}


def said(path, test_images, **changes):
    data = {"images": {"train": 8, "validation": 2, "test": test_images}}
    verdict = stored_run(path, SCORES).result.verdict.model_copy(update=changes)
    return " ".join(details(stored_run(path, SCORES, data=data, result={"verdict": verdict}).record))


@pytest.mark.parametrize(
    ("images", "gain", "interval", "is_sound"),
    [
        (5000, 0.1, (-0.6, 0.8), True),
        (5000, 0.5, (-0.2, 1.2), False),
        (40, 0, (0, 0), False),
        (40, 3, None, False),
    ],
)
def test_a_baseline_did_as_well_only_if_a_gain_that_matters_is_ruled_out(
    tmp_path, images, gain, interval, is_sound
):
    text = said(tmp_path, images, gain=gain, interval=interval)
    assert ("byol preset did as well" in text) == is_sound
    assert ("cannot tell" in text) == (not is_sound and interval is not None)


def test_an_open_question_comes_with_what_would_settle_it(tmp_path):
    text = said(tmp_path, 90, gain=6, interval=(-1, 13), settled_by=LargerTest(seeds=6, test_size=1200))
    assert "about 1,200 labelled test images and 6 seeds (--set verdict.seeds=6) to find out." in text


@pytest.mark.parametrize("command", ["search", "compare"])
def test_every_interval_on_the_page_has_the_level_of_its_look(tmp_path, command):
    history = stored_run(tmp_path, SCORES, command=command, result={"look": 2, "level": level_of_look(2)})
    text = Page(report_page(history, None)).text
    assert "98.3% interval" in text
    assert "have judged it 2 times" in text
    assert "95%" not in text


def test_a_verdict_on_too_few_images_speaks_for_those_alone(tmp_path):
    verdict = stored_run(tmp_path, SCORES).result.verdict.model_copy(update={"covers": "seeds"})
    record = stored_run(tmp_path, SCORES, result={"verdict": verdict}).record
    assert "better than the byol preset on these 4 test images:" in headline(record)


def test_continued_pretraining_is_said_to_be_the_found_policys_alone(tmp_path):
    history = stored_run(tmp_path, SCORES, strategy="auto", result={"method": "closed-form"})
    text = Page(report_page(history, None)).text
    assert "The found policy alone had 4 steps of continued pretraining" in text
    assert "For the found policy alone, the last blocks were first pretrained for 4 steps" in text


def test_no_level_reads_as_certain():
    assert [percent(level_of_look(look)) for look in (1, 3, 100)] == ["95%", "99.17%", "99.999%"]


def test_only_a_search_and_its_policy_files_have_a_verdict_line(tmp_path):
    search, other = tmp_path / "search", tmp_path / "other"
    stored_run(search, SCORES)
    stored_run(other, SCORES, command="pretrain")
    line = "The found policy is better than the byol preset: +10.0 points of accuracy (95% interval +9.0 to +11.0)."
    assert [verdict_line(search / name) for name in ("", "policy.json", "found.json")] == [line] * 3
    assert [verdict_line(each) for each in (other, search / "mine.json", "crop")] == [None] * 3
