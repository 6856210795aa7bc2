"""A bag's calibration and poses, for each of its frames."""

import tracemalloc
from itertools import chain
from types import SimpleNamespace

import numpy as np
import pytest
from synthetic import Recorder, put, stamp_at, toy_photos

from ctx_priming_ros.core.errors import DataError, FrameError
from ctx_priming_ros.io.calibration import read_calibration
from ctx_priming_ros.io.inputs import GeometryFinder, frames
from ctx_priming_ros.io.transforms import TransformTree

IMAGE = toy_photos(1)[0][0]
K = np.array([[400, 0, 320], [0, 420, 240], [0, 0, 1.0]])
P = np.array([[380, 0, 300, 0], [0, 380, 220, 0], [0, 0, 1.0, 0]])
D = [-0.2, 0.1, 0, 0, 0]
INFO = {"width": 640, "height": 480, "distortion_model": "plumb_bob", "k": K, "d": D, "p": P}
OPTICAL = (-0.5, 0.5, -0.5, 0.5)  # REP 103's turn from a body's axes


def link(parent, child, tenths, shift=(0, 0, 0), turn=(0, 0, 0, 1)):
    parts = {"translation": dict(zip("xyz", shift, strict=True))}
    parts["rotation"] = dict(zip("xyzw", turn, strict=True))
    header = {"stamp": stamp_at(tenths), "frame_id": parent}
    return {"header": header, "child_frame_id": child, "transform": parts}


def yaw(degrees):
    return 0, 0, np.sin(np.radians(degrees / 2)), np.cos(np.radians(degrees / 2))


def drive(path, fixed="odom", **options):
    """From stamp 0 to 4 it drives 4 m along x, and turns a quarter to the left. Its frames go on to 5."""
    with Recorder(path, **options) as bag:
        tf = "tf2_msgs/msg/TFMessage"
        capitals = {name.upper(): INFO[name] for name in "kdp"}
        bag.write("/rear/camera_info", "sensor_msgs/msg/CameraInfo", 0, "rear", **INFO | {"k": 2 * K})
        for stamp in range(6):
            bag.frame("/front/image_raw", stamp, IMAGE)
        bag.write("/front/camera_info", "sensor_msgs/msg/CameraInfo", 1, **INFO, **capitals)
        bag.write("/robot/tf_static", tf, 0, transforms=[link("base", "/camera", 99, (1, 0, 2), OPTICAL)])
        for stamp in (4, 0):
            bag.write(
                "/robot/tf", tf, 0, transforms=[link(fixed, "base", stamp, (stamp, 0, 0), yaw(22.5 * stamp))]
            )
    return list(frames(path))


@pytest.mark.parametrize(("name", "options"), [("bag", {}), ("a.bag", {"form": "ROS 1"})])
def test_each_frame_has_its_calibration_and_its_pose_at_its_stamp(tmp_path, caplog, name, options):
    shots, finder = drive(tmp_path / name, **options), GeometryFinder()
    matrix, distortion, _ = finder.calibration(shots[0])
    assert np.allclose(matrix, [[200, 0, 160], [0, 210, 120], [0, 0, 1]]) and list(distortion) == D
    for stamp, shot in enumerate(shots[:5]):
        ahead = np.array([np.cos(np.pi * stamp / 8), np.sin(np.pi * stamp / 8), 0])
        pose = finder.pose(shot)
        assert np.allclose(pose[:3, 2], ahead) and np.allclose(pose[:3, 1], (0, 0, -1))
        assert np.allclose(pose[:3, 3], ahead + np.array([stamp, 0, 2]))
    assert finder.fixed_frame == "odom" and not caplog.text
    assert finder.pose(shots[5]) is None and "outside the times" in caplog.text


def test_a_calibration_may_change_and_its_bag_is_not_kept_in_memory(tmp_path):
    with Recorder(tmp_path / "bag") as bag:
        for stamp in range(60):
            bag.frame("/camera/image_raw", stamp, IMAGE)
            zoomed = {"k": K * (2 if stamp >= 30 else 1, 1, 1)}
            bag.write("/zoom/camera_info", "sensor_msgs/msg/CameraInfo", stamp, **INFO | zoomed)
    finder, shots = GeometryFinder(), frames(tmp_path / "bag")
    first = next(shots)
    tracemalloc.start()
    focal_lengths = [finder.calibration(shot).camera_matrix[0, 0] for shot in chain([first], shots)]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert focal_lengths == [200] * 30 + [400] * 30 and held < 10 * IMAGE.nbytes


