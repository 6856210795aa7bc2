"""Several cameras in one `focus`, video topics, and detectors that are shared or are a user's own code."""

import array
import itertools
import signal
import time

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage
from stage import SIZE, THINGS, VISION, Camera, Detector, Encoder, number_of

from ctx_priming_ros.io import streams
from ctx_priming_ros.nodes.support.messages import message_class

NEAR = 6  # pixels; the next frame's boxes are 8 off
OTHER_THINGS = np.array([[330, 140, 390, 200]])
PYTHON_DETECTOR = """
import cv2, numpy as np
def detect(image):
    mask = np.uint8((image[..., 2] > 200) & (image[..., 1] < 60))
    boxes = [[x, y, x + w, y + h] for x, y, w, h, _ in cv2.connectedComponentsWithStats(mask)[2][1:]]
    return np.reshape(boxes, (-1, 4)), np.full(len(boxes), 0.9)
"""


def twins(ros):
    """Two cameras that see different things, and share their stamps and frame_ids."""
    return [
        Camera(ros, itertools.count(10**12, 50_000_000), topic=f"/{name}/image_raw", things=things)
        for name, things in (("front", THINGS), ("rear", OTHER_THINGS))
    ]


def film(ros, cameras, condition):
    return ros.until(condition, lambda: [camera.shoot() for camera in cameras], 0.05)


def seeing(received, count):
    return [message for message in received if len(message.detections) == count]


def ids_in(received):
    return {item.id for message in received for item in message.detections}


def test_cameras_share_a_canvas_keep_their_own_objects_and_outlive_a_dead_one(ros):
    given = {"cameras": "/front/image_raw,/rear/image_raw", "weights": "2,1", "canvas": "384x256"}
    nodes = ros.launch(without=(), **given)
    (front, rear), detector, health = twins(ros), Detector(ros), ros.diagnostics()
    ahead, behind = (ros.listen(f"/{name}/tracks", VISION) for name in ("front", "rear"))
    overlays = [ros.listen(f"/{name}/overlay") for name in ("front", "rear")]
    film(
        ros, [front, rear], lambda: min(len(seeing(ahead, 2)), len(seeing(behind, 1))) >= 20 and all(overlays)
    )
    assert max(map(front.error, ahead)) <= 2 * NEAR and max(map(rear.error, behind)) <= 2 * NEAR
    assert not ids_in(ahead) & ids_in(behind)
    assert len(detector.canvases) < 0.75 * (len(front.truth) + len(rear.truth))

    film(ros, [front], lambda: health["/focus"]["level"] == "ERROR")
    assert "no frames from /rear/image_raw" in health["/focus"]["message"]
    assert "/front" not in health["/focus"]["message"]
    start, silent = len(ahead), len(behind)
    film(ros, [front], lambda: len(seeing(ahead[start:], 2)) >= 10)
    assert len(behind) == silent
    film(ros, [front, rear], lambda: seeing(behind[silent:], 1) and health["/focus"]["level"] != "ERROR")
    assert nodes["focus"].stop() == 0


def test_two_nodes_that_share_a_detector_never_take_each_others_answers(ros):
    shared = {"focus/image": "/focus/image", "focus/detections": "/focus/detections"}
    for name in ("front", "rear"):
        remappings = {"__ns": f"/{name}", "image": "image_raw", **shared}
        ros.start("focus", remappings, rules="live", canvas_width=320, canvas_height=224)
    (front, rear), _ = twins(ros), Detector(ros)
    ahead, behind = (ros.listen(f"/{name}/detections", VISION) for name in ("front", "rear"))
    film(ros, [front, rear], lambda: min(len(seeing(ahead, 2)), len(seeing(behind, 1))) >= 20)
    assert max(map(front.error, ahead)) <= 2 * NEAR and max(map(rear.error, behind)) <= 2 * NEAR
    assert "must copy" not in ros.logs()


def test_a_callable_runs_at_the_detector_rate_while_tracks_keep_the_cameras(ros, tmp_path):
    (tmp_path / "mine.py").write_text(PYTHON_DETECTOR)
    ros.launch(model=f"{tmp_path}/mine.py:detect", detector_rate=3)
    camera, tracks, canvases = Camera(ros), ros.listen("tracks", VISION), ros.listen("focus/image")
    film(ros, [camera], lambda: seeing(tracks, 2) and canvases)
    start, calls, first = time.monotonic(), len(canvases), len(tracks)
    film(ros, [camera], lambda: len(tracks) >= first + 40)
    assert len(canvases) - calls <= 3 * (time.monotonic() - start) + 2
    assert len(seeing(tracks[first:], 2)) >= 38


@pytest.mark.parametrize(
    ("topic", "kind", "codec"),
    [
        ("/cam/image_raw/ffmpeg", streams.TYPES[0], "h264"),
        ("/cam/video", streams.TYPES[1], "h265"),
        ("/cam/image_compressed", "sensor_msgs/msg/CompressedImage", "h264"),
    ],
)
def test_video_is_tracked_and_nothing_between_a_lost_packet_and_the_next_keyframe(ros, topic, kind, codec):
    pytest.importorskip("av")
    ros.start("focus", cameras=topic, canvas_width=320, canvas_height=224)
    camera, kind = Camera(ros, topic=None), message_class(kind)
    encoder, publisher = Encoder(SIZE, kind, codec), ros.publisher(topic, kind)
    tracks, _ = ros.listen("/cam/tracks", VISION), Detector(ros)

    def send():
        packet = encoder.packet(*camera.film())
        if len(camera.truth) % 20 != 15:
            publisher.publish(packet)

    ros.until(lambda: len(seeing(tracks, 2)) >= 30, send, 0.04)
    assert np.median([camera.error(message) for message in tracks]) <= NEAR
    assert max(number_of(message) % 20 for message in tracks) < 14


def test_a_burst_of_video_packets_loses_none(ros):
    pytest.importorskip("av")
    node = ros.start("likelihood", rules="logo_texture")
    maps = ros.listen("likelihood/window")
    ros.until(lambda: ros.node.count_subscribers("image"))  # it has taken the topic to be raw so far
    camera, encoder, publisher = (
        Camera(ros, topic=None),
        Encoder(SIZE),
        ros.publisher("image", CompressedImage),
    )

    def film_one():
        publisher.publish(encoder.packet(*camera.film()))

    ros.until(lambda: maps and len(camera.truth) % 10 == 1, film_one)
    node.process.send_signal(signal.SIGSTOP)
    for _ in range(8):
        film_one()
    node.process.send_signal(signal.SIGCONT)
    ros.until(lambda: number_of(maps[-1]) == len(camera.truth) - 1)


def test_a_compressed_topic_needs_no_transport_argument(ros, small):
    ros.start("likelihood", rules="logo_texture")
    jpeg = CompressedImage(format="jpeg", data=array.array("B", cv2.imencode(".jpg", small)[1].tobytes()))
    assert ros.answer(ros.listen("likelihood/window"), (ros.publisher("image", CompressedImage), jpeg)).width
