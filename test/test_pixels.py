"""Boxes in a network's pixels."""

import numpy as np
import pytest

from ctx_priming_ros.adapters.messages.pixels import SizeWatch, to_image
from ctx_priming_ros.detections import Detections

FRAME, NETWORK = (1920, 1080), (640, 640)


@pytest.mark.parametrize(
    ("fit", "box"),
    [
        ("stretch", [200, 160, 400, 320]),
        ("letterbox", [200, 230, 400, 320]),
        ("corner", [200, 90, 400, 180]),
        ("crop", [320 / 3, 160, 4160 / 9, 320]),
    ],
)
def test_each_fit_is_undone(fit, box):
    assert to_image(Detections([box], [1]), FRAME, NETWORK, fit).boxes_xyxy[0] == pytest.approx(
        [600, 270, 1200, 540]
    )


def sign_after(low, high, size=FRAME, declared=False):
    watch, rng = SizeWatch(), np.random.default_rng(0)
    for _ in range(30):
        corners = rng.uniform(low, high, (3, 2))
        watch.note(np.hstack([corners, corners + np.subtract(high, low) / 50]), size)
        watch.note(np.array([[np.nan] * 4]), size)
    return watch.sign(declared)


def test_boxes_that_do_not_fit_the_image_are_noticed():
    assert "top left 640 pixels of the 1920x1080" in sign_after((0, 140), (620, 480))
    assert "top left 1 pixels" in sign_after((0, 0), (0.9, 0.9))
    assert "lie off the 640x384" in sign_after((0, 128), (620, 500), (640, 384))
    assert "lie off" in sign_after((0, 0), (4000, 2000), declared=True)


def test_boxes_that_do_are_not():
    assert not sign_after((-10, -10), (1890, 1060))
    assert not sign_after((0, 0), (620, 370), (640, 384))
    assert not sign_after((0, 140), (620, 480), declared=True)
