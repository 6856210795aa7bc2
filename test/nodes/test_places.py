"""Positions from TF, and the inventory. They use tf2_ros where it is installed."""

import csv
import itertools
import signal
from functools import partial

import numpy as np
import pytest
import wall
from harness import header, image
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo
from stage import VISION, transforms, wall_calibration
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from ctx_priming_ros.bringup.options import FocusOptions
from ctx_priming_ros.nodes.support.messages import message_class
from ctx_priming_ros.nodes.support.transforms import Transforms

TF, PLACED = message_class("tf2_msgs/msg/TFMessage"), message_class("vision_msgs/msg/Detection3DArray")
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
MODEL, READER, STEP = f"{wall.__file__}:detect", f"{wall.__file__}:read", 12


class Robot:
    """Each frame's odometry comes a little after the frame, and between two frames' stamps."""

    def __init__(self, ros, calibrated=True, located=True):
        self._ros, self.calibrated, self.located, self.frames = ros, calibrated, located, 0
        self.step, self.lower = STEP, 0  # pixels: a frame, and by which the signs hang lower
        self._images, self._info = (
            ros.publisher("/cam/image_raw"),
            ros.publisher("/cam/camera_info", CameraInfo),
        )
        self._tf, self._static = ros.publisher("/tf", TF), ros.publisher("/tf_static", TF, LATCHED)
        self._static.publish(transforms(0, "base", "optical", facing_the_wall=True))

    def drive(self):
        self.frames += 1
        frame = image(np.roll(wall.picture(self.frames * self.step), self.lower, 0))
        stamp = 10**12 + self.frames * 10**8
        frame.header = header(stamp, "optical")
        self._images.publish(frame)
        if self.calibrated:
            self._info.publish(wall_calibration())
        self._ros.spin(0.02)
        if self.located:
            self._tf.publish(
                transforms(stamp + 5 * 10**7, "odom", "base", wall.metres((self.frames + 0.5) * self.step))
            )
            self._tf.publish(transforms(stamp + 5 * 10**7, "map", "odom", 100))

    def until(self, condition):
        return self._ros.until(condition, self.drive, 0.04)


def point(position):
    return np.array([position.x, position.y, position.z])


def error(position, shift=0):
    """From the nearest sign."""
    return min(np.linalg.norm(point(position) - wall.position(n) - [shift, 0, 0]) for n in range(60))


@pytest.mark.parametrize(("frame", "shift"), [("odom", 0), ("map", 100)])
def test_tracks_get_places_in_the_fixed_frame(ros, frame, shift):
    ros.launch(image="/cam/image_raw", model=MODEL, fixed_frame=frame)
    placed, markers = ros.listen("tracks_3d", PLACED), ros.listen("markers", MarkerArray)
    Robot(ros).until(lambda: sum(len(m.detections) for m in placed) >= 20 and markers and markers[-1].markers)
    objects = [each for message in placed for each in message.detections]
    assert {message.header.frame_id for message in placed + markers[-1].markers} == {frame}
    assert np.median([error(each.bbox.center.position, shift) for each in objects]) < 0.03 * wall.DEPTH
    assert np.median([each.bbox.size.z for each in objects]) == pytest.approx(
        wall.metres(wall.HEIGHT), rel=0.1
    )
    assert all(each.results[0].pose.covariance[0] > 0 for each in objects)
    assert "red" in [marker.text for marker in markers[-1].markers]


def test_without_a_calibration_or_tf_all_else_works_and_the_missing_part_is_named(ros):
    node = ros.launch(image="/cam/image_raw", model=MODEL)["focus"]
    robot, tracks, health = Robot(ros, False, False), ros.listen("tracks", VISION), ros.diagnostics()
    robot.until(lambda: "no calibration on /cam/camera_info" in node.log and tracks and tracks[-1].detections)
    robot.calibrated = True
    robot.until(lambda: "from 'odom' to the image's frame 'optical'" in health["/focus"]["positions"])
    robot.located = True
    robot.until(lambda: health["/focus"]["positions"] == "ok")
    robot.located, start = False, len(tracks)
    robot.until(lambda: len(tracks) > start + 10 and "at the image's stamp" in health["/focus"]["positions"])
    assert node.log.count("no positions") == 1


def texts_in(path):
    with path.open(encoding="utf-8-sig") as file:
        return [row["text"] for row in csv.DictReader(file)]


