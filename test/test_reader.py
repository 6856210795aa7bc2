"""PP-OCR's recognisers, by a small file of their form."""

import numpy as np
import onnx_detectors
import pytest
from boards import recogniser

from ctx_priming_ros import PrimingError, load_reader

STRIPES = {"B": (255, 0, 0), "G": (0, 255, 0), "R": (0, 0, 255), " ": (255, 255, 255), "-": (0, 0, 0)}


def stripes(code):
    return np.array([[STRIPES[letter] for letter in code]], np.uint8).repeat(24, 0).repeat(8, 1)


@pytest.mark.parametrize("backend", ["auto", "opencv"])
def test_repeats_collapse_and_blanks_go(tmp_path, backend):
    reader = load_reader(recogniser(tmp_path / "rec.onnx"), backend=backend)
    text, score = reader(stripes("-RR-RG B -"))
    assert text == "RRG B" and 0.9 < score <= 1
    assert reader(stripes("--")) == ("", 0)


def test_a_fixed_width_is_padded(tmp_path):
    assert load_reader(recogniser(tmp_path / "rec.onnx", width=320))(stripes("BG-"))[0] == "BG"


@pytest.mark.parametrize(
    "text", ["é\n中\nx\n", "\ufeffé\r\n中\r\nx", "é\n中\nx\n \n", "é \n中\t\nx \n   \n", "é\n中\nx\n\n\n"]
)
def test_a_dictionary_file_names_the_characters(tmp_path, text):
    (tmp_path / "dict.txt").write_bytes(text.encode())
    reader = load_reader(recogniser(tmp_path / "rec.onnx", characters=None), tmp_path / "dict.txt")
    assert reader(stripes("BG R"))[0] == "é中 x"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path, "no such file"),
        (lambda path: recogniser(path, characters=None), "dictionary"),
        (lambda path: recogniser(path, characters="a\nb\n"), "does not fit"),
        (lambda path: recogniser(path, softmax=False), "recogniser"),
        (onnx_detectors.text_detector, "recogniser"),
    ],
)
def test_what_is_no_recogniser_is_refused(tmp_path, make, cause):
    with pytest.raises(PrimingError, match=f"model.onnx: .*{cause}"):
        load_reader(make(tmp_path / "model.onnx"))


def test_a_network_whose_classes_are_its_columns_is_refused(tmp_path):
    op = onnx_detectors.Builder()
    columns = op("Reshape", op("AveragePool", "x", kernel_shape=[48, 24], strides=[48, 24]), [1, 3, -1])
    path = op.save(tmp_path / "a.onnx", [1, 3, 48, "w"], [op("Softmax", columns)], {"character": "a\nb"}, "x")
    with pytest.raises(PrimingError, match="no text recogniser"):
        load_reader(path)(stripes("-" * 20 + "RRR"))
