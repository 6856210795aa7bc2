"""The drawn street's poses, camera matrix and signs agree with its pixels."""

import cv2
import numpy as np
import pytest

from ctx_priming_ros.demo import facades
from ctx_priming_ros.demo.panels import Panel
from ctx_priming_ros.demo.street import LAP, RATE, Street


@pytest.fixture(scope="module")
def street():
    return Street()


@pytest.mark.parametrize("seed", range(5))
def test_a_spot_on_a_panel_is_drawn_where_opencv_projects_it(seed):
    rng, matrix = np.random.default_rng(seed), np.array([[500, 0, 320], [0, 500, 240], [0, 0, 1.0]])
    corner, right, down = np.array([[-1, -1, 5], [2, 0, 0], [0, 2, 0]]) + rng.uniform(-0.6, 0.6, (3, 3))
    texture, image = np.zeros((400, 400, 3), np.uint8), np.zeros((480, 640, 3), np.uint8)
    texture[92:108, 292:308] = 255
    Panel(texture, corner, right, down).draw(image, matrix @ np.eye(3, 4))
    spot = cv2.moments(image[..., 0])
    expected = cv2.projectPoints(corner + 0.75 * right + 0.25 * down, np.zeros(3), np.zeros(3), matrix, None)
    assert np.array([spot["m10"], spot["m01"]]) / spot["m00"] == pytest.approx(expected[0].ravel(), abs=0.2)


def test_a_lap_is_smooth_and_closed_and_its_poses_are_rigid(street):
    poses = np.array([street.pose(index / RATE) for index in range(round(LAP * RATE) + 1)])
    steps, turns = np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1), poses[:, :3, :3]
    assert steps == pytest.approx(steps[0], rel=0.01)
    assert np.abs(np.diff(turns, axis=0)).max() < 0.1
    assert np.allclose(poses[0], poses[-1])
    assert np.allclose(turns @ turns.transpose(0, 2, 1), np.eye(3)) and np.allclose(np.linalg.det(turns), 1)


def test_each_sign_is_wholly_in_view_for_a_second_and_is_drawn_in_its_box(street):
    poses = [street.pose(index / RATE) for index in range(round(LAP * RATE))]
    boxes = np.array([street.boxes(pose) for pose in poses])
    assert np.isfinite(boxes[..., 0]).sum(0).min() >= RATE
    for index in range(0, len(street.signs), 4):
        sign, nearest = street.signs[index], np.nanargmax(boxes[:, index, 3] - boxes[:, index, 1])
        seen = (sign.corners - poses[nearest][:3, 3]) @ poses[nearest][:3, :3] @ street.camera_matrix.T
        corners = np.float32(seen[:, :2] / seen[:, 2:])
        assert [*corners.min(0), *corners.max(0)] == pytest.approx(boxes[nearest, index], abs=0.51)
        board = facades.sign(sign.text, (0, 0, 0), light=False)[..., 0]
        flat = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.float32(board.shape[::-1])
        grey = cv2.cvtColor(street.render(poses[nearest]), cv2.COLOR_BGR2GRAY)
        drawn = cv2.warpPerspective(grey, cv2.getPerspectiveTransform(corners, flat), board.shape[::-1])
        assert abs(np.corrcoef(board.ravel(), drawn.ravel())[0, 1]) > 0.85
