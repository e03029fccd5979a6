"""The report in headless Chromium, which starts once."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

from augsearch.analysis.embeddings import Dimensions, FeatureMap, Features
from augsearch.report.blocks import PNG, Document, Figure, Section
from augsearch.report.embeddings import features_section
from augsearch.report.page import report_page
from augsearch.report.views import as_png
from augsearch.report.writing import write_files
from augsearch.runs.records import Part, Rung, Standing
from tests.analysis.stored import stored_run
from tests.report.pages import HOSTILE, Page

NAMES = [*HOSTILE, "<img src='data:,' onerror=\"document.title='ran'\">", "W" * 90]
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def tab():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("needs Chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=OFFLINE)
        yield browser.new_page(offline=True)
        browser.close()


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    standings = [Standing(name=name, score=70 - place, trials=["t"]) for place, name in enumerate(NAMES)]
    result = {
        "rungs": [Rung(steps=5, standings=standings), Rung(steps=15, standings=standings[:2])],
        "parts": [Part(name=name, worth=1, per_seed=[0.5, 1.5], steps=15) for name in NAMES],
        "notes": NAMES,
    }
    scores = {"found": [80, 81], **{name: [70, 71] for name in NAMES[-2:]}}
    data = {"name": NAMES[0], "class_names": NAMES}
    history = stored_run(tmp_path_factory.mktemp("run"), scores, data=data, result=result, strategy="auto")
    lid = np.arange(1.0, 1 + len(NAMES))
    features = Features(
        neighbours=2,
        split="validation images",
        dimensions=Dimensions(encoder="an encoder", batch_size=7, by_policy=dict.fromkeys(scores, lid)),
        maps=[FeatureMap(policy="found", places=np.c_[lid, lid**2], lid=lid, neighbours=[1, 2])],
        labels=NAMES,
    )
    page = report_page(history, None, measured=[features_section(features)])
    history.folder.report_path.write_bytes(page.html())
    return history.folder.report_path


@pytest.fixture(scope="module")
def heard(tab, report):
    """All that the browser logged and asked for while it opened the report."""
    events = []
    for kind in ("console", "pageerror", "dialog"):
        tab.on(kind, lambda event: events.append(str(event)))
    tab.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
    tab.goto(report.as_uri())
    return events


def test_it_opens_with_no_error_and_asks_for_nothing_but_itself(tab, report, heard):
    widths = tab.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 10
    assert min(widths) > 0
    assert heard == [report.as_uri()]


def test_hostile_names_stay_text(tab, report, heard):
    assert tab.title() == f"augsearch search (auto) on {NAMES[0]}"
    assert ", ".join(NAMES) in tab.inner_text("#data")
    assert tab.locator("#parts tbody td:first-child").all_inner_texts() == NAMES
    assert tab.locator("script, img:not(figure img)").count() == 0
    legend = Page(report.read_bytes()).labels("t-SNE by label, found policy")
    assert set(HOSTILE) <= set(legend)


@pytest.mark.parametrize(("media", "width"), [("screen", 320), ("screen", 1280), ("print", 720)])
def test_nothing_runs_off_the_side_and_print_shows_all_the_code(tab, heard, media, width):
    tab.emulate_media(media=media)
    tab.set_viewport_size({"width": width, "height": 800})
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    hidden = tab.locator("pre.scrolls").evaluate("code => code.scrollHeight - code.clientHeight")
    assert (hidden == 0) == (media == "print")


def test_the_page_and_its_charts_turn_dark_together(tab, heard):
    def lightness(scheme):
        tab.emulate_media(media="screen", color_scheme=scheme)
        shots = (tab.locator(each).first.screenshot() for each in ("h1", "#verdict img"))
        return [np.median(Image.open(io.BytesIO(shot)).convert("L")) for shot in shots]

    assert (lightness("dark"), lightness("light")) == (pytest.approx([26, 26], abs=1), [255, 255])


def test_a_picture_beside_the_page_covers_the_text_that_stands_in_for_it(tab, tmp_path):
    figure = Figure("Views", as_png(Image.new("RGB", (200, 100), "red")), "", PNG, "views-1.png")
    write_files(tmp_path, Document("", "", "", [Section("views", "Views", [[figure]])]), {})
    alone = tab.context.browser.new_page(offline=True)

    def colours():
        alone.goto((tmp_path / "report.html").as_uri())
        shot = Image.open(io.BytesIO(alone.locator(".beside p").screenshot())).convert("RGB")
        return set(map(tuple, np.asarray(shot)[2:-2, 2:-2].reshape(-1, 3).tolist()))

    assert colours() == {(255, 0, 0)}
    (tmp_path / figure.source).unlink()
    assert (255, 0, 0) not in colours()
    assert alone.locator("img").evaluate("image => image.offsetHeight") == 0
