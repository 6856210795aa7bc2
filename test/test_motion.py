"""The camera's motion, from the image and from poses."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from world import Blobs, Lit, World

from ctx_priming_ros import Focuser
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.motion.camera import CameraMotion, moved_boxes
from ctx_priming_ros.motion.flow import follow
from ctx_priming_ros.motion.pyramid import Pyramid

SIZE, MATRIX = (640, 360), np.array([[450, 0, 320], [0, 450, 180], [0, 0, 1.0]])
WALL = World(size=(2826, 540)).film(0)[0]  # once round, at this focal length


def pyramid(image):
    return Pyramid.of(Frame.of(image))


@settings(max_examples=20)
@given(st.integers(-100, 100), st.integers(-30, 30), st.integers(-4, 4), st.floats(0.7, 1.3))
def test_a_turn_and_a_gain_are_measured(right, down, roll, gain):
    matrix = cv2.getRotationMatrix2D((800, 270), roll, 1) + np.array([[0, 0, right], [0, 0, down]])
    before, after = (
        image[90:450, 480:1120] for image in (WALL, cv2.warpAffine(WALL[:, :1400], matrix, (1400, 540)))
    )
    motion = CameraMotion.between(pyramid(before), pyramid(cv2.convertScaleAbs(after, alpha=gain)))
    assert motion.followed and motion.gain == pytest.approx(gain, abs=0.03)
    expected = np.array([300, 160, 340, 200]) + np.array([right, down] * 2)
    assert moved_boxes(motion.homography, np.array([[300, 160, 340, 200.0]]))[0] == pytest.approx(
        expected, abs=3
    )


def test_a_rolling_flicker_is_no_cut():
    frames = [pyramid(Lit().film(index / 10)[0]) for index in range(10)]
    assert all(CameraMotion.between(*pair).followed for pair in pairwise(frames))


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_cut_is_not_followed(seed):
    assert not CameraMotion.between(*(pyramid(World(seed=each).film(0)[0]) for each in (0, seed))).followed


@pytest.mark.parametrize("side", [24, 60, 240])
def test_a_box_of_any_size_is_followed_against_its_background(side):
    look, frames, step = (
        cv2.resize(np.random.default_rng(0).integers(0, 255, (5, 5, 3), np.uint8), (side, side)),
        [],
        side // 6,
    )
    for x in (200, 200 + step):
        frames.append(World().film(0)[0])
        frames[-1][100 : 100 + side, x : x + side] = look
    box = np.array([[200, 100, 200 + side, 100 + side]], float)
    flow = follow(*map(pyramid, frames), box, box)
    assert flow.boxes_xyxy[0] == pytest.approx(box[0] + [step, 0, step, 0], abs=step / 3)


def filmed(wall, heading):
    """What a camera in the middle of a round room sees, and its pose."""
    x, y = np.meshgrid(np.arange(640, dtype=np.float32) - 319.5, np.arange(360, dtype=np.float32) - 179.5)
    columns, rows = (np.arctan2(x, 450) + np.float32(heading)) * 450 + 400, y / np.hypot(x, 450) * 450 + 270
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array([0, heading, 0.0]))[0]
    return cv2.remap(wall, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP), pose


def with_twins(wall):
    wall = wall.copy()
    for x in (380, 1100):
        wall[240:300, x : x + 50] = 30, 30, 230
    return wall


def test_an_object_that_the_camera_turns_back_to_keeps_its_id_and_its_twin_gets_another():
    wall, focuser, ids = with_twins(WALL), Focuser(canvas=(384, 224), camera_matrix=MATRIX), []
    headings = [0] * 3 + [*np.linspace(0, 1.6, 12)] + [1.6] * 55 + [*np.linspace(1.6, 0, 12)] + [0] * 3
    for index, heading in enumerate(headings):
        frame, pose = filmed(wall, heading)
        ids.append(focuser.detect(Blobs(), frame, index / 10, pose=pose).ids.tolist())
    assert len(ids[2]) == len(ids[60]) == 1
    assert ids[-1] == ids[2] != ids[60]


def test_poses_carry_tracks_through_the_dark():
    wall, focuser = with_twins(WALL), Focuser(canvas=(384, 224), camera_matrix=MATRIX)
    frame, pose = filmed(wall, 0)
    before = focuser.detect(Blobs(), frame, 0, pose=pose)
    for index in range(1, 5):
        frame, pose = filmed(wall, index / 10)
        found = focuser.track(frame // 50, index / 10, pose=pose)
    assert found.ids.tolist() == before.ids.tolist() and len(found) == 1
    assert found.boxes_xyxy == pytest.approx(Blobs()(frame)[0], abs=6)
