import pytest

from ctx_priming_ros.core.names import is_among, name_for, same_class


@pytest.mark.parametrize("other", ["traffic_light", "Traffic Light", "traffic-light", " traffic  light "])
def test_spellings_of_a_class_are_one_class_everywhere(other):
    assert same_class("traffic light", other)
    assert is_among(other, ["car", "traffic light"])
    assert name_for(other) == name_for("traffic light")


@pytest.mark.parametrize(("first", "second"), [("car", "cart"), ("-1", "1"), ("A+", "A-"), ("", "car")])
def test_other_classes_stay_apart(first, second):
    assert not same_class(first, second)
    assert not is_among(first, [second])
    assert is_among(first, ["*"])


def test_a_number_is_its_text():
    assert same_class(7, "7")
