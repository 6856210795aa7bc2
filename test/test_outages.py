"""A robot drives on while its camera is off."""

import numpy as np
import pytest
import wall

from ctx_priming_ros import Inventory

CAMERA_MATRIX = [[wall.FOCAL, 0, wall.SIZE[0] / 2], [0, wall.FOCAL, wall.SIZE[1] / 2], [0, 0, 1]]
STEP = 8  # pixels a frame


@pytest.mark.parametrize("first", [300, 304])
def test_a_sign_that_is_seen_before_and_after_an_outage_is_one_item(first):
    inventory = Inventory(wall.detect, wall.read, "live", camera_matrix=CAMERA_MATRIX)
    for number in [*range(first, 340), *range(400, 430)]:
        pose = np.array([[1, 0, 0, wall.metres(number * STEP)], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
        inventory.add(wall.picture(number * STEP, "green"), number / 10, pose)
    assert sorted(int(item.text.split()[1]) for item in inventory.finish()) == [8, 9, 10, 11, 12]
