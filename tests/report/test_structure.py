"""The picture of a policy's crops and heads."""

import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure as Canvas
from PIL import Image

from augsearch.policy.schema import as_json, preset
from augsearch.report.policies import policy_section
from augsearch.report.structure import ground_of, structure_figure
from augsearch.report.views import choose_examples
from augsearch.settings.explain import ExplainSettings
from tests.analysis.stored import stored_run
from tests.report.pages import shown


@pytest.fixture
def history(tmp_path):
    result = {"policies": {"mine": as_json(preset("local-heads"))}}
    return stored_run(tmp_path, {"mine": [70]}, command="compare", result=result)


@pytest.fixture(scope="module")
def dataset(search_for):
    return search_for()[0].session.dataset


def test_each_view_has_a_box_of_its_size_and_each_head_joins_its_views(history, monkeypatch):
    canvas = Canvas()
    monkeypatch.setattr("augsearch.report.charts.Canvas", lambda **_: canvas)
    ground = ground_of(history, None, ExplainSettings())
    structure_figure(history, "mine", ground)

    crops, heads = canvas.axes
    small = [
        (box.get_width() + 4) * (box.get_height() + 4) / np.prod(ground.size) for box in crops.patches[3::2]
    ]
    assert len(small) == 4
    assert 0.099 < min(small) < max(small) < 0.401
    assert [list(line.get_ydata()) for line in heads.lines] == [[0, 1, 2, 3, 4], [0, 1, 2]]
    assert ["recoloured" in text.get_text() for text in heads.texts if "size" in text.get_text()] == [
        0,
        0,
        0,
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("settings", "beside", "is_embedded"),
    [
        ({}, ["pictures/crops.png"], False),
        ({"embed_pictures": True}, [], True),
        ({"pictures": False}, [], False),
    ],
)
def test_the_image_under_the_boxes_is_as_private_as_any_other(
    history, dataset, settings, beside, is_embedded
):
    page = shown(policy_section(history, dataset, ExplainSettings(**settings)))
    assert (page.beside, "" in page.images) == (beside, is_embedded)
    assert b"<image" not in page.images["The views of mine"]


def test_a_wide_image_lies_where_its_boxes_are_drawn(history, dataset):
    examples = choose_examples(dataset, (16, 16), 1)
    ground = ground_of(history, replace(examples, images=examples.images[:, :, :8]), ExplainSettings())
    assert ground.size == (160, 320)
    assert Image.open(io.BytesIO(ground.picture.content)).getbbox() == (0, 80, 320, 240)
