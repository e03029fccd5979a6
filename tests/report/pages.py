"""A report as a browser would read it."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

from augsearch.report.blocks import Document

HOSTILE = ["<img src=x>", r"$\frac{$ & $x$", "=1+1", "_{{ 7*7 }}", "</pre><script>"]


def shown(section):
    """One section as a page, which spares drawing the others."""
    return Page(Document("", "", "", [section]))


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.attributes, self.images, self._pieces = set(), set(), {}, []
        self.beside = []
        self.feed((content if isinstance(content, bytes) else content.html()).decode())
        self.text = " ".join(" ".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(attributes)
        if tag == "img":
            head, _, content = dict(attributes)["src"].partition(",")
            if head.startswith("data:image/"):
                self.images[dict(attributes)["alt"]] = base64.b64decode(content)
            else:
                self.beside.append(head)

    def handle_data(self, data):
        self._pieces.append(data)

    def labels(self, title):
        """The texts in a chart, which must be well-formed SVG."""
        chart = ElementTree.fromstring(self.images[title])
        return ["".join(each.itertext()).strip() for each in chart.findall(".//{*}text")]
