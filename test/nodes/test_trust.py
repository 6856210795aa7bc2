"""`tracks` never shows a clear view that was not seen, and a restart loses neither ids nor lessons."""

import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from harness import image
from stage import VISION, Camera, Detector, complete, find_red, number_of

from ctx_priming_ros.io import rules_file
from ctx_priming_ros.nodes.support.base import START_UP

CANVAS = {"canvas_width": 320, "canvas_height": 224}


def drive(ros, camera, condition):
    return ros.until(condition, camera.shoot, 0.04)


def ids_in(received):
    return {item.id for message in received for item in message.detections}


def overflowing(canvas):
    return (found := find_red(canvas)).replace(scores=found.scores * np.nan)


@pytest.mark.parametrize(
    ("death", "cause"), [({"seconds": 1e9}, "the detector does not answer"), ({"find": overflowing}, "NaN")]
)
def test_with_a_dead_detector_tracks_fall_silent_and_the_status_is_an_error(ros, death, cause):
    ros.start("focus", rules="live", **CANVAS)
    camera, detector, tracks = Camera(ros), Detector(ros), ros.listen("tracks", VISION)
    reports = ros.listen("/diagnostics", DiagnosticArray)
    drive(ros, camera, lambda: len(complete(tracks)) >= 10 and reports)
    vars(detector).update(death)
    start, before = len(tracks), len(reports)
    drive(ros, camera, lambda: len(camera.truth) > number_of(tracks[-1]) + 15)
    errors = [r.status[0] for r in reports[before:] if r.status[0].level == DiagnosticStatus.ERROR]
    assert errors and cause in errors[0].message
    assert complete(tracks[start:]) == tracks[start:]

    detector.stop()
    silent = len(tracks)
    Detector(ros)
    drive(ros, camera, lambda: complete(tracks[silent:]) and reports[-1].status[0].level != errors[0].level)


def test_the_very_first_frame_gets_its_tracks(ros):
    ros.start("focus", rules="live")
    camera, detector, tracks = Camera(ros), Detector(ros, seconds=0.3), ros.listen("tracks", VISION)
    ros.until(lambda: ros.node.count_subscribers("image") and detector.publisher.get_subscription_count())
    ros.spin(1.5)  # for the node's own discovery, which cannot be watched from here
    camera.shoot()
    assert number_of(ros.until(lambda: tracks)[0]) == 0


def test_tracks_hold_only_what_reaches_min_score(ros):
    ros.start("focus", rules="live", **CANVAS)
    camera, tracks = Camera(ros), ros.listen("tracks", VISION)
    Detector(ros, find=lambda canvas: (found := find_red(canvas)).replace(scores=0 * found.scores + 0.35))
    drive(ros, camera, lambda: len(tracks) >= 20)
    assert not ids_in(tracks)
    assert ros.set("focus", "min_score", 0.3).successful
    drive(ros, camera, lambda: complete(tracks))


def test_a_camera_that_repeats_one_picture_is_named_and_goes_on_working(ros):
    ros.start("focus", rules="live", patience=1.0, **CANVAS)
    camera, tracks, health = Camera(ros, topic=None), ros.listen("tracks", VISION), ros.diagnostics()
    Detector(ros)
    publisher, still = ros.publisher("image"), camera.film()[0]

    def send(frozen):
        pixels, header = camera.film()
        frame = image(still if frozen else pixels)
        frame.header = header
        publisher.publish(frame)

    def warned():
        return "/image repeats one picture" in health.get("/focus", {}).get("message", "")

    ros.until(warned, lambda: send(frozen=True))
    assert health["/focus"]["level"] == "WARN"
    tracks.clear()
    ros.until(lambda: complete(tracks), lambda: send(frozen=True))
    ros.until(lambda: not warned(), lambda: send(frozen=False))


def test_live_rules_are_not_compared_with_the_likelihood_nodes(ros):
    ros.launch(detector="focus", rules="logo_texture")
    camera, tracks, health = Camera(ros), ros.listen("tracks", VISION), ros.diagnostics()
    Detector(ros)
    drive(ros, camera, lambda: tracks and health.get("/focus", {}).get("message") == "ok")
    ros.spin(START_UP)
    assert ros.set("focus", "rules", "live").successful
    drive(ros, camera, lambda: not health["/focus"]["rules hash"] and health["/focus"]["level"] != "ERROR")
    assert "other rules" not in health["/focus"]["message"]


def test_ids_and_the_album_outlast_a_change_of_rules_and_a_crash(ros, tmp_path):
    node = ros.launch(rules="live", save=tmp_path / "site.yaml", **CANVAS)["focus"]
    camera, tracks = Camera(ros), ros.listen("tracks", VISION)
    Detector(ros)
    drive(ros, camera, lambda: len(complete(tracks)) >= 70)
    known = ids_in(tracks[-1:])
    assert ros.set("focus", "rules", "live").successful
    start = len(tracks)
    drive(ros, camera, lambda: len(tracks) >= start + 10)
    assert ids_in(tracks[-1:]) == known

    again = ros.respawn(node)
    ros.spin(0.2)
    used, start = ids_in(tracks), len(tracks)
    drive(ros, camera, lambda: complete(tracks[start:]))  # too short a run to learn from
    assert not ids_in(tracks[start:]) & used
    assert again.stop(signal.SIGTERM) == 0
    assert list(rules_file.load(tmp_path / "site.yaml").targets) == ["thing"]
