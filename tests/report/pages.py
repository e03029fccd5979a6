"""A report as a browser would read it."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.attributes, self.images, self._pieces = set(), set(), {}, []
        self.feed(content.decode())
        self.text = " ".join(" ".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(attributes)
        if tag == "img":
            head, _, content = dict(attributes)["src"].partition(",")
            assert head.startswith("data:image/")
            self.images[dict(attributes)["alt"]] = base64.b64decode(content)

    def handle_data(self, data):
        self._pieces.append(data)

    def labels(self, title):
        """The texts in a chart, which must be well-formed SVG."""
        chart = ElementTree.fromstring(self.images[title])
        return ["".join(each.itertext()).strip() for each in chart.findall(".//{*}text")]
