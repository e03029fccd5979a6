import pytest

from augsearch.policy.operations import operations
from tools.reference import DOCS, PAGES, page


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_current(name):
    assert (DOCS / "reference" / f"{name}.md").read_text("utf-8") == page(name), "Run `make reference`."


def test_each_operation_has_its_picture():
    pictures = {each.stem for each in (DOCS / "images" / "operations").iterdir()}
    assert pictures == {each.name for each in operations() if not each.is_own}, "Run `make reference`."
