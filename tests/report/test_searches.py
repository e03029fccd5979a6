"""What the report says of each kind of search."""

import pytest

from augsearch.analysis.setups import sort_into_setups
from augsearch.analysis.tables import as_csv, run_tables
from augsearch.policy.schema import as_json, preset
from augsearch.report.ablation import ablation_section
from augsearch.report.across import tables_across
from augsearch.report.page import report_page
from augsearch.report.strategies import report_of, strategy_tables
from augsearch.report.strategies.pooled import shares_sections
from augsearch.report.strategies.rounds import rungs_section
from augsearch.runs.records import Part, Rung, Standing
from tests.analysis.stored import climbed_run, stored_run, trial
from tests.report.pages import Page, shown

SCORES = {"found": [80, 81], "simclr": [70, 71]}
RANKING = "The candidates' scores in each round"
ENDED = [[0.1, 0.896, 0.004], [0.2, 0.3, 0.5]]


def rung(steps, scores):
    return Rung(steps=steps, standings=[Standing(name=n, score=s, trials=["t"]) for n, s in scores.items()])


def lines(table):
    return as_csv(table).decode().splitlines()


def test_a_gradient_search_shows_where_each_stage_ended_and_each_share(tmp_path):
    history = climbed_run(tmp_path, SCORES, ENDED, strategy="dda")
    page, tables = shown(*report_of(history).sections(history)), strategy_tables(history)
    assert page.labels("What each stage picks")[-9:] == [
        *("blur", "grey", "nothing"),
        *("90", "30", "<1", "50", "10", "20"),
    ]
    assert page.labels("Each operation's share")[-3:] == ["59.8", "25.2", "15.0"]
    assert lines(tables["shares"])[1:] == ["blur,0.598,0.9272", "grey,0.252,0.502", "nothing,0.15,0.28"]
    assert lines(tables["stages"])[-2:] == ["2,blur,0.3,0.01,0.02", "2,grey,0.5,no data,no data"]
    assert (
        "with crops and flips alone. It changed the policy by gradient steps, to raise the local" in page.text
    )


def test_selfaugment_is_not_said_to_raise_lid(tmp_path):
    history = climbed_run(tmp_path, SCORES, ENDED, strategy="selfaugment")
    history.folder.checkpoint_path(history.result.finalists[0][0], "curves.npz").unlink()
    text = shown(*report_of(history).sections(history)).text
    assert "rotation stays easy to tell" in text
    assert "only logged" in text
    assert "raise" not in text


def test_shares_are_set_side_by_side_across_runs(tmp_path):
    runs = {str(n): climbed_run(tmp_path / str(n), SCORES, ENDED[:n], **{"dda.stages": n}) for n in (1, 2)}
    tables = tables_across(runs, sort_into_setups(list(runs.values())))
    assert tables["shares"].query("operation == 'blur'")["share"].tolist() == pytest.approx([0.896, 0.598])
    assert "simclr, dda.stages=2" in shown(*shares_sections(tables)).labels("Each operation's share on cells")


def test_the_ranking_is_followed_from_round_to_round(tmp_path):
    rungs = [
        rung(10, {"a": 60, "b": 50, "c": 40, "d": 30, "lost": None}),
        rung(30, {"b": 72, "a": 70, "c": 65}),
        rung(90, {"b": 80, "late": 79, "a": None}),
    ]
    history = stored_run(tmp_path, SCORES, result={"rungs": rungs}, strategy="auto")
    page = shown(rungs_section(history))
    assert (
        "Of 3 pairs of candidates that were in both round 1 and round 2, 2 kept their order. By" in page.text
    )
    assert "1 50.00 (2) 72.00 (1) 80.00 (1) candidate 2 not tried not tried 79.00 (2)" in page.text
    assert "candidate 3 60.00 (1) 70.00 (2) no data" in page.text
    assert page.labels(RANKING).count("no data") == 1
    assert lines(strategy_tables(history)["ranking"])[1:] == ["1,10,30,3,2,0.666667", "2,30,90,0,0,no data"]


def test_the_chosen_candidate_is_named_though_it_came_second_and_is_described_as_any_policy_is(tmp_path):
    won = trial("a", 70, phase="finalist", measures={"agreement": 80}, policy=as_json(preset("moco")))
    standings = [
        Standing(name="crop", score=71, trials=["x"]),
        Standing(name="simclr, 80% contrast at 0.12", score=70, trials=[won.key]),
    ]
    result = {"rungs": [Rung(steps=9, standings=standings)], "finalists": [[won.key]]}
    history = stored_run(tmp_path, SCORES, result=result, trials=[won, trial("b", 1), trial("c", 2)])
    page = shown(rungs_section(history))
    assert (
        "It took 2 short trials to pick the finalists. The search chose candidate 2. It need not" in page.text
    )
    assert "crop preset 71.00 (1) candidate 2 2 70.00 (2)" in page.text
    assert f"candidate 2 {' '.join(' '.join(preset('moco').describe()).split())}" in page.text
    assert "0.12" not in page.text
    assert "crop preset" in page.labels(RANKING)


def test_a_candidate_without_a_score_says_why_in_its_own_cell(tmp_path):
    lost = trial("a", None, status="collapsed")
    standings = [
        Standing(name="crop", score=71, trials=["x"]),
        Standing(name="a", score=None, trials=[lost.key]),
    ]
    result = {"rungs": [Rung(steps=10, standings=standings)]}
    text = shown(rungs_section(stored_run(tmp_path, SCORES, result=result, trials=[lost]))).text
    assert "cannot show whether short trainings rank" in text
    assert "crop preset 71.00 (1) candidate 2 collapsed Each cell" in text
    assert "no data" not in text.lower()


def test_parts_stand_by_worth_and_an_unknown_worth_is_not_zero(tmp_path):
    parts = [
        Part(name="flip", worth=-0.5, per_seed=[-1, 0], steps=30),
        Part(name="grey", worth=None, per_seed=[], steps=30),
        Part(name="blur", worth=2, per_seed=[1.5, 2.5], steps=30),
    ]
    history = stored_run(tmp_path, SCORES, result={"parts": parts})
    page = shown(ablation_section(history))
    assert "blur +2.0 +1.5, +2.5 30 flip -0.5 -1.0, +0.0 30 turn grey no data no data 30" in page.text
    assert page.labels("What each part is worth").count("no data") == 1
    assert "grey,30,no data,no data" in lines(run_tables(history)["parts"])


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({}, "search with --set parts=true"),
        ({"result": {"metric": "rankme"}}, "needs labels"),
        ({"parts": True}, "no part that could be left out"),
    ],
)
def test_without_parts_one_line_says_why(tmp_path, fields, said):
    (line,) = ablation_section(stored_run(tmp_path, SCORES, **fields)).blocks
    assert said in line


def test_a_strategy_that_has_no_account_still_gets_a_report(tmp_path):
    history = stored_run(tmp_path, SCORES, result={"notes": ["It went well."]}, strategy="annealing")

    text = Page(report_page(history, None)).text

    assert "searched with the strategy annealing." in text
    assert "It went well." in text
