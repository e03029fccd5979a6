"""What a colleague or a paper takes from a report."""

import pytest

from augsearch.analysis.tables import as_csv, run_tables
from augsearch.errors import InputError
from augsearch.methods.registry import METHODS
from augsearch.report import citations
from augsearch.report.blocks import PNG, Document, Figure, Section
from augsearch.report.methods_paragraph import methods_section
from augsearch.report.page import write_report
from augsearch.report.provenance import settings_section
from augsearch.report.scores import scores_section
from augsearch.report.usage import usage_section
from augsearch.report.writing import write_files
from augsearch.runs.records import Rung, Trained
from tests.analysis.stored import stored_run, trial
from tests.report.pages import Page, shown

SCORES = {"found": [80, 82], "simclr": [70, 72]}


def test_a_bare_run_on_masks_leaves_its_page_with_each_chart_and_table_as_a_file(tmp_path):
    history = stored_run(tmp_path, SCORES, data={"task": "segmentation"}, result={"metric": "miou"})
    write_report(history.folder, history.record, None)
    page = Page(history.folder.report_path.read_bytes())
    assert page.text.index("is better than") < page.text.index("transform =") < page.text.index("Test score")
    assert "on frozen feature maps, in mIoU" in page.text
    assert {path.name: path.read_bytes() for path in tmp_path.glob("figures/*")} == {
        "test-score.svg": page.images["Test score"],
        "the-found-policys-gain.svg": page.images["The found policy's gain"],
        "the-views-of-the-found-policy.svg": page.images["The views of the found policy"],
        "the-views-of-the-simclr-preset.svg": page.images["The views of the simclr preset"],
        "pretraining-loss.svg": page.images["Pretraining loss"],
    }
    assert (tmp_path / "tables" / "summary.csv").read_text().splitlines()[1:] == [
        "found,81,80,82,no data,no data,no data,miou,2",
        "simclr,71,70,72,10,9,11,miou,2",
    ]
    assert b"found,1000,0.25,2\nfound,1000,0.75,1\n" in as_csv(run_tables(history)["losses"])


def test_files_get_safe_names_and_only_outdated_ones_of_ours_go(tmp_path):
    def write(*figures):
        write_files(tmp_path, Document("", "", "", [Section("a", "A", [figures])]), {})
        return {path.name: path.read_bytes() for path in tmp_path.glob("figures/*")}

    twins = Figure("../A, b", b"1", ""), Figure("a/b", b"2", ""), Figure("A B", b"3", "")
    others = Figure("patient", b"4", "", PNG), Figure("empty", None, "")
    assert write(*twins, *others) == {"a-b.svg": b"1", "a-b-2.svg": b"2", "a-b-3.svg": b"3"}
    (tmp_path / "figures" / "mine.svg").write_bytes(b"mine")
    assert write(twins[1]) == {"a-b.svg": b"2", "mine.svg": b"mine"}


@pytest.mark.parametrize(
    ("fields", "said", "authors"),
    [
        ({"strategy": "dda"}, "a variant of DDA (Zhou et al., 2024)", ["Chen", "Zhou"]),
        ({"strategy": "dda", "dda.gradient": "paper"}, "searched with DDA (Zhou", ["Chen", "Zhou"]),
        ({"strategy": "selfaugment", "method": "byol"}, "predicting rotations", ["Grill", "Reed", "Zhou"]),
        (
            {
                "strategy": "evolve",
                "generations": [[trial("abc", 80), trial("abd", 70)]],
                "methods": "simclr,swav",
            },
            "2 chains of 3 operations, each with SimCLR (Chen et al., 2020) or SwAV (Caron et al., 2020),",
            ["Barrett", "Caron", "Chen"],
        ),
        (
            {"strategy": "auto", "result": {"rungs": [Rung(steps=5, standings=[])]}},
            "successive halving (Jamieson and Talwalkar, 2016)",
            ["Chen", "Jamieson"],
        ),
        ({"command": "compare", "method": "dino"}, "at 16x16 px: 4 steps of 10 images", ["Caron"]),
    ],
)
def test_the_methods_say_what_was_done_and_cite_those_papers_alone(tmp_path, fields, said, authors):
    paragraph, references = methods_section(stored_run(tmp_path, SCORES, **fields)).blocks
    assert said in paragraph
    assert [entry.partition(",")[0] for entry in references.entries] == authors


