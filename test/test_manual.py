import pytest
from manual import ROOT, WRITERS, nodes_page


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
