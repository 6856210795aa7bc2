"""Draws a prior, regions and detections on a camera image."""

import textwrap
from collections.abc import Sequence

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import areas, clipped
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size, fit, size_of, to_bytes
from ctx_priming_ros.detections import Detections

LONGER_SIDE = 960
OPACITY = 0.5
REGION_BGR, DETECTION_BGR = (255, 255, 255), (80, 255, 80)
CARRIED_BGR, WARNING_BGR = (255, 200, 60), (60, 170, 255)
FONT, FONT_SCALE, LINE_HEIGHT, LETTER_WIDTH = cv2.FONT_HERSHEY_SIMPLEX, 0.45, 17, 8


def backdrop(frame: Frame, longer_side: int = LONGER_SIDE) -> np.ndarray:
    return frame.bgr(fit(frame.size, min(longer_side, max(frame.size))))


def draw_prior(image: np.ndarray, prior: np.ndarray, opacity: float = OPACITY) -> np.ndarray:
    """A copy of the image, tinted on a fixed scale: a flat prior looks flat."""
    colours = cv2.applyColorMap(to_bytes(prior), cv2.COLORMAP_INFERNO)
    share = cv2.resize(np.float32(opacity) * (0.5 + 0.5 * prior), size_of(image))
    return cv2.blendLinear(cv2.resize(colours, size_of(image)), image, share, 1 - share)


def draw_boxes(
    image: np.ndarray,
    boxes_xyxy: np.ndarray,
    size: tuple[int, int],
    colour: tuple[int, int, int],
    captions: Sequence[str] = (),
    thickness: int = 2,
) -> None:
    """Draw, in place, boxes given in the pixels of a frame of `size`."""
    boxes = clipped(boxes_xyxy, size) * np.tile(np.divide(size_of(image), size), 2)
    for index in np.flatnonzero(areas(boxes) > 0):
        x0, y0, x1, y1 = np.round(boxes[index]).astype(int).tolist()
        cv2.rectangle(image, (x0, y0), (x1 - 1, y1 - 1), colour, thickness)
        if captions:
            _write(image, captions[index], (x0, max(y0 - 4, 12)), colour)


def _write(image: np.ndarray, text: str, origin: tuple[int, int], colour: tuple[int, int, int]) -> None:
    cv2.putText(image, text, origin, FONT, FONT_SCALE, colour, 1, cv2.LINE_AA)


def _draw_shapes(image: np.ndarray, found: Detections, size: Size, colour: tuple[int, int, int]) -> None:
    def drawable(column: np.ndarray | None) -> list[np.ndarray]:
        rows = [row[:, :2] for row in ([] if column is None else column) if row is not None]
        seen = [row[np.isfinite(row).all(1)].clip(0, size) for row in rows]
        return [np.round(row * np.divide(size_of(image), size)).astype(np.int32) for row in seen if len(row)]

    for polygon in drawable(found.corners) + drawable(found.outlines):
        cv2.polylines(image, [polygon], True, colour, 1, cv2.LINE_AA)
    for points in drawable(found.keypoints):
        for x, y in points.tolist():
            cv2.circle(image, (x, y), 2, colour, cv2.FILLED)


def draw_detections(image: np.ndarray, found: Detections, size: Size) -> None:
    """Draw, in place, fresh objects in thick green and carried ones in thin blue, with their classes."""
    carried = np.zeros(len(found), bool) if found.ages is None else found.ages > 0
    for part, colour, thickness in (found[carried], CARRIED_BGR, 1), (found[~carried], DETECTION_BGR, 2):
        captions = [
            f"{label!s:.30} {score:.2f}" for label, score in zip(part.classes, part.scores, strict=True)
        ]
        draw_boxes(image, part.boxes_xyxy, size, colour, captions, thickness)
        _draw_shapes(image, part, size, colour)


def draw_legend(image: np.ndarray, notes: Sequence[tuple[str, tuple[int, int, int]]]) -> None:
    """Write, in place, each text in its colour at the bottom left, within a third of the image's height."""
    width = max(image.shape[1] // LETTER_WIDTH, 1)
    lines = [(line, colour) for text, colour in notes for line in textwrap.wrap(text, width)]
    lines = lines[: len(image) // 3 // LINE_HEIGHT]
    for number, (line, colour) in enumerate(lines):
        top = len(image) - (len(lines) - number) * LINE_HEIGHT
        image[top : top + LINE_HEIGHT, : cv2.getTextSize(line, FONT, FONT_SCALE, 1)[0][0] + 8] //= 4
        _write(image, line, (4, top + LINE_HEIGHT - 5), colour)
