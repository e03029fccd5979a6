"""Tags in one cell, and the sparse matrix that holds labels."""

import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from augsearch.data.catalog import Item
from augsearch.data.discover.tables.tags import split_tags
from augsearch.data.labels import Labels, rarest_classes
from augsearch.data.splits.holdout import hold_out
from augsearch.errors import InputError

TAGS = [["rust"], ["scab"], ["spot"], ["scab", "rust"], ["spot", "scab"]]


@pytest.mark.parametrize(
    "join", [" ".join, "#".join, ", ".join, str, json.dumps, lambda tags: str(np.array(tags))]
)
def test_tags_in_one_cell(read, tree, join):
    for n in range(5):
        tree.image(f"{n}.png")
    rows = (f'{n}.png,"' + join(tags).replace('"', '""') + '"' for n, tags in enumerate(TAGS))
    found = read(tree.root, tree.text("t.csv", "\n".join(["image,labels", *rows])))
    assert list(found.tags.values()) == list(map(set, TAGS))


def test_a_list_in_json_lines(read, tree):
    for n in range(5):
        tree.image(f"{n}.png")
    tree.text(
        "metadata.jsonl",
        "\n".join(json.dumps({"file_name": f"{n}.png", "tags": x}) for n, x in enumerate(TAGS)),
    )
    assert list(read(tree.root).tags.values()) == list(map(set, TAGS))


@pytest.mark.parametrize(
    "cells",
    [
        ["sea lion", "lion", "seal"],
        ["Tomato healthy", "Tomato blight", "Potato healthy", "Potato blight"],
        ["Mild Demented", "Very Mild Demented", "Non Demented"],
        ["grade #1", "grade #2", "C#"],
        ["tench, Tinca tinca", "goldfish, Carassius auratus"],
    ],
)
def test_a_class_may_have_several_words(cells):
    assert split_tags(cells, None, "t.csv") == {cell: [cell] for cell in cells}


@pytest.mark.parametrize("cells", [["16 0", "7 1 2", "5"], ["a", "a b", "a c", "a b c", "b c d"]])
def test_tags_need_not_stand_alone(cells):
    assert split_tags(cells, None, "t.csv") == {cell: cell.split() for cell in cells}


def test_where_a_space_may_mean_either_the_user_chooses():
    cells = ["tiger", "shark", "tiger shark"]
    with pytest.raises(InputError, match="'tiger shark' may be the name of one class, or several tags"):
        split_tags(cells, None, "t.csv")
    assert [split_tags(cells, how, "")["tiger shark"] for how in ("space", "none")] == [cells[:2], cells[2:]]


@given(arrays(np.int8, array_shapes(min_dims=2, max_dims=2), elements=st.integers(-1, 1)))
def test_the_sparse_matrix_agrees_with_the_dense_one(targets):
    labels, shown = Labels.from_dense(targets), targets == 1
    assert np.array_equal(labels.dense(), targets)
    assert np.array_equal(labels.counts, shown.sum(axis=0))
    rarest = np.where(shown, shown.sum(axis=0), np.inf).argmin(axis=1)
    assert np.array_equal(rarest_classes(labels.positives), np.where(shown.any(axis=1), rarest, -1))


def test_splitting_takes_less_than_a_byte_for_each_image_and_class():
    names = [str(n) for n in range(2000)]
    items = [Item(f"{n}.png", "", label=names[n % 2000]) for n in range(10_000)]
    tracemalloc.start()
    try:
        positives = Labels.named([item.label for item in items], names).positives
        held = hold_out(items, positives, np.arange(10_000), np.zeros(10_000, bool), 0.2, "")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert held.reshape(5, 2000).sum(axis=0).tolist() == [1] * 2000
    assert peak < 10_000 * 2000 / 4
