"""The nodes that speak vision_msgs."""

import itertools
import json
import math
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import float_map, header, image, levels
from synthetic import mask_of, toy_photos
from vision_msgs.msg import Detection2DArray

from ctx_priming_ros import Primer, boxes_to_likelihood
from ctx_priming_ros.adapters.messages.vision_msgs import best_guess, upright_boxes
from ctx_priming_ros.io.encodings import FrameDecoder
from ctx_priming_ros.nodes.messages import boxes_message, stamp_of

SIZE = (640, 360)


def detections(boxes, score=0.6, label="logo"):
    return boxes_message(np.reshape(boxes, (-1, 4)), np.full(len(boxes), score), label, header(0))


def view(*boxes):
    """A frame with red things, and a prior that knows of them."""
    pixels, boxes = np.full((360, 640, 3), 90, np.uint8), np.reshape(boxes, (-1, 4))
    for x0, y0, x1, y1 in boxes:
        pixels[y0:y1, x0:x1] = (0, 0, 255)
    return image(pixels), float_map(boxes_to_likelihood(boxes, np.ones(len(boxes)), SIZE, (64, 36)))


def test_the_wire_type_is_the_released_one():
    from ament_index_python import get_package_share_directory

    description = Path(get_package_share_directory("vision_msgs"), "msg/Detection2DArray.json")
    if not description.exists():
        pytest.skip("type hashes came after Humble")
    hashes = {
        entry["type_name"]: entry["hash_string"]
        for entry in json.loads(description.read_text())["type_hashes"]
    }
    assert (
        hashes["vision_msgs/msg/Detection2DArray"]
        == "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
    )


def test_a_slow_detector_that_drops_frames_gets_each_frames_own_boxes_back(ros):
    ros.start("focus", rules="logo", full_frame_interval=1.5)
    ros.run(
        [sys.executable, str(Path(__file__).with_name("slow_detector.py"))],
        PYTHONPATH=os.pathsep.join(sys.path),
    )
    camera, prior = ros.publisher("image"), ros.publisher("logo_prior")
    found, canvases, truth, steps = (
        ros.listen("detections", Detection2DArray),
        ros.listen("focus/image"),
        {},
        itertools.count(),
    )

    def drive():
        step = next(steps)
        things = [
            [20 + step * 7 % 200, 30, 80 + step * 7 % 200, 60],
            [500, 100 + step * 11 % 200, 540, 140 + step * 11 % 200],
        ]
        truth[ros.send(*zip((camera, prior), view(*things), strict=True))] = things

    def widths():
        answered = {stamp_of(message.header) for message in found}
        return [canvas.width for canvas in canvases if stamp_of(canvas.header) in answered]

    ros.until(lambda: widths().count(640) >= 2 and sum(width < 320 for width in widths()) >= 5, drive, 0.04)
    assert len(found) < len(truth) / 2
    for message in found:
        boxes = np.array(sorted(upright_boxes(message.detections).tolist()))
        assert np.abs(boxes - truth[stamp_of(message.header)]).max() <= 2  # the seams fade
        assert message.header.frame_id == "camera"


def test_an_empty_prior_skips_the_detector_and_a_missing_one_sends_whole_frames(ros):
    node = ros.start("focus", rules="logo", full_frame_interval=0, canvas_width=320)
    camera, prior = zip((ros.publisher("image"), ros.publisher("logo_prior")), view(), strict=True)
    found, canvases, regions = (
        ros.listen("detections", Detection2DArray),
        ros.listen("focus/image"),
        ros.listen("regions", Detection2DArray),
    )
    empty = ros.answer(found, camera, prior)
    assert not empty.detections
    assert stamp_of(empty.header) not in [stamp_of(canvas.header) for canvas in canvases]

    canvas = ros.answer(canvases, camera)
    assert (canvas.width, canvas.height) == (320, 320)
    assert upright_boxes(ros.answer(regions, camera).detections).tolist() == [[0, 0, 640, 360]]
    ros.until(lambda: "sending whole frames: /logo_prior" in node.log, lambda: ros.send(camera))
    assert not ros.answer(found, camera, prior).detections


