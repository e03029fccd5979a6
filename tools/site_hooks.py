"""What the site adds to pages that are written to be read as plain files. mkdocs.yml names this module."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
API_ENTRY = re.compile(r"^(#{3,4}) `([\w.]+)`\n.*?(?=^#{2,4} |\Z)", re.MULTILINE | re.DOTALL)


def _target(link, page):
    """From the root of the repository."""
    return posixpath.normpath(
        posixpath.join(Path(page.abs_src_path).parent.relative_to(ROOT).as_posix(), link)
    )


def on_files(files, config):
    """A file outside docs/ joins the site if a page links to it."""
    pages = files.documentation_pages()
    for page in pages:
        for target in (_target(link, page) for link in LINK.findall(page.content_string)):
            is_new = not target.startswith("docs/") and files.get_file_from_path(target) is None
            if is_new and (ROOT / target).is_file():
                files.append(file := File.generated(config, target, abs_src_path=str(ROOT / target)))
                pages += [file] if file.is_documentation_page() else []


def _for_mkdocstrings(entry):
    """It renders the same docstring, and lists it in the inventory by which other manuals link. The anchor stays."""
    hashes, name = entry.groups()
    options = {"heading_level": len(hashes), "heading": name}
    return f'<a id="{name.lower().replace(".", "")}"></a>\n\n::: augsearch.{name}\n    options: {options}\n\n'


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri == "reference/api.md":
        return API_ENTRY.sub(_for_mkdocstrings, markdown)

    def in_site(link):
        target = _target(link[0], page.file).removeprefix("docs/")
        return posixpath.relpath(target, posixpath.dirname(page.file.src_uri) or ".")

    return LINK.sub(in_site, markdown)
