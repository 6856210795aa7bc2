"""Runs every Python example of the README and the docs.

A page's examples run in order, in one namespace. It starts with the names that a reader would bring, such as
`frame`, in a folder that holds a small model under each ONNX file name that the page uses.
"""

import functools
import re
import textwrap
from pathlib import Path

import boards
import onnx_detectors
import pytest

from ctx_priming_ros import Focuser, load_model
from ctx_priming_ros.demo.street import Street

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^ *```(?:python|py)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))) if "```py" in page.read_text()
]


def examples(page):
    """Each one compiled, so that a traceback names its line in the page."""
    text = page.read_text()
    for found in EXAMPLE.finditer(text):
        yield compile("\n" * text.count("\n", 0, found.start(1)) + textwrap.dedent(found[1]), page, "exec")


def write_model(name):
    if "rec" in name:
        return boards.recogniser(name)
    if re.search("det|text|ocr", name, re.IGNORECASE):
        return onnx_detectors.text_detector(name)
    return onnx_detectors.detector(name, size=None, names=("person", "car", "bicycle"))


def what_a_reader_brings():
    street = Street((640, 384))
    shots = list(street.drive(laps=0.015))
    frame, stamp, pose = shots[0]
    detector = load_model(write_model("own.onnx"))

    def like_ultralytics(image, **options):
        return detector(image)

    return {
        **dict.fromkeys(["frame", "image", "photo", "front", "rear"], frame),
        **dict.fromkeys(["k", "camera_matrix"], street.camera_matrix),
        "stamp": stamp,
        "pose": pose,
        "camera": [(image, seconds) for image, seconds, _ in shots],
        "drive": shots,
        "detector": detector,
        "text_detector": load_model(write_model("own_text.onnx")),
        "focuser": Focuser(),
        "YOLO": lambda path: like_ultralytics,
        "model": like_ultralytics,
        "functools": functools,
    }


def run(page):
    for name in set(re.findall(r'"([\w.-]+\.onnx)"', page.read_text())):
        write_model(name)
    names = what_a_reader_brings()
    for example in examples(page):
        if "launch" in example.co_names:
            continue  # a launch file: nodes/test_launch.py runs it
        exec(example, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(list(examples(page))) == page.read_text().count("```py")
    run(page)


def test_a_broken_example_fails_at_its_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = tmp_path / "page.md"
    page.write_text("Text\n\n- Item\n  ```python\n  found = detector(frame)\n  found.no_such_field\n  ```\n")
    with pytest.raises(AttributeError) as raised:
        run(page)
    assert (page, 6) in [(entry.path, entry.lineno + 1) for entry in raised.traceback]
