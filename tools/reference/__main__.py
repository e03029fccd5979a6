"""`make reference` runs this."""

from tools.reference import DOCS, PAGES, page
from tools.reference.operations import draw_gallery

for name in PAGES:
    (DOCS / "reference" / f"{name}.md").write_text(page(name), encoding="utf-8")
draw_gallery(DOCS / "images" / "operations")
