"""`rescore`, `context` and the overlay behind a detector, in each message type."""

import numpy as np
import pytest
from harness import header, image, levels
from sensor_msgs.msg import CameraInfo, RegionOfInterest
from stage import SIZE, VISION, YOLO, needs_yolo, pixels_of, prior_on
from synthetic import mask_of, toy_photos

from ctx_priming_ros import Primer
from ctx_priming_ros.adapters import messages
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.io import drawing
from ctx_priming_ros.nodes.support.messages import detections_message, stamp_of

SIGN, IN_LETTERBOX = [480, 40, 600, 100], [240, 90, 300, 120]  # in the frame, and in a network of 320


def detections(boxes, score=0.6, label="logo", kind=VISION):
    found = Detections(boxes, [score] * len(boxes), [label] * len(boxes))
    return detections_message(found, header(0), kind)


def scores(message):
    return messages.read(message).scores.tolist()


def test_rescore_matches_the_api_changes_only_its_class_and_passes_through_without_a_prior(
    ros, primer, scene
):
    nodes = ros.launch(detector="rescore", parameters={"rescore": {"prior_timeout": 2.0}})
    boxes = [scene[1][0], [600, 660, 700, 700], [np.nan] * 4]
    raw = detections(boxes)
    raw.detections += detections(boxes[:1], label="car").detections
    camera, source = (
        (ros.publisher("image"), image(scene[0])),
        (ros.publisher("detections_raw", VISION), raw),
    )
    found = ros.listen("detections", VISION)

    assert scores(ros.answer(found, source)) == [0.6] * 4
    ros.until(lambda: "pass through" in nodes["rescore"].log, lambda: ros.send(source))
    ros.until(lambda: scores(found[-1])[0] != 0.6, lambda: ros.send(camera, source))
    assert scores(found[-1]) == pytest.approx(
        [*primer.prime(scene[0]).rescore(boxes, [0.6] * 3), 0.6], abs=0.02
    )
    assert scores(found[-1])[0] > 0.6 > scores(found[-1])[1]
    assert ros.set("rescore", "weight", 0).successful
    assert scores(ros.answer(found, camera, source)) == [0.6] * 4


def binned_info():
    """A 640x360 image: a region of interest of a larger sensor, binned."""
    roi = RegionOfInterest(x_offset=100, width=1280, height=720)
    return CameraInfo(width=1920, height=1200, binning_x=2, binning_y=2, roi=roi)


@needs_yolo
def test_rescore_notices_and_takes_a_networks_pixels_and_keeps_the_rest_of_the_message(ros):
    node = ros.start("rescore", rules="logo", prior_timeout=2.0)
    raw = detections([IN_LETTERBOX], kind=YOLO)
    raw.detections[0].bbox3d.frame_id, raw.detections[0].id = "base", "7"
    inputs = [
        (ros.publisher("frame_info", CameraInfo), binned_info()),
        (ros.publisher("logo_prior"), prior_on([SIGN])),
        (ros.publisher("detections_raw", YOLO), raw),
    ]
    found = ros.listen("detections", YOLO)
    ros.until(lambda: "top left 320 pixels of the 640x360 image" in node.log, lambda: ros.send(*inputs))
    assert ros.set("rescore", "detector_width", 320).successful
    assert ros.set("rescore", "detector_fit", "letterbox").successful
    (item,) = ros.answer(found, *inputs).detections
    assert item.score > 0.6
    item.score = 0.6
    assert item == raw.detections[0]


def test_one_list_of_classes_serves_a_driver_that_numbers_them_and_one_that_names_them(ros):
    ros.start("rescore", rules="logo", prior_timeout=2.0, classes="0,person")
    raw = detections([SIGN], label="0")
    raw.detections += [
        *detections([SIGN], label="person").detections,
        *detections([SIGN], label="2").detections,
    ]
    inputs = [
        (ros.publisher("frame_info", CameraInfo), binned_info()),
        (ros.publisher("logo_prior"), prior_on([SIGN])),
        (ros.publisher("detections_raw", VISION), raw),
    ]
    found = ros.listen("detections", VISION)
    ros.until(lambda: found and scores(found[-1])[0] > 0.6, lambda: ros.send(*inputs))
    assert scores(found[-1])[0] == scores(found[-1])[1] > scores(found[-1])[2] == 0.6


@pytest.mark.parametrize(("stamp", "cause"), [(0, "stamped 0"), (10**12, "several frames one stamp")])
def test_rescore_never_uses_another_frames_prior(ros, stamp, cause):
    node = ros.start("rescore", rules="logo")
    info, prior = ros.publisher("frame_info", CameraInfo), ros.publisher("logo_prior")
    raw, found = ros.publisher("detections_raw", VISION), ros.listen("detections", VISION)

    def two_frames():
        ros.send((info, binned_info()), (prior, prior_on([SIGN])), (prior, prior_on([])), stamp=stamp)
        ros.spin(0.05)
        ros.send((raw, detections([SIGN])), stamp=stamp)

    ros.until(lambda: found and cause in node.log, two_frames)
    assert (scores(found[-1]), stamp_of(found[-1].header)) == ([0.6], stamp)


@needs_yolo
def test_context_and_the_overlay_take_a_networks_pixels_and_a_binned_camera(ros):
    declared = {"detector_width": 320, "detector_fit": "letterbox"}
    ros.start("context", {"context/boxes": "detections"}, likelihood="sign", **declared)
    ros.start("overlay", rules="logo", **declared)
    inputs = [
        (ros.publisher("frame_info", CameraInfo), binned_info()),
        (ros.publisher("image"), image(np.zeros((*SIZE[::-1], 3), np.uint8))),
        (ros.publisher("logo_prior"), prior_on([])),
        (ros.publisher("detections", YOLO), detections([IN_LETTERBOX], kind=YOLO)),
    ]
    likelihood = levels(ros.answer(ros.listen("likelihood/sign"), *inputs))
    assert likelihood.shape == (180, 320)
    assert likelihood[20:50, 240:300].min() == 255 and likelihood.sum() == 255 * 30 * 60
    overlays = ros.listen("overlay")
    ros.until(
        lambda: overlays and (pixels_of(overlays[-1])[99, 480:600] == drawing.DETECTION_BGR).all(),
        lambda: ros.send(*inputs),
    )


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