def test_the_code_and_the_methods_follow_a_verdict_that_trained_otherwise_than_its_search(tmp_path):
    trained = Trained(encoder="resnet18", size=(48, 64), steps=900)
    verdict = stored_run(tmp_path, SCORES).result.verdict.model_copy(update={"trained": trained})
    own = {"verdict.encoder": "resnet18", "verdict.init": "/home/ann/w.pt"}
    history = stored_run(tmp_path, SCORES, result={"verdict": verdict}, **own)
    paragraph = methods_section(history).blocks[0]
    assert (
        "The search used the encoder small at 16x16 px. The encoder resnet18, starting from w.pt,"
        in paragraph
    )
    assert "48x64 px: 900 steps" in paragraph
    assert "LARS with a learning rate of 0.7 " in paragraph
    assert "(48, 64)" in shown(usage_section(history)).text


def test_patients_named_in_the_settings_are_numbered(tmp_path):
    history = stored_run(tmp_path, SCORES, data={"group_noun": "patients"}, test_groups="Smith,Jones")
    text = shown(settings_section(history)).text
    assert 'test_groups ["patient 1", "patient 2"]' in text
    assert "Smith" not in text


def test_every_method_has_its_paper():
    assert citations.METHODS.keys() == METHODS.keys()


def test_a_policy_that_lost_is_not_offered_without_a_warning(tmp_path):
    lost, won = ({"found": [score], "simclr": [70]} for score in (60, 80))
    assert (
        "simclr preset did better than the policy below"
        in shown(usage_section(stored_run(tmp_path, lost))).text
    )
    assert "did better" not in shown(usage_section(stored_run(tmp_path, won))).text


def test_where_the_export_is_refused_the_page_says_why_without_folders(tmp_path):
    history = stored_run(tmp_path / "my run", SCORES)
    history.folder.weights_path.write_bytes(b"damaged")
    text = shown(usage_section(history)).text
    assert "cannot be shown as torchvision code. Cannot read the run's normalisation" in text
    assert "augsearch export RUN --to torchvision" in text
    assert "my run" not in text


def test_an_operation_that_is_not_registered_is_named_with_the_fix(tmp_path):
    policy = {"views": [{"stages": [[{"p": 1, "ops": [{"op": "no_such_smoke"}]}]]}]}
    with pytest.raises(InputError, match=r"(?s)no_such_smoke.*operation_modules.: .FILE"):
        stored_run(tmp_path, SCORES, result={"policies": {"found": policy}}).policy("found")


@pytest.mark.parametrize("typed", ["10m", "1m30s", "0.5s", "3601s"])
def test_a_duration_reads_as_it_is_typed(tmp_path, typed):
    assert f"budget {typed} " in shown(settings_section(stored_run(tmp_path, SCORES, budget=typed))).text


def test_the_gains_caption_says_what_its_intervals_cover(tmp_path):
    few = {"groups": {"train": 3, "validation": 1, "test": 2}, "group_noun": "videos"}
    search = stored_run(tmp_path, SCORES, data=few)
    assert search.intervals_cover == "seeds and test videos"
    assert stored_run(tmp_path, SCORES, data=few, command="compare").intervals_cover == "seeds only"
    verdict = search.result.verdict.model_copy(update={"covers": "seeds"})
    text = shown(scores_section(stored_run(tmp_path, SCORES, data=few, result={"verdict": verdict}))).text
    assert "95% intervals, and cover seeds only." in text
    assert "test image" not in text


@pytest.mark.parametrize(
    ("noun", "names", "shown_as"),
    [("videos", "video02,video7", '["video 1", "video 2"]'), ("groups", "12,31", '["group 1", "group 2"]')],
)
def test_groups_are_numbered_however_harmless_they_look(tmp_path, noun, names, shown_as):
    history = stored_run(tmp_path, SCORES, data={"group_noun": noun}, test_groups=names)
    assert f"test_groups {shown_as}" in shown(settings_section(history)).text
