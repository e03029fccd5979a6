"""Properties of the readers of policies, settings, journals and tables."""

import copy
import csv
import json
import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from augsearch import InputError, Policy
from augsearch.data.discover.tables.cells import read_rows
from augsearch.policy.presets import preset_names
from augsearch.runs.journal import append_to_journal, drop_torn_line, read_journal
from augsearch.runs.records import TrialRecord
from augsearch.settings.assignments import parse_assignments
from augsearch.settings.loading import load_settings
from augsearch.settings.model import defaults
from tests.robustness import damage

NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)
ODD_TEXTS = [
    "",
    "0",
    "-1",
    "0.5",
    "1e999",
    "nan",
    "9" * 5000,
    "\u00b2",
    "true",
    "none",
    "[]",
    "[1]",
    "[2,1]",
    "1,2",
    "x",
]
TRIALS = st.builds(
    TrialRecord,
    name=st.text(),
    score=st.none() | NUMBERS,
    measures=st.dictionaries(st.text(max_size=4), NUMBERS, max_size=2),
    message=st.sampled_from(["", "two\nlines", "\r\u2028\x85"]),
)
SETTINGS_FILE = (
    b'size = "32x48"\nexclude = ["hue"]\nfps = 0.5\n[bounds]\nrotate = [0, 10]\n[dda]\nsteps = 3\n'
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("readers")


def places(value):
    """Every container in a JSON value, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@settings(max_examples=200)
@given(name=st.sampled_from(preset_names()), place=st.integers(0), value=VALUES | st.floats(0, 1))
def test_an_edited_policy_is_refused_or_survives_saving(folder, name, place, value):
    content = Policy.load(name).model_dump(mode="json")
    everywhere = list(places(content))
    container, key = everywhere[place % len(everywhere)]
    container[key] = copy.deepcopy(value)
    (folder / "edited.json").write_text(json.dumps(content))
    try:
        policy = Policy.load(folder / "edited.json")
    except InputError as error:
        assert "edited.json" in str(error)  # noqa: PT017 (both outcomes are right)
        return
    policy.save(folder / "saved.json")
    assert Policy.load(folder / "saved.json").views == policy.views
    assert policy.describe()


@pytest.mark.parametrize("text", ODD_TEXTS, ids=range(len(ODD_TEXTS)))
def test_any_text_for_any_setting_is_refused_or_survives_storing(text):
    for key in [*defaults(), "bounds.rotate", "per_method.moco.learning_rate"]:
        try:
            chosen = load_settings(overrides=parse_assignments([f"{key}={text}"]))
        except InputError:
            continue
        assert type(chosen).model_validate_json(chosen.model_dump_json()) == chosen, key


@settings(max_examples=300)
@given(key=st.sampled_from(list(defaults())), value=VALUES)
def test_any_value_for_any_setting_is_taken_or_refused(key, value):
    with suppress(InputError):
        load_settings(overrides={key: value})


@pytest.mark.parametrize("reader", [Policy.load, lambda path: load_settings(config=path), read_journal])
def test_a_damaged_text_is_read_or_refused(reader, tmp_path):
    path = tmp_path / "file"
    if reader == Policy.load:
        Policy.load("simclr").save(path)
    elif reader == read_journal:
        append_to_journal(
            path, TrialRecord(key="k", phase="final", name="a", method="b", seed=0, steps=1, status="ok")
        )
    else:
        path.write_bytes(SETTINGS_FILE)
    content, refused = path.read_bytes(), 0
    assert reader(path)
    for seed in range(300):
        path.write_bytes(damage.damaged(content, random.Random(seed)))
        try:
            reader(path)
        except InputError:
            refused += 1
    assert refused > 100


@given(
    trials=st.lists(TRIALS, min_size=2, max_size=4, unique_by=lambda trial: trial.key), cut=st.floats(0, 1)
)
def test_a_journal_cut_anywhere_keeps_its_whole_lines_and_goes_on(folder, trials, cut):
    path, ends = folder / "trials.jsonl", []
    path.unlink(missing_ok=True)
    for trial in trials[:-1]:
        append_to_journal(path, trial)
        ends.append(path.stat().st_size)
    length = round(cut * ends[-1])
    path.write_bytes(path.read_bytes()[:length])
    whole = trials[: sum(end <= length for end in ends)]

    assert list(read_journal(path).values()) == whole
    drop_torn_line(path)
    append_to_journal(path, trials[-1])
    assert list(read_journal(path).values()) == [*whole, trials[-1]]


CELLS = st.text("ab07\u00e9\u4e2d\"',;|\t\n =", min_size=1, max_size=6).filter(
    lambda cell: cell == cell.strip() and not cell.startswith("=")
)


@settings(max_examples=200)
@given(
    labels=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5),
    separator=st.sampled_from(",;|\t"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_table_gives_back_the_cells_that_were_written(
    folder, labels, separator, line_end, encoding, quoting
):
    rows = [["path", "label", "note"], *([f"{n}.png", *cells] for n, cells in enumerate(labels))]
    with (folder / "t.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator, lineterminator=line_end, quoting=quoting).writerows(rows)
    assert [cells for _, cells in read_rows(folder / "t.csv")] == rows