def test_robots_that_share_a_bag_have_their_own_poses(tmp_path):
    with Recorder(tmp_path / "bag") as bag:
        for x in (1, 2):
            bag.frame(f"/robot{x}/image_raw", 0, IMAGE)
            for topic, shift in ((f"/robot{x}/tf", x), ("/tf_truth", 9)):
                bag.write(
                    topic, "tf2_msgs/msg/TFMessage", 0, transforms=[link("odom", "camera", 0, (shift, 0, 0))]
                )
    poses = [GeometryFinder().pose(next(frames(tmp_path / "bag", f"/robot{x}/image_raw"))) for x in (1, 2)]
    assert [pose[0, 3] for pose in poses] == [1, 2]


def test_the_fixed_frame_is_never_guessed_and_can_be_chosen(tmp_path, caplog):
    shot = drive(tmp_path / "bag", fixed="site")[0]
    assert GeometryFinder().pose(shot) is None and "--fixed-frame among base, site" in caplog.text
    assert np.allclose(GeometryFinder("site").pose(shot)[:3, 3], (1, 0, 2))
    with pytest.raises(DataError, match=r"to map; choose"):
        GeometryFinder("map").pose(shot)


def test_what_a_bag_lacks_is_said_once_and_a_photo_lacks_nothing(tmp_path, caplog):
    with Recorder(tmp_path / "bag") as bag:
        for stamp in range(2):
            bag.frame("/camera/image_raw", stamp, IMAGE)
    finder = GeometryFinder()
    for shot in [*frames(put(tmp_path / "a.png", IMAGE)), *frames(tmp_path / "bag")]:
        assert finder.calibration(shot) is None and finder.pose(shot) is None
    assert len(caplog.records) == 2 and "/camera/camera_info" in caplog.text and "TF" in caplog.text


def info(**changes):
    roi = SimpleNamespace(**{"x_offset": 0, "y_offset": 0, "width": 0, "height": 0} | changes.pop("roi", {}))
    return SimpleNamespace(**INFO | {"binning_x": 0, "binning_y": 0, "roi": roi} | changes)


def test_a_calibration_follows_rectifying_cropping_and_binning():
    matrix, distortion, _ = read_calibration(info(), (640, 480), "/camera/image_rect_color")
    assert np.array_equal(matrix, P[:, :3]) and distortion is None
    assert np.array_equal(read_calibration(info(), (640, 480), "/direct/image_raw").camera_matrix, K)
    cropped = info(roi={"x_offset": 120, "y_offset": 40, "width": 200, "height": 200}, binning_x=2)
    assert np.allclose(read_calibration(cropped, (100, 200))[0], [[200, 0, 100], [0, 420, 200], [0, 0, 1]])
    assert read_calibration(info(distortion_model="equidistant", d=D[:4]), (640, 480)).model == "equidistant"
    assert read_calibration(info(k=np.zeros(9)), (640, 480)) is None


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"distortion_model": "omni"}, "omni"),
        ({"height": 360}, "640x360"),
        ({"d": [np.nan]}, "NaN"),
    ],
)
def test_a_calibration_that_cannot_serve_is_refused(changes, cause):
    with pytest.raises(FrameError, match=cause):
        read_calibration(info(**changes), (640, 480))


def test_the_tree_joins_branches_forgets_old_transforms_and_guesses_nothing(tmp_path):
    tree, make = TransformTree(keep=8), Recorder(tmp_path / "unused").make

    def add(*links, static=False):
        tree.add(make("tf2_msgs/msg/TFMessage", transforms=links), static)

    def shift(tenths):
        pose = tree.lookup("dock", "base", None if tenths is None else 10**9 + tenths * 10**8)
        return pose if pose is None else round(pose[0, 3], 6)

    add(link("odom", "dock", 0, (10, 0, 0)), link("a", "b", 0), link("b", "a", 0), static=True)
    add(*(link("odom", "base", tenths, (tenths, 0, 0)) for tenths in (0, 20, 30, 90)))
    add(link("odom", "base", 25, (np.nan, 0, 0)), link("odom", "base", 26, turn=(0, 0, 0, 0)))
    assert [shift(tenths) for tenths in (5, 25, 60, 91, None)] == [None, 15, None, None, 80]
    tree.clear()
    assert shift(None) is None and tree.lookup("dock", "a", None) is None
    assert tree.lookup("odom", "dock", 0)[0, 3] == 10
