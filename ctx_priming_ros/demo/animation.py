"""Draws the demo's animation: the camera's view under the prior, beside a plan on which the signs land."""

import io
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from PIL import Image

from ctx_priming_ros.core.grid import shrink
from ctx_priming_ros.demo.figures import Found
from ctx_priming_ros.demo.panels import SUBPIXEL_BITS
from ctx_priming_ros.demo.street import FIELD_OF_VIEW, LENGTHS
from ctx_priming_ros.io import drawing

VIEW, PLAN = (512, 288), (464, 288)  # pixels
SCALE = 7.4  # pixels a metre
PAPER, HOUSES, INK, ROUTE, SIGN = (
    (250, 250, 250),
    (205, 205, 205),
    (40, 40, 40),
    (200, 120, 30),
    (20, 120, 245),
)
FONT_SCALE, GAP = 0.4, 9


def _on_plan(points: np.ndarray, bits: int = 0) -> np.ndarray:
    pixels = points[..., :2] * (SCALE, -SCALE) + np.divide(PLAN, 2)
    return np.rint(pixels * (1 << bits)).astype(np.int32)


def _label(plan: np.ndarray, text: str, place: np.ndarray) -> None:
    """Outside the square. Along its long sides, neighbours take turns in two rows."""
    (width, height), _ = cv2.getTextSize(text, drawing.FONT, FONT_SCALE, 1)
    (x, y), sides = _on_plan(place).tolist(), place[:2] / LENGTHS[:2]
    cv2.circle(plan, (x, y), 4, SIGN, cv2.FILLED, cv2.LINE_AA)
    if abs(sides[0]) > abs(sides[1]):
        x += GAP if sides[0] > 0 else -GAP - width
    else:
        row = int(sides[0] * 6 // 1) % 2
        x, y = x - width // 2, y - int(np.sign(sides[1])) * (GAP + 4 + row * (height + 4))
    cv2.putText(plan, text, (x, y + height // 2), drawing.FONT, FONT_SCALE, INK, 1, cv2.LINE_AA)


def _plan(poses: Sequence[np.ndarray], found: Sequence[Found]) -> np.ndarray:
    plan = np.full((PLAN[1], PLAN[0], 3), PAPER, np.uint8)
    cv2.rectangle(plan, *_on_plan(np.array([LENGTHS[:2], -LENGTHS[:2]]) / 2).tolist(), HOUSES, 2)
    route, forward = np.array(poses)[:, :3, 3], poses[-1][:3, 2]
    edges = np.arctan2(forward[1], forward[0]) + np.array([-0.5, 0.5]) * FIELD_OF_VIEW
    cone = route[-1, :2] + np.vstack([[0, 0], 5 * np.column_stack([np.cos(edges), np.sin(edges)])])
    cv2.fillConvexPoly(plan, _on_plan(cone), (240, 215, 180), cv2.LINE_AA)
    cv2.polylines(plan, [_on_plan(route, SUBPIXEL_BITS)], False, ROUTE, 2, cv2.LINE_AA, SUBPIXEL_BITS)
    cv2.circle(plan, _on_plan(route[-1]).tolist(), 4, ROUTE, cv2.FILLED, cv2.LINE_AA)
    for text, position in found:
        if np.isfinite(position).all():
            _label(plan, text, position)
    count = f"{len(found)} signs"
    (width, height), _ = cv2.getTextSize(count, drawing.FONT, 0.55, 1)
    cv2.putText(
        plan,
        count,
        ((PLAN[0] - width) // 2, (PLAN[1] + height) // 2),
        drawing.FONT,
        0.55,
        INK,
        1,
        cv2.LINE_AA,
    )
    return plan


def picture(
    frame: np.ndarray, prior: np.ndarray, poses: Sequence[np.ndarray], found: Sequence[Found]
) -> np.ndarray:
    """`poses` are those so far, and `found` the items so far."""
    view = drawing.draw_prior(shrink(frame, VIEW), prior)
    drawing.draw_legend(view, [("The prior says where to read", drawing.REGION_BGR)])
    return np.hstack([view, _plan(poses, found)])


def webp(pictures: Iterable[np.ndarray], seconds_each: float) -> bytes:
    """An endless animation, which rests on its last picture."""
    first, *rest = (Image.fromarray(cv2.cvtColor(each, cv2.COLOR_BGR2RGB)) for each in pictures)
    durations = [round(1000 * seconds_each)] * len(rest) + [2500]
    first.save(
        data := io.BytesIO(), "WEBP", save_all=True, append_images=rest, duration=durations, quality=50
    )
    return data.getvalue()
