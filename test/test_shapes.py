"""The shapes that the message adapters share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctx_priming_ros.adapters.messages import shapes
from ctx_priming_ros.detections import Detections

places, sides = st.floats(-2000, 2000), st.floats(1, 500)
angles = st.just(0.0) | st.floats(-3.1, 3.1)


@given(st.lists(st.tuples(places, places, sides, sides, angles), max_size=5))
def test_a_box_survives_the_way_through_its_corners_and_a_zoom(rows):
    boxes, corners = shapes.from_centres(rows)
    found = Detections(boxes, np.ones(len(rows)), corners=corners).moved([2, 2], [10, 20])
    expected = np.reshape(rows, (-1, 5)) * [2, 2, 2, 2, 1] + [10, 20, 0, 0, 0]
    assert np.reshape(shapes.to_centres(found), (-1, 5)) == pytest.approx(expected, abs=1e-6)


def test_a_quarter_turn_swaps_the_sides_of_the_upright_box():
    boxes, _ = shapes.from_centres([(100, 50, 80, 10, np.pi / 2)])
    assert boxes[0] == pytest.approx([95, 10, 105, 90])


def test_a_mask_becomes_the_outline_of_its_largest_part():
    masks = np.zeros((2, 100, 200), bool)
    masks[0, 20:40, 50:90] = masks[0, 58:60, 98:100] = True
    outline, nothing = shapes.outlines_of(Detections([[40, 10, 100, 60]] * 2, [1, 1], masks=masks))
    assert [*outline.min(0), *outline.max(0)] == pytest.approx([50, 20, 90, 40], abs=0.5)
    assert nothing is None
