"""The `focus` node, and the overlay behind it."""

import itertools
import signal
from dataclasses import replace

import numpy as np
import pytest
from harness import image
from sensor_msgs.msg import CameraInfo
from stage import (
    SIZE,
    THINGS,
    VISION,
    YOLO,
    Camera,
    Detector,
    complete,
    find_red,
    needs_yolo,
    number_of,
    pixels_of,
    statuses,
)
from std_srvs.srv import Trigger

from ctx_priming_ros import Primer
from ctx_priming_ros.adapters import messages
from ctx_priming_ros.adapters.messages.shapes import to_centres
from ctx_priming_ros.core import columns
from ctx_priming_ros.core.boxes import areas, intersections
from ctx_priming_ros.core.matching import match
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.io import drawing, rules_file
from ctx_priming_ros.nodes.support.messages import stamp_of

CANVAS = {"canvas_width": 320, "canvas_height": 224}
NEAR = 6  # pixels; the next frame's boxes are 8 off


def drive(ros, camera, condition):
    return ros.until(condition, camera.shoot, 0.04)


def test_behind_a_slow_lossy_detector_answers_keep_their_order_and_tracks_every_frame(ros):
    ros.start("focus", rules="live", **CANVAS)
    camera, detector = Camera(ros), Detector(ros, seconds=0.2, lossy=True)
    found, tracks = ros.listen("detections", VISION), ros.listen("tracks", VISION)
    drive(ros, camera, lambda: len(complete(found)) >= 10 and len(complete(tracks)) >= 30)

    numbers = [number_of(message) for message in found]
    assert numbers == sorted(set(numbers))
    assert {n for n in detector.answered if numbers[0] <= n <= numbers[-1]} <= set(numbers)
    assert {number_of(message) for message in complete(tracks)} - {number_of(c) for c in detector.canvases}
    # Flow may slip where the camera turns round between two frames that the node got.
    assert np.quantile([camera.error(message) for message in found + tracks], 0.75) <= NEAR
    assert len({item.id for message in tracks[-10:] for item in message.detections}) == len(THINGS)


def test_tracks_wait_for_a_quick_detectors_answer_but_not_for_a_lost_one(ros):
    def numbered(message):
        for item in message.detections:
            item.results[0].hypothesis.score = 0.9 + number_of(message) / 10**4

    ros.start("focus", rules="live", **CANVAS)
    camera, detector = Camera(ros), Detector(ros, lossy=True, edit=numbered)
    found, tracks = ros.listen("detections", VISION), ros.listen("tracks", VISION)

    def alike():
        return [message for message in complete(tracks) if message in found]

    ros.until(lambda: len(alike()) >= 8, camera.shoot, 0.2)
    numbers = [number_of(message) for message in tracks]
    assert numbers == sorted(set(numbers))
    lost = {number_of(canvas) for canvas in detector.canvases} - {*detector.answered}
    assert {n for n in lost if numbers[0] < n < numbers[-1]} <= {*numbers}


def test_frames_that_need_no_look_never_overtake_a_pending_answer(ros):
    ros.start("focus", rules="logo", full_frame_interval=0, prior_timeout=30, carry=0)
    which = []
    camera = Camera(ros, priors={"logo_prior": which})
    detector = Detector(ros, seconds=0.2, find=lambda canvas: Detections.empty())
    found = ros.listen("detections", VISION)

    def come_and_go():
        which[:] = [0] if len(camera.truth) % 8 < 4 else []
        camera.shoot()

    def both_kinds():
        looked = [number_of(message) in detector.answered for message in found]
        return min(sum(looked), len(looked) - sum(looked)) >= 5

    ros.until(both_kinds, come_and_go, 0.04)
    numbers = [number_of(message) for message in found]
    assert numbers == sorted(set(numbers))
    assert {n for n in detector.answered if numbers[0] <= n <= numbers[-1]} <= set(numbers)


