import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ctx_priming_ros.core.boxes import areas, intersections
from ctx_priming_ros.core.matching import match, touching


def scattered(rng, count):
    corners = rng.integers(0, 1000, (count, 2))
    return np.hstack([corners, corners + rng.integers(0, 120, (count, 2))]).astype(float)


@given(st.integers(0, 999), st.integers(0, 200), st.integers(0, 200))
def test_touching_finds_what_trying_every_pair_finds(seed, count, other_count):
    rng = np.random.default_rng(seed)
    first, second = scattered(rng, count), scattered(rng, other_count)
    rows, columns, shared = touching(first, second)
    found = np.zeros((count, other_count))
    found[rows, columns] = shared
    assert np.array_equal(found, areas(intersections(first, second)))


def test_a_box_has_one_partner_of_its_own_class():
    first, second = np.array([[0, 0, 10, 12], [0, 0, 10, 10]]), np.array([[0, 0, 10, 10], [0, 0, 99, 99]])
    assert match(first, second).tolist() == [-1, 0]
    assert match(first, second, priority=np.array([0.9, 0.5])).tolist() == [0, -1]
    classes = np.array(["Stop sign", "car"]), np.array(["stop_sign", "car"])
    assert match(first, second, classes=classes).tolist() == [0, -1]