def test_the_inventory_is_published_and_saved_and_outlasts_a_crash(ros, tmp_path):
    given = {"model": MODEL, "reader": READER, "rules": "live", "inventory": tmp_path / "shops.html"}
    node, robot, news = ros.launch(image="/cam/image_raw", **given)["focus"], Robot(ros), []
    ros.node.create_subscription(PLACED, "inventory", news.append, LATCHED)

    def items():
        latest = {each.id: each for message in news for each in message.detections}
        return {number: each.results[0] for number, each in latest.items() if each.results}

    def placed():
        return [each for each in items().values() if np.isfinite(point(each.pose.pose.position)).all()]

    robot.until(lambda: len(placed()) >= 3)
    for item in placed():
        number = int(item.hypothesis.class_id.removeprefix("red "))
        assert np.linalg.norm(point(item.pose.pose.position) - wall.position(number)) < 0.1 * wall.DEPTH
    texts, markers = [each.hypothesis.class_id for each in placed()], ros.listen("markers", MarkerArray)
    ros.until(lambda: {*texts} <= {marker.text for message in markers for marker in message.markers})
    response = ros.call("inventory/save", Trigger, Trigger.Request())
    assert (response.success, response.message) == (True, str(tmp_path / "shops.html"))
    assert all(texts_in(tmp_path / "shops.csv").count(text) == 1 for text in texts)

    again, used = ros.respawn(node), set(items())
    news.clear()
    robot.until(items)
    assert again.stop(signal.SIGTERM) == 0
    assert not used & set(items()) and {*texts} <= {*texts_in(tmp_path / "shops.csv")}
    assert texts_in(tmp_path / "shops-2.csv")


@pytest.mark.parametrize("stopping", ["camera", "node"])
def test_items_that_had_no_time_to_settle_are_published(ros, tmp_path, stopping):
    given = {"model": MODEL, "reader": READER, "rules": "live", "inventory": tmp_path / "shops.html"}
    node, news = ros.launch(**given)["focus"], []
    ros.node.create_subscription(PLACED, "inventory", news.append, LATCHED)
    camera, saved = (ros.publisher("image"), image(wall.picture(200))), tmp_path / "shops.csv"
    stamps = itertools.count(10**12, 10**6)  # so no item grows a second old
    ros.until(lambda: saved.exists() and texts_in(saved), lambda: ros.send(camera, stamp=next(stamps)))
    assert stopping == "camera" or node.stop() == 0
    ros.until(lambda: len(news) >= 2)
    assert sorted(m.detections[0].results[0].hypothesis.class_id for m in news) == ["red 1", "red 2"]


def test_a_thing_on_the_ground_is_placed_by_a_camera_that_stands_still(ros):
    foot = wall.position(1) * [1, 1, 0] + [0, 0, -wall.metres(300 - wall.SIZE[1] / 2)]
    ros.launch(image="/cam/image_raw", model=MODEL, ground_z=foot[2])
    robot, placed = Robot(ros), ros.listen("tracks_3d", PLACED)
    robot.step, robot.lower = 0, 300 - wall.TOP - wall.HEIGHT
    robot.until(lambda: len(placed) >= 20)
    assert not any(message.detections for message in placed)
    assert ros.set("focus", "on_ground", "red").successful
    robot.until(lambda: placed[-1].detections)
    thing = max(placed[-1].detections, key=lambda each: each.bbox.center.position.x)
    assert point(thing.bbox.center.position)[:2] == pytest.approx(foot[:2], abs=0.03 * wall.DEPTH)
    assert foot[2] <= thing.bbox.center.position.z <= foot[2] + wall.metres(wall.HEIGHT)


def test_a_backlog_on_tf_is_taken_in_one_turn(ros):
    ros.node.options = FocusOptions()
    tree, publisher = Transforms(ros.node), ros.publisher("/tf", TF, 100)
    assert tree.pose("base", None) is None
    ros.until(publisher.get_subscription_count)
    for step in range(1, 51):
        publisher.publish(transforms(step * 10**7, "odom", "base", step))
    assert publisher.wait_for_all_acked()
    while (pose := tree.pose("base", None)) is None:
        ros.executor.spin_once()
    assert pose[0, 3] == 50


def test_static_transforms_outlast_a_bag_that_starts_again(ros):
    ros.node.options = FocusOptions()
    tree, moving, static = (
        Transforms(ros.node),
        ros.publisher("/tf", TF),
        ros.publisher("/tf_static", TF, LATCHED),
    )
    static.publish(transforms(0, "base", "optical", 1))
    for stamp in (10**12, 10**9):
        message = transforms(stamp, "odom", "base", 2)
        ros.until(lambda at=stamp: tree.pose("optical", at) is not None, partial(moving.publish, message))
        assert tree.pose("optical", stamp)[0, 3] == 3
        tree.forget()
