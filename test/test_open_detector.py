"""One string gives a detector, or one line that says why not."""

import sys
from importlib.util import find_spec

import numpy as np
import pytest
from onnx_detectors import detector, picture

from ctx_priming_ros import PrimingError, load_model
from ctx_priming_ros.adapters.models import is_callable_name, open_detector
from ctx_priming_ros.adapters.results import ask

IMAGE = np.zeros((64, 64, 3), np.uint8)
MODULE = """
def detect(image):
    return [[0, 0, 9, 9], [9, 9, 20, 20]], [0.9, 0.8], ["cone", "Traffic Light"]

class Fixed:
    canvas = (320, 192)
    __call__ = staticmethod(detect)

def broken(image):
    return 1 / 0

def odd(image):
    return "cone"

size = 3
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, text in {
        "mine": MODULE,
        "json": MODULE,
        "typo": "def (",
        "quits": "raise SystemExit(2)",
    }.items():
        (tmp_path / f"{name}.py").write_text(text)
    yield tmp_path
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("text", ["mine:detect", "mine:Fixed", "mine.py:detect", "{}/json.py:Fixed"])
def test_a_callable_is_imported_and_its_classes_are_chosen(folder, text):
    opened = open_detector(text.format(folder), classes="traffic_light")
    assert opened(IMAGE).classes.tolist() == ["Traffic Light"]
    assert opened.canvas == ((320, 192) if "Fixed" in text else None)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("absent:detect", "No module named 'absent'"),
        ("absent.py:detect", "no such file"),
        ("mine:detcet", "no attribute 'detcet'"),
        ("mine:", "MODULE:NAME"),
        ("mine:size", "cannot be called"),
        ("typo:detect", "SyntaxError"),
        ("quits:detect", "SystemExit"),
        ("mine:broken", r"ZeroDivisionError.*mine\.py, line 10"),
        ("mine:odd", "returned str"),
        ("absent.pt", "no such file"),
        ("absent.onnx", "no such file"),
    ],
)
def test_each_failure_is_one_line_that_names_the_detector(folder, text, cause):
    with pytest.raises(PrimingError, match=rf"\A{text}: .*{cause}.*\Z"):
        open_detector(text)(IMAGE)


@pytest.mark.skipif(bool(find_spec("ultralytics")), reason="Ultralytics is installed")
@pytest.mark.parametrize("name", ["best.pt", "best.engine"])
def test_an_ultralytics_file_names_the_library_that_it_needs(folder, name):
    (folder / name).touch()
    with pytest.raises(PrimingError, match="pip install ultralytics"):
        open_detector(name)


def test_a_file_with_a_colon_in_its_name_is_a_file(folder):
    detector(folder / "run:2.onnx")
    assert not is_callable_name("run:2.onnx")
    assert open_detector("run:2.onnx").canvas == (320, 192)


def test_a_tracker_gets_weak_boxes_unless_the_user_set_a_threshold(tmp_path):
    path, image = detector(tmp_path / "x.onnx"), picture((320, 192), [("red", 0, 0)])[0]
    image[64:96, 64:96], image[128:160, 128:160] = (0, 43, 0), (17, 0, 0)  # they score 0.15 and 0.06
    assert len(load_model(path)(image)) == len(ask(load_model(path, min_score=0.25), image, 0.1)) == 1
    assert len(ask(load_model(path), image, 0.1)) == len(open_detector(path)(image)) == 2
    assert len(open_detector(path, min_score=0.2)(image)) == 3