def test_broken_boxes_never_stop_focus_and_the_overlay_draws_the_rest(ros):
    node = ros.start("focus", rules="logo", full_frame_interval=0, prior_timeout=30)
    ros.start("overlay", rules="logo")
    inputs = list(
        zip((ros.publisher("image"), ros.publisher("logo_prior")), view([300, 200, 380, 260]), strict=True)
    )
    found, overlays, answers = (
        ros.listen("detections", Detection2DArray),
        ros.listen("overlay"),
        ros.publisher("focus/detections", Detection2DArray),
    )
    odd = detections(
        [[30, 30, 60, 40], [np.nan, 0, 9, 9], [5, 5, 5, 5], [-90, -90, -50, -50], [0, 0, np.inf, 9]]
    )
    odd.detections[0].bbox.center.theta = 0.5
    ros.node.create_subscription(
        type(inputs[0][1]), "focus/image", lambda m: ros.send((answers, odd), stamp=stamp_of(m.header)), 10
    )
    (turned,) = ros.answer(found, *inputs).detections
    assert (turned.bbox.center.theta, turned.bbox.size_x) == pytest.approx((0.5, 30))
    assert math.dist((turned.bbox.center.position.x, turned.bbox.center.position.y), (340, 230)) < 15

    def shows_green():
        return overlays and (FrameDecoder().decode(overlays[-1]).bgr(SIZE) == (80, 255, 80)).all(2).any()

    ros.until(shows_green, lambda: ros.send(*inputs))
    ros.until(lambda: "must copy the image's header" in node.log, lambda: ros.send((answers, odd)))


def test_rescore_matches_the_api_changes_only_its_class_and_passes_through_without_a_prior(
    ros, primer, scene
):
    nodes = ros.launch(detector="rescore", parameters={"rescore": {"prior_timeout": 2.0}})
    boxes = [scene[1][0], [600, 660, 700, 700], [np.nan] * 4]
    raw = detections(boxes)
    raw.detections += detections(boxes[:1], label="car").detections
    camera, source = (
        (ros.publisher("image"), image(scene[0])),
        (ros.publisher("detections_raw", Detection2DArray), raw),
    )
    found = ros.listen("detections", Detection2DArray)

    def scores(message):
        return [best_guess(detection)[1] for detection in message.detections]

    assert scores(ros.answer(found, source)) == [0.6] * 4
    ros.until(lambda: "pass through" in nodes["rescore"].log, lambda: ros.send(source))
    ros.until(lambda: scores(found[-1])[0] != 0.6, lambda: ros.send(camera, source))
    assert scores(found[-1]) == pytest.approx(
        [*primer.prime(scene[0]).rescore(boxes, [0.6] * 3), 0.6], abs=0.02
    )
    assert scores(found[-1])[0] > 0.6 > scores(found[-1])[1]
    assert ros.set("rescore", "weight", 0).successful
    assert scores(ros.answer(found, camera, source)) == [0.6] * 4


@pytest.mark.parametrize("kind", ["boxes", "mask"])
def test_a_detectors_output_is_context_for_another_target(ros, box_rules, kind):
    pixels, boxes = toy_photos(1, seed=9)[0]
    ros.launch(rules=box_rules)
    ros.start("context", likelihood="pipe", input=kind, classes="Pipe", mask_value=3)
    if kind == "boxes":
        message = detections([*boxes["pipe"], [np.nan] * 4], label="pipe")
        message.detections += [
            *detections([[0, 0, 99, 99]], label="cat").detections,
            *detections([[0, 0, 99, 99]], 0.1, "pipe").detections,
        ]
    else:
        message = image(np.dstack([3 * mask_of(boxes["pipe"]) + 5 * mask_of(boxes["valve"])] * 3), "mono8")
    context = (ros.publisher(f"context/{kind}", type(message)), message)
    prior = ros.answer(ros.listen("valve_prior"), (ros.publisher("image"), image(pixels)), context)
    expected = Primer.load(box_rules).prime(pixels, {"pipe": 255 * mask_of(boxes["pipe"])})
    assert np.abs(levels(prior) / 255 - expected.map).max() < 0.03
