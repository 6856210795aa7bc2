"""A camera that drives along a wall of coded signs, with a detector and a reader of them. It needs no ROS."""

import os
from pathlib import Path

import cv2
import numpy as np

SIZE, FOCAL, DEPTH = (640, 360), 400.0, 4.0  # pixels, pixels and metres
SPACING, BITS, STRIPE, EDGE, TOP, HEIGHT = 320, 12, 8, 12, 100, 48  # pixels
WIDTH = BITS * STRIPE + 2 * EDGE
HUES = {"red": 170, "green": 60, "blue": 120, "yellow": 30}
OFF = "WALL_DETECTOR_OFF"  # names a file; while that exists, the detector fails
_PLASTER = cv2.resize(np.random.default_rng(0).integers(60, 160, (45, 320), np.uint8), (4 * SIZE[0], SIZE[1]))


def picture(left, colour="red"):
    """The view that starts this many pixels along the wall."""
    grey = _PLASTER.take(range(left, left + SIZE[0]), 1, mode="wrap")
    frame = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    paint = cv2.cvtColor(np.uint8([[[HUES[colour], 255, 230]]]), cv2.COLOR_HSV2BGR)[0, 0].tolist()
    for number in range(left // SPACING, (left + SIZE[0]) // SPACING + 1):
        x = number * SPACING - left
        cv2.rectangle(frame, (x, TOP), (x + WIDTH - 1, TOP + HEIGHT - 1), paint, -1)
        for bit in range(BITS):
            start, level = x + EDGE + bit * STRIPE, 255 * (number >> bit & 1)
            cv2.rectangle(
                frame, (start, TOP + EDGE), (start + STRIPE - 1, TOP + HEIGHT - EDGE), [level] * 3, -1
            )
    return frame


def metres(pixels):
    return pixels * DEPTH / FOCAL


def position(number):
    """Of a sign's middle, where the wall runs along x at y = DEPTH and the camera drives at z = 0."""
    across, down = number * SPACING + (WIDTH - SIZE[0]) / 2, TOP + (HEIGHT - SIZE[1]) / 2
    return np.array([metres(across), DEPTH, -metres(down)])


def _blobs(image):
    hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV)
    for name, hue in HUES.items():
        mask = cv2.inRange(hsv, (hue - 8, 150, 150), (hue + 8, 255, 255))
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        for x, y, width, height in map(cv2.boundingRect, contours):
            # A Bayer frame has thin fringes of false colour.
            if min(width, height) >= 10 and mask[y : y + height, x : x + width].mean() > 64:
                yield name, [x, y, x + width, y + height]


def detect(image):
    if OFF in os.environ and Path(os.environ[OFF]).exists():
        raise RuntimeError("the accelerator is gone")
    found = list(_blobs(image))
    return (
        np.reshape([box for _, box in found], (-1, 4)),
        np.full(len(found), 0.9),
        [name for name, _ in found],
    )


def read(crop):
    """A whole sign's colour and number, such as "red 12"."""
    for name, (x0, y0, x1, y1) in _blobs(crop):
        if abs((x1 - x0) / (y1 - y0) - WIDTH / HEIGHT) < 0.15:
            middles = x0 + (EDGE + STRIPE * (np.arange(BITS) + 0.5)) * (x1 - x0) / WIDTH
            bits = crop[(y0 + y1) // 2, middles.astype(int)].mean(1) > 128
            return f"{name} {sum(1 << int(bit) for bit in np.flatnonzero(bits))}", 0.99
    return "", 0.0
