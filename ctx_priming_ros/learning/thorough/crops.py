"""Makes many different crops from few photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ctx_priming_ros.core.grid import size_of
from ctx_priming_ros.prior.network import CELL

SIDE = 192  # pixels
ON_OBJECT = 0.55  # the share of the crops that are aimed at an object
PASTES = (0, 0, 1, 2)


@dataclass(frozen=True, eq=False)
class Lesson:
    """One photo at the network's scale, and what is known of it. The maps span it, at any resolution."""

    image: np.ndarray
    boxes: np.ndarray  # (N, 4) xyxy of every target, in the pixels of `image`
    truth: np.ndarray  # (rows, columns, 2 * targets) float32: the weights of "target", then of "no target"
    features: np.ndarray  # (rows, columns, C + 1) float32: the teacher's, then their weight


Crop = tuple[np.ndarray, np.ndarray, np.ndarray]  # the image, and on its cells the truth and the features


def _warp(values: np.ndarray, lesson: Lesson, view: np.ndarray, stride: int, border: int) -> np.ndarray:
    """`view` takes the lesson's pixels to the crop's."""
    x, y = np.divide(size_of(lesson.image), size_of(values))
    to_pixels = np.array([[x, 0, x / 2], [0, y, y / 2], [0, 0, 1]])
    to_cells = np.array([[1 / stride, 0, -0.5], [0, 1 / stride, -0.5]])
    return cv2.warpAffine(values, to_cells @ view @ to_pixels, (SIDE // stride,) * 2, borderMode=border)


def _shot(rng: np.random.Generator, lesson: Lesson, point: np.ndarray) -> tuple[Crop, np.ndarray]:
    """A crop that shows this point somewhere, and its view."""
    angle = rng.normal(0, 0.1) if rng.random() < 0.8 else rng.uniform(-0.6, 0.6)
    scales = np.exp(rng.uniform(-0.55, 0.4) + rng.normal(0, 0.08, 2)) * [rng.choice([-1, 1]), 1]
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * scales
    view = np.vstack([np.column_stack([turn, rng.uniform(0.1, 0.9, 2) * SIDE - turn @ point]), [0, 0, 1]])
    image, truth, features = (
        _warp(values, lesson, view, stride, cv2.BORDER_REFLECT)
        for values, stride in [(lesson.image, 1), (lesson.truth, CELL), (lesson.features, CELL)]
    )
    return (image, truth, features), view


def _paste(rng: np.random.Generator, crop: Crop, lesson: Lesson) -> None:
    """Set one object into the crop, or as much background, so that a seam says nothing."""
    box = lesson.boxes[rng.integers(len(lesson.boxes))].reshape(2, 2)
    if rng.random() < 0.4:
        box = box - box.mean(0) + rng.random(2) * size_of(lesson.image)
    other, view = _shot(rng, lesson, box.mean(0))
    corners = np.column_stack([box[[0, 1, 1, 0], 0], box[[0, 0, 1, 1], 1], np.ones(4)]) @ view[:2].T
    corners += (corners - corners.mean(0)) * rng.uniform(0, 0.3)
    mask = cv2.blur(
        cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.float32), corners.astype(np.int32), 1.0), (3, 3)
    )
    crop[0][:] = cv2.blendLinear(other[0], crop[0], mask, 1 - mask)
    covered = mask[CELL // 2 :: CELL, CELL // 2 :: CELL, None] > 0.5
    for mine, theirs in zip(crop[1:], other[1:], strict=True):
        np.copyto(mine, theirs, where=covered)


def _relit(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    gain = np.exp(rng.uniform(-1.6, -0.4) if rng.random() < 0.15 else rng.normal(0, 0.2))
    curve = (
        (np.arange(256)[:, None] / 255) ** np.exp(rng.normal(0, 0.25)) * 255 * gain * rng.normal(1, 0.08, 3)
    )
    colour = 0 if rng.random() < 0.08 else rng.uniform(0.5, 1.4)
    image = cv2.transform(image, colour * np.eye(3) + (1 - colour) / 3)
    image = cv2.LUT(image, (curve + rng.uniform(-12, 20)).clip(0, 255).astype(np.uint8)[None])
    return cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.3)) if rng.random() < 0.25 else image


def crops(rng: np.random.Generator, lessons: Sequence[Lesson], count: int) -> list[np.ndarray]:
    """The parts of `count` crops, each as (count, rows, columns, C)."""
    showing, made = [lesson for lesson in lessons if len(lesson.boxes)], []
    for _ in range(count):
        if rng.random() < ON_OBJECT:
            lesson = showing[rng.integers(len(showing))]
            point = lesson.boxes[rng.integers(len(lesson.boxes))].reshape(2, 2).mean(0)
        else:
            lesson = lessons[rng.integers(len(lessons))]
            point = rng.random(2) * size_of(lesson.image)
        crop = _shot(rng, lesson, point)[0]
        for _ in range(rng.choice(PASTES)):
            _paste(rng, crop, showing[rng.integers(len(showing))])
        made.append((_relit(rng, crop[0]), *crop[1:]))
    return [np.stack(parts) for parts in zip(*made, strict=True)]
