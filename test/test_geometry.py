"""Lenses, poses and positions, against a world whose truth is known."""

import itertools

import cv2
import numpy as np
import pytest

from ctx_priming_ros import Detections, PrimingError
from ctx_priming_ros.geometry import locator
from ctx_priming_ros.geometry.lens import Lens
from ctx_priming_ros.geometry.locator import Locator
from ctx_priming_ros.geometry.pose import as_pose, pose_from

SIZE, K = (1280, 720), np.array([[700.0, 0, 640], [0, 700, 360], [0, 0, 1]])
BARREL = [-0.3, 0.09, 0.001, -0.001, -0.01]
LENSES = [Lens(K), Lens(K, BARREL), Lens(K, [0.05, -0.01, 0, 0], "equidistant")]
FORWARD = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # the optical frame of a camera that looks along x


def pose_at(x, y=0.0, heading=0.0):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(np.array([0.0, 0, heading]))[0] @ FORWARD, (x, y, 1.2)
    return pose


def seen(middle, pose, lens=LENSES[0], sides=(0.1, 0.8, 0.6), label="sign", noise=0, age=0):
    corners = np.add(middle, np.multiply(list(itertools.product([-0.5, 0.5], repeat=3)), sides))
    pixels = lens.project(corners, pose)
    box = (np.r_[pixels.min(0), pixels.max(0)] + noise).clip(0, SIZE * 2)
    return Detections([box], [0.9], [label], ids=[1], ages=[age])


def follow(steps, lens=LENSES[0], **settings):
    """Each step's position and covariance, from pairs of tracks and a pose."""
    finder, results = Locator(lens, **settings), []
    for tracks, pose in steps:
        finder.observe(tracks, pose, SIZE)
        results.append([values[0] for values in finder.locate(tracks, pose, SIZE)])
    return map(np.array, zip(*results, strict=True))


DRIVE = [pose_at(x) for x in np.arange(0, 10, 0.25)]


@pytest.mark.parametrize("lens", LENSES)
def test_rays_and_pixels_are_each_other_s_inverse(lens):
    pixels = np.random.default_rng(0).uniform(0, SIZE, (200, 2))
    assert lens.project(lens.rays(pixels) * 7) == pytest.approx(pixels, abs=0.05)


def test_points_behind_or_far_beside_the_camera_have_no_pixel():
    assert np.isnan(LENSES[1].project(np.array([[0, 0, -1.0], [2.6, 0, 1], [np.nan, 0, 1]]))).all()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Lens(np.zeros((3, 3))), "above 0"),
        (lambda: Lens(K.T), "fx, 0, cx"),
        (lambda: Lens(np.eye(4)), "3x3"),
        (lambda: Lens("k"), "numbers"),
        (lambda: Lens(K, [0.1, 0.1]), "coefficients"),
        (lambda: Lens(K, BARREL, "double_sphere"), "plumb_bob"),
        (lambda: as_pose(pose_at(3).T), "transposed"),
        (lambda: as_pose(np.eye(3)), "4x4"),
        (lambda: as_pose(np.diag([1, 1, -1, 1])), "mirrors"),
        (lambda: as_pose(np.diag([2, 2, 2, 1])), "scales"),
        (lambda: as_pose(pose_at(np.nan)), "NaN"),
        (lambda: pose_from([0, 0, 0], [0, 0, 0, 0]), "length 1"),
    ],
)
def test_bad_geometry_names_its_cause(make, cause):
    with pytest.raises(PrimingError, match=cause):
        make()


def test_a_quaternion_gives_the_optical_frame_of_ros():
    assert pose_from([3, 0, 1.2], [-0.5, 0.5, -0.5, 0.5]) == pytest.approx(pose_at(3))


@pytest.mark.parametrize("lens", LENSES)
def test_a_still_thing_is_unknown_at_first_and_then_placed(lens):
    positions, _ = follow([(seen((16, 4, 3), pose, lens), pose) for pose in DRIVE], lens)
    assert np.isnan(positions[:4]).all()
    assert positions[-1] == pytest.approx((16, 4, 3), abs=0.1)


