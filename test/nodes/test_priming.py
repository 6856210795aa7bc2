"""Camera in, prior out."""

import array
import itertools
import os
import signal
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
from harness import BEST_EFFORT, float_map, image, levels
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from synthetic import put

from ctx_priming_ros import Primer
from ctx_priming_ros.bringup import dds, graph
from ctx_priming_ros.core.grid import to_bytes
from ctx_priming_ros.io.encodings import FrameDecoder
from ctx_priming_ros.nodes.support.messages import stamp_of


@pytest.mark.parametrize("rules", ["logo", "logo_texture"])
def test_a_720p_camera_gives_the_apis_prior_under_its_own_header(ros, scene, rules):
    ros.launch(image="/front/raw", rules=rules)
    prior = ros.answer(ros.listen("logo_prior"), (ros.publisher("/front/raw"), image(scene[0])))
    assert (prior.encoding, prior.header.frame_id) == ("mono8", "camera")
    assert np.array_equal(levels(prior), to_bytes(Primer.load(rules).prime(scene[0]).map))


def test_size_and_encoding_may_change_in_mid_stream_and_bad_frames_warn_once(ros, primer, scene, small):
    nodes, camera, priors = ros.launch(), ros.publisher("image"), ros.listen("logo_prior")
    statuses, portrait = ros.diagnostics(), np.ascontiguousarray(scene[0][:, :480])
    broken = image(small)
    broken.step = 0
    for pixels, message in [
        (small, image(small, "rgb8", padding=2)),
        (portrait, image(portrait, "nv12")),
        (scene[0], image(scene[0], "bayer_rggb8")),
        (scene[0], image(scene[0], "yuv422_yuy2")),
        (cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), image(small, "mono16", big_endian=True, bits=12)),
    ]:
        assert (
            np.abs(levels(ros.answer(priors, (camera, message))) / 255 - primer.prime(pixels).map).mean()
            < 0.02
        )
        ros.send((camera, broken))
        ros.spin(0.1)
    ros.until(
        lambda: int(statuses.get("/likelihood", {}).get("dropped: bad message", 0)) > 1,
        lambda: ros.send((camera, broken)),
    )
    assert nodes["likelihood"].log.count("step is 0") == 1


def test_compressed_transport(ros, primer, scene):
    nodes = ros.launch(image="/cam/image_raw", transport="compressed")
    camera, priors = ros.publisher("/cam/image_raw/compressed", CompressedImage), ros.listen("logo_prior")
    garbage = CompressedImage(format="jpeg", data=array.array("B", b"garbage"))
    ros.until(lambda: "no JPEG" in nodes["likelihood"].log, lambda: ros.send((camera, garbage)))
    frame = CompressedImage(data=array.array("B", cv2.imencode(".jpg", scene[0])[1].tobytes()))
    assert (
        np.abs(levels(ros.answer(priors, (camera, frame))) / 255 - primer.prime(scene[0]).map).mean() < 0.02
    )


def test_the_subscriber_follows_a_camera_that_restarts_with_another_reliability(ros, small):
    priors, camera = ros.listen("logo_prior"), ros.publisher("image", qos=BEST_EFFORT)
    ros.launch()

    def subscribed():
        return [info.qos_profile.reliability for info in ros.node.get_subscriptions_info_by_topic("image")]

    for qos in (10, BEST_EFFORT, 10):
        ros.answer(priors, (camera, image(small)))
        ros.until(lambda offered=camera.qos_profile.reliability: subscribed() == [offered])
        ros.node.destroy_publisher(camera)
        camera = ros.publisher("image", qos=qos)


def test_the_source_may_send_large_best_effort_frames(ros, scene, tmp_path):
    photo = put(tmp_path / "1080p.jpg", cv2.resize(scene[0], (1920, 1080)))
    best_effort = {"qos_overrides./image.publisher.reliability": "best_effort", "rate": 10}
    ros.launch(source=photo, parameters={"source": best_effort})
    priors = ros.listen("logo_prior")
    ros.until(lambda: len(priors) >= 5)
    cameras = ros.until(lambda: ros.node.get_publishers_info_by_topic("image"))
    assert cameras[0].qos_profile.reliability == BEST_EFFORT.reliability
    assert not any(checker in ros.logs() for checker in ("XMLPARSER", "DDS_QOS_CHECK"))


def test_a_large_best_effort_frame_waits_whole_for_a_busy_node(ros, scene, small):
    """Under the default profile it would overwrite itself in the camera's shared memory."""
    if dds.NODE_PROFILE not in map(Path, dds.dds_environment("likelihood").values()):
        pytest.skip("the nodes' profile does not apply on this machine")
    node, camera = ros.launch()["likelihood"].process, ros.publisher("image", qos=BEST_EFFORT)
    priors = ros.listen("logo_prior")
    ros.answer(priors, (camera, image(small)))
    node.send_signal(signal.SIGSTOP)
    os.waitpid(node.pid, os.WUNTRACED)
    stamp = ros.send((camera, image(scene[0])))
    node.send_signal(signal.SIGCONT)
    ros.until(lambda: stamp in [stamp_of(prior.header) for prior in priors])