@pytest.mark.parametrize(
    "stamp", [lambda n: 0, lambda n: 10**12 + n // 2 * 80_000_000, lambda n: 10**12 + n % 25 * 40_000_000]
)
def test_each_answer_meets_its_own_layout_when_stamps_are_0_repeat_or_loop(ros, stamp):
    ros.start("focus", rules="live", **CANVAS)
    camera, detector = Camera(ros, map(stamp, itertools.count())), Detector(ros, seconds=0.05)
    found = ros.listen("detections", VISION)
    drive(ros, camera, lambda: len(complete(found)) >= 25)
    assert max(map(camera.error, found)) <= NEAR
    assert all(stamp_of(message.header) == stamp(number_of(message)) for message in found)
    assert len({stamp_of(canvas.header) for canvas in detector.canvases}) == len(detector.canvases)


def with_shapes(canvas):
    """Each box also as an outline, as two keypoints, and turned by a quarter."""
    found = find_red(canvas)
    corners = [box[[[2, 1], [2, 3], [0, 3], [0, 1]]] for box in found.boxes_xyxy]
    keypoints = [np.array([[*c.mean(0), 0.9, 3], [*c[0], 0.7, 7]]) for c in corners]
    return found.replace(
        corners=columns.objects(corners),
        outlines=columns.objects(corners),
        keypoints=columns.objects(keypoints),
        data={"class_id": np.full(len(found), 41)},
    )


@needs_yolo
def test_a_detector_is_answered_in_its_own_type_with_shapes_mapped_back_and_poses_cleared(ros):
    def add_pose(message):
        for item in message.detections:
            item.results[0].pose.pose.position.z = 4.0
            item.results.append(type(item.results[0])())
            item.results[1].hypothesis.class_id, item.results[1].hypothesis.score = "other", 0.125

    def add_3d(message):
        for item in message.detections:
            item.bbox3d.frame_id, item.bbox3d.size.x, item.keypoints3d.frame_id = "base", 1.0, "base"

    ros.start("focus", rules="live", **CANVAS)
    camera, detector, found = Camera(ros), Detector(ros, VISION, with_shapes, edit=add_pose), []
    listener = ros.node.create_subscription(VISION, "detections", found.append, 10)
    message = drive(ros, camera, lambda: complete(found))[0]
    assert camera.error(message) <= NEAR
    for item in message.detections:
        assert item.header == message.header and item.bbox.center.theta == pytest.approx(np.pi / 2)
        assert [(r.hypothesis.class_id, r.pose.pose.position.z) for r in item.results] == [
            ("thing", 0),
            ("other", 0),
        ]

    detector.stop()
    ros.node.destroy_subscription(listener)
    Detector(ros, YOLO, with_shapes, edit=add_3d)

    def outlined(received):
        return [m for m in complete(received) if all(item.mask.data for item in m.detections)]

    found, tracks = ros.listen("detections", YOLO), ros.listen("tracks", YOLO)
    drive(ros, camera, lambda: outlined(found) and outlined(tracks))
    for message in outlined(found)[0], outlined(tracks)[-1]:
        assert camera.error(message) <= NEAR
        read = messages.read(message)
        for item, box, outline, keypoints in zip(
            message.detections, read.boxes_xyxy, read.outlines, read.keypoints, strict=True
        ):
            assert [*outline.min(0), *outline.max(0)] == pytest.approx(box, abs=2)
            assert keypoints[0] == pytest.approx([*(box[:2] + box[2:]) / 2, 0.9, 3], abs=2)
            assert (item.class_id, item.class_name, item.mask.width, item.mask.height) == (41, "thing", *SIZE)
            assert (item.bbox3d.frame_id, item.bbox3d.size.x, item.keypoints3d.frame_id) == ("", 0, "")
        assert [row[4] for row in to_centres(read)] == pytest.approx([np.pi / 2] * 2)


def test_rgb8_with_camera_info_and_boxes_in_a_letterbox_noticed_then_declared(ros):
    node = ros.start("focus", rules="live", encoding="rgb8", **CANVAS)
    camera, infos = Camera(ros), ros.listen("focus/camera_info", CameraInfo)
    detector = Detector(ros, find=lambda canvas: find_red(canvas).moved([3, 3], [0, 144]))
    drive(ros, camera, lambda: "lie off the 320x224 image. Set `detector_width`" in node.log)
    canvas = detector.canvases[-1]
    (info,) = ros.until(lambda: [info for info in infos if info.header == canvas.header])
    assert (canvas.encoding, info.width, info.height, any(info.k), any(info.p)) == ("rgb8", 320, 224, 0, 0)

    assert ros.set("focus", "detector_fit", "letterbox").successful
    assert ros.set("focus", "detector_width", 960).successful
    found = ros.listen("detections", VISION)
    drive(ros, camera, lambda: any(camera.error(message) <= NEAR for message in complete(found)))
    drive(ros, camera, lambda: "working again" in node.log)


def test_every_target_is_served_unless_one_is_chosen_and_the_overlay_says_which(ros, tmp_path):
    rules = rules_file.load("logo")
    targets = {name: replace(rules.targets["logo"], label=name) for name in ("bicycle", "car")}
    rules_file.save(replace(rules, targets=targets), tmp_path / "two.yaml")
    ros.start("focus", rules=str(tmp_path / "two.yaml"), full_frame_interval=0, prior_timeout=30)
    camera = Camera(ros, priors={"bicycle_prior": [0], "car_prior": [1]})
    regions, status = ros.listen("regions", VISION), statuses(ros)
    Detector(ros, find=lambda canvas: Detections.empty())

    def covered(messages_):
        shown = [
            areas(intersections(camera.truth[number_of(m)], messages.read(m).boxes_xyxy)).sum(1)
            for m in messages_
        ]
        return (np.max(shown, 0) >= areas(THINGS)).tolist() if shown else []

    drive(ros, camera, lambda: status and covered(regions) == [True, True])
    assert status[max(status)].targets == "bicycle, car"
    assert ros.set("focus", "target", "bicycle").successful
    drive(
        ros,
        camera,
        lambda: status[max(status)].targets == "bicycle" and covered(regions[-5:]) == [True, False],
    )
    ros.start("overlay", rules=str(tmp_path / "two.yaml"))
    overlays, health = ros.listen("overlay"), ros.diagnostics()
    legend = "tint: car prior; white: tiles for bicycle"
    drive(ros, camera, lambda: overlays and legend in health.get("/overlay", {}).get("draws", ""))


def test_without_its_prior_it_searches_and_disabled_it_sends_whole_frames(ros):
    node = ros.start("focus", rules="logo")
    camera, detector = Camera(ros), Detector(ros)
    found, tracks = ros.listen("detections", VISION), ros.listen("tracks", VISION)
    drive(
        ros, camera, lambda: complete(found) and "without the prior: no publisher on /logo_prior" in node.log
    )
    assert ros.set("focus", "enabled", False).successful
    start = len(camera.truth)
    drive(ros, camera, lambda: min(number_of(found[-1]), number_of(tracks[-1])) > start)
    assert (detector.canvases[-1].width, detector.canvases[-1].height) == SIZE
    assert len(found[-1].detections) == len(THINGS) and camera.error(found[-1]) == 0


def test_broken_boxes_other_classes_and_foreign_stamps_are_left_out_and_named(ros):
    broken = [[np.nan, 0, 9, 9], [5, 5, 5, 5], [0, 0, np.inf, 9], [20, 20, 40, 40]]
    junk = Detections(broken, [0.9] * 4, ["thing", "thing", "thing", "cat"])
    node = ros.start("focus", rules="live", classes="Thing", **CANVAS)
    camera, found = Camera(ros), ros.listen("detections", VISION)
    detector = Detector(ros, find=lambda canvas: Detections.joined([find_red(canvas), junk]))
    drive(ros, camera, lambda: len(complete(found)) >= 5)
    assert max(map(camera.error, found)) <= NEAR
    ros.until(
        lambda: "must copy the image's header" in node.log, lambda: ros.send((detector.publisher, VISION()))
    )


def test_live_rules_are_shown_audited_and_saved_on_request_and_at_shutdown(ros, tmp_path):
    node = ros.start("focus", rules="live", **CANVAS)
    camera, priors, health = Camera(ros), ros.listen("live_prior"), ros.diagnostics()
    Detector(ros)
    assert "set the parameter `save`" in ros.call("focus/save", Trigger, Trigger.Request()).message
    assert not ros.set("focus", "save", str(tmp_path)).successful
    assert ros.set("focus", "save", str(tmp_path / "site.yaml")).successful
    drive(ros, camera, lambda: len(priors) > 60 and health.get("/focus", {}).get("audit"))
    response = ros.call("focus/save", Trigger, Trigger.Request())
    assert response.success, response.message
    assert list(Primer.load(response.message).rules.targets) == ["thing"]
    assert ros.set("focus", "save", str(tmp_path / "last.yaml")).successful
    assert node.stop(signal.SIGTERM) == 0
    assert list(Primer.load(tmp_path / "last.yaml").rules.targets) == ["thing"]


@needs_yolo
def test_the_overlay_tells_fresh_boxes_from_carried_ones(ros):
    ros.start("focus", rules="live", canvas_width=128, canvas_height=96)
    ros.start("overlay", rules="live")
    camera, overlays, status = Camera(ros), ros.listen("overlay"), statuses(ros)
    Detector(ros, YOLO)

    def shows_both():
        ages = (
            status[number_of(overlays[-1])].ages.values()
            if overlays and number_of(overlays[-1]) in status
            else []
        )
        if not ages:
            return False
        picture = pixels_of(overlays[-1])[:-60]
        green, blue = (
            (picture == c).all(2).sum() > 100 for c in (drawing.DETECTION_BGR, drawing.CARRIED_BGR)
        )
        assert not (green and min(ages) > 0) and not (blue and max(ages) == 0)
        return green and blue

    drive(ros, camera, shows_both)


@needs_yolo
@pytest.mark.parametrize(("package", "kind"), [("auto", VISION), ("yolo_msgs", YOLO)])
def test_a_model_inside_the_node_turns_a_camera_into_detections(ros, tmp_path, package, kind):
    onnx_detectors = pytest.importorskip("onnx_detectors")
    model = onnx_detectors.detector(tmp_path / "model.onnx", task="segment")
    nodes = ros.launch(model=model, classes="blue,red", messages=package)
    pixels, boxes = onnx_detectors.picture(
        (320, 192), [("red", 32, 64), ("blue", 224, 96), ("green", 128, 0)]
    )
    camera, canvases = (ros.publisher("image"), image(pixels)), ros.listen("focus/image")
    found, tracks = ros.listen("detections", kind), ros.listen("tracks", kind)

    def holds_both(message):  # this model's boxes are cells of the canvas, so only some layouts suit it
        read = messages.read(message)
        return (match(boxes[:2], read.boxes_xyxy, 0.5, (np.array(["red", "blue"]), read.classes)) >= 0).all()

    ros.until(
        lambda: canvases and any(map(holds_both, found)) and any(map(holds_both, tracks)),
        lambda: ros.send(camera),
    )
    assert list(nodes) == ["focus"] and (canvases[0].width, canvases[0].height) == (320, 192)
    everything = Detections.joined([messages.read(message) for message in found])
    assert {*everything.classes} == {"red", "blue"}
    assert (everything.outlines is not None) == (kind is YOLO)
    assert nodes["focus"].stop() == 0
