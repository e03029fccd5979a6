import csv
import io

import numpy as np
import pandas as pd

from augsearch.analysis.landscapes import Landscapes, Surface
from augsearch.analysis.setups import sort_into_setups
from augsearch.analysis.tables import as_csv, run_tables
from augsearch.policy.schema import Policy
from augsearch.report.across import comparison_page, tables_across
from augsearch.report.landscapes import landscapes_section
from augsearch.report.page import report_page
from augsearch.report.policies import policy_section
from augsearch.settings.explain import ExplainSettings, LandscapeSettings
from tests.analysis.stored import stored_run, trial
from tests.report.pages import HOSTILE, Page, shown

SCORES = {"found": [80.1, 81.2, 82.3], "simclr": [70.4, 71.5, 72.6]}


def assert_self_contained(page):
    assert not page.tags & {"script", "link", "iframe", "object", "embed", "form"}
    links = [value for name, value in page.attributes if name in ("src", "href")]
    assert all(link.startswith(("data:", "#")) for link in links)


def test_hostile_names_stay_text_in_the_page_its_charts_and_its_tables(tmp_path):
    data = {"name": HOSTILE[-1], "class_names": HOSTILE, "warnings": ["<b>leak</b>"]}
    scores = {name: [70, 71] for name in (*HOSTILE, "bell\x07")}
    history = stored_run(tmp_path, scores, command="compare", data=data)
    page = Page(report_page(history, None))
    assert_self_contained(page)
    assert ", ".join(HOSTILE) in page.text
    assert "<b>leak</b>" in page.text
    for chart in ("Test score", "Pretraining loss"):
        assert {*HOSTILE, r"bell\x07"} <= set(page.labels(chart))
    rows = csv.DictReader(io.StringIO(as_csv(run_tables(history)["scores"]).decode()))
    assert [row["policy"] for row in rows][:6:2] == [*HOSTILE[:2], "'=1+1"]


def test_hostile_names_stay_text_across_runs(tmp_path):
    population = [[trial("abc", 80), trial("abd", 70)]]
    runs = {
        f"{name} run": stored_run(
            tmp_path / str(n), SCORES, population, data={"name": HOSTILE[0]}, encoder=name
        )
        for n, name in enumerate(HOSTILE[1:3])
    }
    setups = sort_into_setups(list(runs.values()))
    page = Page(comparison_page(runs, setups, tables_across(runs, setups), {}))
    assert_self_contained(page)
    assert f"simclr, encoder={HOSTILE[1]}" in page.labels(f"Test scores on {HOSTILE[0]}")
    assert page.labels(f"Sensitivity: {HOSTILE[0]}, batch 64").count("no data") == 2
    assert "=1+1 run" in page.text


def test_csv_disarms_formulas_but_not_numbers_and_never_writes_zero_for_unknown():
    table = pd.DataFrame({"name": ["+a", " -b", "@c", "d=", None], "gap": [-1.5, 0, np.nan, 2, 3]})
    assert as_csv(table) == b"name,gap\n'+a,-1.5\n' -b,0\n'@c,no data\nd=,2\nno data,3\n"


def test_a_search_shows_each_seed_its_counts_and_what_is_unknown(tmp_path):
    failed = trial("abq", None, status="nan")
    generations = [[trial("abc", 80), trial("abd", 70), failed], [failed]]
    page = Page(report_page(stored_run(tmp_path, SCORES, generations, methods="simclr,byol"), None))
    assert "better than the simclr preset: +9.7 points of accuracy (95% interval +8.7 to +10.7)" in page.text
    assert "found policy 2 80.1, 81.2, 82.3 81.2" in page.text
    assert "1 trial collapsed or failed" in page.text
    assert "byol no data no data no data 0" in page.text
    sensitivity = page.labels("Sensitivity: what replacing an operation changes")
    assert {"c (2)", "d (2)", "a (0)"} <= set(sensitivity)
    assert sensitivity.count("no data") == 3
    assert "no data" in page.labels("Fitness by generation")


def test_a_landscape_that_is_partly_or_wholly_unknown_says_so():
    surfaces = [
        Surface(policy="found", centre=1, losses=[[3, 3, 3], [3, 1, 3], [3, 3, 3]]),
        Surface(policy="simclr", centre=1, losses=[[None, 2, 2], [2, 1, 2], [2, 2, 2]]),
        Surface(policy="crop", losses=[[None] * 3] * 3),
        Surface(policy=None, problem="It diverged."),
    ]
    landscapes = Landscapes(settings=LandscapeSettings(points=3), steps=5, budget=60, surfaces=surfaces)
    text = shown(landscapes_section(landscapes)).text
    assert "The loss is 1 at the centre. Its mean rise to the edge is +2." in text
    assert "rise to the edge is no data." in text
    assert "Supervised from scratch no data It diverged." in text


def test_a_stage_of_many_choices_shows_its_likeliest_and_folds_the_whole_policy_away(tmp_path):
    history = stored_run(tmp_path, {"mine": [70]}, command="compare")
    history.result.policies["mine"] = Policy.load("trivial").model_dump(mode="json")
    short, _, folded = shown(policy_section(history, None, ExplainSettings())).text.partition(
        "Show the other"
    )
    assert (short.count("7.14%"), folded.count("7.14%")) == (4, 13)
    assert "one of 9 other choices" in short
