"""What a camera does to a plane: its perspective, colours and faults."""

from typing import Any

import cv2
import numpy as np

from training.annotate import UNIT_SQUARE


def warp(array: np.ndarray, view: np.ndarray, size: tuple[int, int], stride: int) -> np.ndarray:
    """Resample an array that spans the unit square; `view` takes that square to picture pixels."""
    rows, columns = array.shape[:2]
    to_unit = np.array([[1 / columns, 0, 0.5 / columns], [0, 1 / rows, 0.5 / rows], [0, 0, 1]])
    to_cells = np.array([[1 / stride, 0, -0.5], [0, 1 / stride, -0.5], [0, 0, 1]])
    shape = size[0] // stride, size[1] // stride
    return cv2.warpPerspective(array, to_cells @ view @ to_unit, shape, borderMode=cv2.BORDER_REPLICATE)


def project(view: np.ndarray, corners: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(np.float32(corners)[None], view)[0]


def footprint(view: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    mask = np.zeros(size[::-1], np.float32)
    return cv2.fillConvexPoly(mask, np.int32(project(view, UNIT_SQUARE)), 1.0)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def any_one(rng: np.random.Generator, items: Any) -> Any:
    return items[rng.integers(len(items))]


def random_roll(rng: np.random.Generator, wild: float) -> float:
    """Mostly upright, often askew, and with the chance `wild` at any angle up to lying on its side."""
    kind = rng.random()
    if kind < wild:
        return rng.uniform(-1.7, 1.7)
    return rng.uniform(-0.45, 0.45) if kind < wild + 0.2 else rng.normal(0, 0.04)


def random_view(
    rng: np.random.Generator, extent: np.ndarray, centre: np.ndarray, yaw: float, wild: float = 0.04
) -> np.ndarray:
    """A plane of `extent` pixels, turned away by `yaw` and seen by a tilted, rolled camera."""
    corners = (UNIT_SQUARE - 0.5) * extent
    eye_level = np.array([0, extent[1] * rng.uniform(0, 0.5)])
    depth = 1 + np.sin(yaw) * corners[:, 0] / max(1.1 * extent[0], 400)
    depth -= rng.normal(0, 0.08) * corners[:, 1] / max(extent[1], 400)
    corners = (corners * [np.cos(yaw), 1] - eye_level) / depth[:, None] + eye_level
    roll = random_roll(rng, wild)
    corners = corners @ np.array([[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]])
    return cv2.getPerspectiveTransform(UNIT_SQUARE, np.float32(corners + centre))


def recoloured(rng: np.random.Generator, image: np.ndarray, invert: float) -> np.ndarray:
    """With its colour channels shuffled, and as a negative with the chance `invert`."""
    other = image.copy()
    other[..., :3] = image[..., rng.permutation(3)] ^ np.uint8(255 * (rng.random() < invert))
    return other


def at_night(rng: np.random.Generator, image: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Dark and tinted, but for lamps, pools of light and what is `lit`, a mask of any size."""
    size = image.shape[1::-1]
    pools = cv2.resize(np.float32(rng.random((5, 5)) ** 4), lit.shape[::-1])
    light = np.maximum(
        pools * rng.uniform(0.2, 1) + log_uniform(rng, 0.14, 0.45), lit * rng.uniform(0.5, 1.5)
    )
    image = cv2.multiply(
        image, cv2.resize(np.float32(light[..., None] * rng.uniform(0.6, 1, 3)), size), dtype=0
    )
    for _ in range(rng.integers(0, 10)):
        centre, axes = np.int32(rng.random(2) * size), rng.integers(1, 6, 2) * [rng.choice([1, 1, 6]), 1]
        cv2.ellipse(
            image, centre.tolist(), axes.tolist(), rng.normal(0, 20), 0, 360, rng.uniform(150, 255, 3), -1
        )
    glow = cv2.blur(cv2.subtract(image, (90, 90, 90, 0)), (int(rng.integers(5, 15)),) * 2)
    return cv2.addWeighted(image, 1, glow, rng.uniform(0.2, 1.2), 0)


def in_fog(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    thickness = np.linspace(1, rng.uniform(0.5, 1), 3)[:, None] * rng.uniform(0.85, 1, (3, 3))
    veil = cv2.resize(np.float32(thickness * rng.uniform(0.35, 0.85)), image.shape[1::-1])
    return cv2.blendLinear(np.full_like(image, rng.integers(140, 240)), image, veil, 1 - veil)


def _shaken(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    angle = rng.normal(0, 0.7)
    step = np.int32(np.round(rng.uniform(1, 3.9) * np.array([np.cos(angle), np.sin(angle)])))
    streak = cv2.line(np.zeros((7, 7), np.float32), (3 - step).tolist(), (3 + step).tolist(), 1)
    return cv2.filter2D(image, -1, streak / streak.sum())


def spoil(rng: np.random.Generator, image: np.ndarray, dim: float) -> np.ndarray:
    """What cameras do: exposure, white balance, no colour, blur, noise and compression.

    `dim` is the chance of far too little light.
    """
    gain = log_uniform(rng, 0.16, 0.6) if rng.random() < dim else log_uniform(rng, 0.75, 1.3)
    curve = (np.arange(256)[:, None] / 255) ** log_uniform(rng, 0.7, 1.45)
    curve = 255 * gain * curve * rng.normal(1, 0.05, 3) + rng.uniform(-12, 18) * gain
    colour = 0 if rng.random() < 0.12 else rng.uniform(0.55, 1.4)
    image = cv2.transform(image, colour * np.eye(3) + (1 - colour) * np.array([0.114, 0.587, 0.299]))
    image = cv2.LUT(image, np.uint8(curve.clip(0, 255))[None])
    focus = rng.random()
    if focus < 0.22:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.8))
    elif focus < 0.3:
        image = _shaken(rng, image)
    elif focus < 0.52:  # consumer cameras sharpen
        amount = rng.uniform(0.3, 1.5)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (3, 3), 0), -amount, 0)
    if rng.random() < 0.2:
        noise = rng.standard_normal((*image.shape[:2], 1), np.float32) * rng.uniform(1, 7)
        image = np.uint8((image + noise).clip(0, 255))
    if rng.random() < 0.2:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 90))]
        image = cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)
    return image
