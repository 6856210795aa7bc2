import re

import pytest
from manual import ROOT, WRITERS, nodes_page

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page.resolve(), anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_resolves(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_every_page_and_picture_is_linked_from_another_page():
    linked = {path for page in PAGES for path, _ in links(page) if path != page.resolve()}
    assert [path for path in ROOT.glob("docs/**/*.*") if path.resolve() not in linked] == []


@pytest.mark.parametrize("name", WRITERS)
def test_what_is_written_from_the_code_is_current(name):
    text = (ROOT / name).read_text()
    assert text == WRITERS[name](text), "run: .venv/bin/python test/manual.py"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("| `patience` | `2.0` |", "| `patience` | `3.0` |"),
        ("| `opacity` | `0.5` | 0 to 1 |", "| `opacity` | `0.5` | 0 to 2 |"),
        ("| `respawn` | `true` |", "| `restart` | `true` |"),
    ],
)
def test_a_wrong_default_range_or_name_is_put_right(right, wrong):
    page = nodes_page((ROOT / "docs/nodes.md").read_text())
    assert right in page
    assert nodes_page(page.replace(right, wrong)) == page
