"""A strategy is one package and one line."""

import re
from pathlib import Path

import pandas as pd
import pytest

import augsearch
from augsearch.experiment.budget import Planner, fit_budget, planned
from augsearch.runs.folder import RunFolder
from augsearch.settings.strategies import STRATEGIES
from tests.commands.test_budget import paces_for


@pytest.fixture
def no_reports():
    """These tests read theirs."""


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setitem(STRATEGIES, "toy", "tests.strategies.toy")


def test_it_gets_its_settings_a_section_of_the_report_and_its_tables(toy, quick):
    with pytest.raises(augsearch.InputError, match=r"toy\.repeats"):
        quick("search", strategy="toy", settings={"toy.repeat": 2})

    run = quick("search", strategy="toy", settings={"toy.among": ["crop", "trivial"], "toy.repeats": 2})

    searched = run.trials.query("phase == 'search'")
    assert sorted(searched.name) == ["crop", "crop", "trivial", "trivial"]
    ranked = searched.groupby("name").score.mean().sort_values(ascending=False, kind="stable")
    assert list(pd.read_csv(run.path / "tables" / "podium.csv").preset) == list(ranked.index)
    section = (run.path / "report.html").read_text().split('id="search"')[1].split("</section>")[0]
    assert all(words in section for words in ("Only presets were tried.", "toy.repeats", "podium", "trivial"))


def test_without_labels_its_section_ranks_by_rankme(toy, quick):
    run = quick("search", strategy="toy", no_labels=True)

    best = max(
        trial.measures["rankme"] for trial in RunFolder(run.path).trials().values() if trial.phase == "search"
    )
    section = (run.path / "report.html").read_text().split('id="search"')[1].split("</section>")[0]
    assert re.findall(r">(\d+\.\d)<", section.split("RankMe")[1])[0] == f"{best:.1f}"


def test_time_left_over_raises_a_count_no_further_than_its_setting_allows(toy, search_for):
    command, context = search_for(strategy="toy")
    paces, context = paces_for(command, context), planned(command, context, 300)
    planner = Planner(command, context, (), paces, 1, lambda: 1e6, lambda trial: None, print)

    assert (context.plan["toy.repeats"], planner("toy.repeats", least=1)) == (4, 10)


def test_it_gets_a_budget(toy, search_for):
    command, context = search_for(strategy="toy")

    plan = fit_budget(command, context, paces_for(command, context), 1, budget=29.5, spent=0)[0].plan

    # 2 presets by 3 repeats by 110 steps, and, as the winner is one of the verdict's 2 baselines, 2 by 4 seeds by
    # 220 steps. With 18 trials and the close that is 29.1 seconds.
    assert (plan["steps"], plan["trial_steps"], plan["toy.repeats"]) == (220, 110, 3)


def test_few_files_outside_the_strategies_name_one():
    source = Path(augsearch.__file__).parent
    outside = (path for path in source.rglob("*.py") if "strategies" not in path.relative_to(source).parts)
    # The recipes dda-paper and evolve-paper are no strategies.
    strategy = re.compile(r"((?<![a-z])dda|evolve)(?!-paper)", re.IGNORECASE)
    naming = [path.name for path in outside if strategy.search(path.read_text())]
    assert len(naming) <= 8, naming