def test_external_maps_of_any_type_and_size_replace_the_computed_ones(ros, small):
    ros.launch(rules="logo_texture", external="pedestrian, window")
    rng = np.random.default_rng(0)
    pedestrian, window = rng.random((100, 100), np.float32), rng.integers(0, 256, (20, 30, 1), np.uint8)
    pedestrian[5, 5] = np.nan
    priors, camera = ros.listen("logo_prior"), (ros.publisher("image"), image(small))
    maps = [
        (ros.publisher("likelihood/pedestrian"), float_map(pedestrian)),
        (ros.publisher("likelihood/window"), image(window.repeat(3, 2), "mono16")),
    ]
    expected = Primer.load("logo_texture").prime(
        small, {"pedestrian": pedestrian, "window": np.uint16(window[..., 0]) << 8}
    )
    ros.until(
        lambda: priors and levels(priors[-1]).shape == expected.map.shape, lambda: ros.send(camera, *maps)
    )
    assert np.array_equal(levels(priors[-1]), to_bytes(expected.map))
    assert ros.node.count_publishers("likelihood/window") == 1


def test_a_bag_that_loops_pauses_and_seeks_under_sim_time(ros, small):
    ros.launch(rules="logo_texture", external="window", use_sim_time="true")
    clock, priors, statuses = ros.publisher("/clock", Clock), ros.listen("logo_prior"), ros.diagnostics()
    camera, window = (
        (ros.publisher("image"), image(small)),
        (ros.publisher("likelihood/window"), float_map(np.ones((4, 4)))),
    )

    def play(stamps):
        for frame in range(3):  # the window's node runs at a third of the camera's rate
            ros.send(*([camera, window] if frame == 2 else [camera]), stamp=next(stamps))
            clock.publish(Clock(clock=camera[1].header.stamp))

    for start in (500, 20, 500, 9000):
        stamps = itertools.count(start * 10**9)
        priors.clear()
        ros.until(lambda at=start: at in [prior.header.stamp.sec for prior in priors], partial(play, stamps))
    ros.until(
        lambda: "nothing arrives" in statuses.get("/likelihood", {}).get("message", "")
    )  # the clock stands still


def test_two_cameras_keep_to_their_namespaces(ros, small):
    for side in ("left", "right"):
        ros.launch(namespace=side)
    left = ros.answer(ros.listen("/left/logo_prior"), (ros.publisher("/left/image"), image(small)))
    right = ros.listen("/right/logo_prior")
    ros.answer(right, (ros.publisher("/right/image"), image(small[:, :200])))
    assert (left.width, {prior.width for prior in right}) == (80, {70})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_mid_stream_ends_every_node_cleanly(ros, number):
    nodes, overlays = ros.launch(without=(), demo="true", detector="focus"), ros.listen("overlay")
    ros.until(lambda: len(overlays) > 3)
    assert [node.stop(number) for node in nodes.values()] == [0] * 5


def test_the_overlay_takes_frames_only_while_someone_listens(ros, scene):
    ros.launch(without=())
    camera, statuses, overlays = (ros.publisher("image"), image(scene[0])), ros.diagnostics(), []
    ros.until(
        lambda: (
            statuses.get("/overlay", {}).get("message") == "nobody listens"
            and ros.node.count_subscribers("image") == 1
        )
    )
    subscription = ros.node.create_subscription(Image, "overlay", overlays.append, 2)
    picture = FrameDecoder().decode(ros.answer(overlays, camera)).bgr((1280, 720)).astype(int)
    x0, y0, x1, y1 = scene[1][0]
    brighter = picture - scene[0]
    assert brighter[y0:y1, x0:x1].mean() > 0 > brighter[680:].mean()
    ros.node.destroy_subscription(subscription)
    ros.until(lambda: ros.node.count_subscribers("image") == 1)


def test_the_source_plays_a_folder_in_order_past_a_bad_file(ros, tmp_path):
    for name, width in [("1.png", 10), ("2.png", 20), ("10.png", 30)]:
        put(tmp_path / name, np.zeros((9, width, 3), np.uint8))
    put(tmp_path / "3.png", b"junk")
    frames, source = ros.listen("image"), ros.start("source", source=str(tmp_path), rate=20)
    ros.until(lambda: "10 20 30 10" in " ".join(str(frame.width) for frame in frames))
    assert source.log.count("skipping") == 1
    missing = ros.run(graph.Process("source", {"source": "nowhere"}).command())
    assert (missing.process.wait(30), "nowhere does not exist" in missing.log) == (1, True)


def test_the_memory_of_a_4k_frame_is_not_faulted_in_anew_each_time(ros, scene):
    node = ros.launch(rules="logo_texture")["likelihood"]
    camera = (ros.publisher("image"), image(cv2.resize(scene[0], (3840, 2160))))
    priors, faults = ros.listen("logo_prior"), []
    for _ in range(8):
        ros.answer(priors, camera)
        faults.append(int(Path(f"/proc/{node.process.pid}/stat").read_text().rpartition(")")[2].split()[7]))
    assert np.median(np.diff(faults)) < 1000  # one frame has 6,000 pages