def test_positions_hold_under_noise_and_drift_and_the_covariance_covers_the_error():
    rng, shares, distances = np.random.default_rng(1), [], []
    for _ in range(30):
        middle = rng.uniform((15, 2.5, 0.5), (20, 4, 3)) * (1, rng.choice([-1, 1]), 1)
        scale, bend = 1 + rng.choice([-0.01, 0.01]), rng.normal(0, 0.0002)  # each is 1% over 100 m
        xs = np.arange(0, 10, 0.5)
        believed = [pose_at(x * scale, bend * x**2 / 2, bend * x) for x in xs]
        tracks = [seen(middle, pose_at(x), noise=rng.normal(0, 1.5, 4)) for x in xs]
        positions, covariances = follow(zip(tracks, believed, strict=True))
        error = positions[-1] - (believed[-1] @ np.linalg.inv(pose_at(xs[-1])) @ [*middle, 1])[:3]
        shares.append(np.linalg.norm(error) / np.linalg.norm(middle - pose_at(xs[-1])[:3, 3]))
        distances.append(np.sqrt(error @ np.linalg.solve(covariances[-1], error)))
    assert np.median(shares) < 0.03
    assert max(distances) < 3.5 and np.median(distances) > 0.3


@pytest.mark.parametrize(
    ("middle", "poses"),
    [
        ((16, 4, 3), [pose_at(0)] * 30),
        ((16, 4, 3), [pose_at(0, heading=turn) for turn in np.linspace(0, 0.6, 30)]),
        ((40, 0, 1.2), DRIVE),
        ((900, 300, 30), DRIVE),
    ],
    ids=["standing", "turning", "dead ahead", "far"],
)
def test_weak_geometry_gives_no_position(middle, poses):
    rng = np.random.default_rng(2)
    positions, covariances = follow([(seen(middle, p, noise=rng.normal(0, 0.7, 4)), p) for p in poses])
    assert np.isnan(positions).all() and np.isnan(covariances).all()


@pytest.mark.parametrize("step", [(0, 0.08), (0, -0.12), (-0.15, 0), (0.12, 0), (0.3, 0), (-0.1, 0.1)])
def test_a_person_who_walks_has_no_position(step):
    middles = [(20 + step[0] * index, 3 + step[1] * index, 0.85) for index in range(len(DRIVE))]
    steps = [
        (seen(m, p, sides=(0.3, 0.5, 1.7), label="person"), p) for m, p in zip(middles, DRIVE, strict=True)
    ]
    assert np.isnan(next(follow(steps))).all()


def test_a_position_stays_while_the_camera_rests_and_goes_when_the_thing_leaves():
    rng, rest = np.random.default_rng(3), DRIVE[-1]
    steps = [(seen((16, 4, 3), p, noise=rng.normal(0, 2, 4)), p) for p in DRIVE + [rest] * 100]
    positions, _ = follow([*steps, (seen((16, 3, 3), rest), rest)])
    assert positions[-2] == pytest.approx((16, 4, 3), abs=0.3)
    assert np.isnan(positions[-1]).all()


def test_carried_boxes_cut_boxes_and_one_wrong_box_do_not_move_a_position():
    poses = [pose_at(x) for x in np.arange(0, 11.8, 0.2)]
    steps = [(seen((16, 4, 2), p, age=i % 2, noise=40 * (i % 2 or i == 30)), p) for i, p in enumerate(poses)]
    assert steps[-1][0].boxes_xyxy[0, 0] == 0
    assert next(follow(steps))[-1] == pytest.approx((16, 4, 2), abs=0.1)


@pytest.mark.parametrize(
    ("middle", "label", "known"),
    [
        ((6, 1, 0.85), "Person", True),
        ((6, 1, 0.85), "kite", False),
        ((60, 1, 0.85), "person", False),
        ((2, 0, 0.85), "person", False),
    ],
    ids=["near", "not listed", "near the horizon", "feet cut off"],
)
def test_the_ground_places_listed_classes_from_one_view(middle, label, known):
    tracks = seen(middle, pose_at(0), sides=(0.05, 0.5, 1.7), label=label)
    positions, covariances = follow([(tracks, pose_at(0))], on_ground=["person"])
    assert positions[0] == pytest.approx(middle if known else [np.nan] * 3, abs=0.1, nan_ok=True)
    assert not known or covariances[0, 0, 0] > 5 * covariances[0, 1, 1] > 0


def test_the_objects_seen_longest_ago_are_forgotten(monkeypatch):
    monkeypatch.setattr(locator, "MOST_OBJECTS", 3)
    finder = Locator(LENSES[0])
    for pose in DRIVE:
        finder.observe(sign := seen((16, 4, 3), pose), pose, SIZE)
    for id_ in (2, 3, 4):
        assert np.isfinite(finder.locate(sign, None, SIZE)[0]).all()
        finder.observe(sign.replace(ids=np.array([id_])), DRIVE[-1], SIZE)
    assert np.isnan(finder.locate(sign, None, SIZE)[0]).all()
