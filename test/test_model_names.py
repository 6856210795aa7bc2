"""A model's names file gives the same names however it was saved, or an error that names the cause."""

import json
import random

import pytest
from onnx_detectors import detector
from synthetic import put

from ctx_priming_ros import PrimingError, load_model
from ctx_priming_ros.adapters.models.names_file import read_names

NAMES = ("person", "traffic light", "no")
FILES = [
    ("NAMES.TXT", "\ufeffperson\r\ntraffic light \r\nno\r\n\r\n"),
    ("a.txt", "0  person\n1  traffic light\n2  no"),
    ("a.txt", "# classes\n2: no\n0: person\n1: 'traffic light'"),
    ("a.txt", "1. person\n2. traffic light\n3. no"),
    ("a.txt", "person\n\ntraffic light\n\nno"),
    ("a.names", '"person",\n"traffic light",\n"no"'),
    ("a.csv", "person,0\ntraffic light,1\nno,2"),
    ("a.csv", '"0";"person"\n"1";"traffic light"\n"2";"no"'),
    ("labels", "person, traffic light, no\n"),
    ("data.yaml", "path: x\nnc: 3\nnames: [person, traffic\xa0light, no]"),
    ("Data.YML", "names:\n  1: traffic light\n  0: person\n  2: no\n"),
    ("config.json", '{"id2label": {"0": "person", "1": "traffic light", "2": "no"}}'),
]


@pytest.mark.parametrize("name, text", FILES)
def test_each_form_gives_the_names(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert load_model(detector(tmp_path / "x.onnx"), str(tmp_path / name)).names == NAMES


@pytest.mark.parametrize(
    "names", [["30 km/h", "50 km/h"], ["1 euro", "2 euro"], ["class 0", "class 1"], ["1", "0"]]
)
def test_a_number_may_be_part_of_a_name(tmp_path, names):
    (tmp_path / "a.txt").write_text("\n".join(names))
    assert read_names(tmp_path / "a.txt", 2) == names


@pytest.mark.parametrize(
    "name, data, cause",
    [
        ("a.txt", b"", "no names"),
        ("a.txt", b"a\n\nb\nc", "empty line"),
        ("a.txt", b"0 a\n0 b", "number of its own"),
        ("a.txt", b"0 a\n999999999 b", "number of its own"),
        ("a.csv", b"id,name\n0,a\n1,b", "'id,name' has no number"),
        ("a.csv", b"0.0,a\n1.0,b", "whole number"),
        ("a.csv", b"n/a,a\n1,b", "whole number"),
        ("a.txt", "a\nb".encode("utf-16"), "UTF-8"),
        pytest.param("a.txt", b"a\n" * 600_000, "limit", id="large"),
        ("a.yaml", b"train: images", "expected `names`"),
        ("a.yaml", b"names: [a, b", "a.yaml"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(PrimingError, match=cause):
        read_names(tmp_path / name, None)


def test_a_missing_file_is_not_taken_for_a_name(tmp_path):
    with pytest.raises(PrimingError, match="no such file"):
        load_model(detector(tmp_path / "x.onnx", classes=1, names=None), "gone.yaml")


def test_a_file_in_a_folder_is_not_taken_for_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put(tmp_path / "models/classes", "valve\n")
    model = detector(tmp_path / "x.onnx", classes=1, names=None)
    assert [load_model(model, text).names for text in ("models/classes", "on/off")] == [
        ("valve",),
        ("on/off",),
    ]


@pytest.mark.parametrize("name", ["\ud800", "a\0b"])
def test_a_name_that_no_message_could_carry_is_refused(tmp_path, name):
    listed = put(tmp_path / "a.json", json.dumps([name, "b", "c"]))
    for stated, given in [((name, "b", "c"), None), (None, listed)]:
        with pytest.raises(PrimingError, match="not text"):
            load_model(detector(tmp_path / "x.onnx", names=stated), given)


def test_numbered_lines_give_the_same_names_in_any_order(tmp_path):
    rng = random.Random(0)
    for _ in range(50):
        names = [" ".join(rng.choices(["café", "7", "stop", "A-1"], k=2)) for _ in range(rng.randint(2, 12))]
        separator = rng.choice([" ", "\t", ": ", ",", ";"])
        lines = [f"{number}{separator}{name}" for number, name in enumerate(names)]
        (tmp_path / "a.txt").write_text("\n".join(rng.sample(lines, len(lines))), "utf-8")
        assert read_names(tmp_path / "a.txt", None) == names
