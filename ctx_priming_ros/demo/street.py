"""Draws a street that glides past the camera, for the demo and the tests."""

from collections.abc import Iterator
from itertools import count

import cv2
import numpy as np

SIZE = (1280, 720)
KERB = 585  # the row where the houses stand
SHOPS = ("BAKERY", "Cafe Luna", "BOOKS", "Flowers", "HARDWARE", "PIZZA", "Pharmacy", "CYCLES")
WALLS = ((150, 180, 215), (125, 140, 185), (185, 195, 200), (160, 200, 210), (175, 170, 160))
PAINTS = ((40, 40, 150), (70, 90, 20), (110, 60, 25), (35, 35, 35), (20, 95, 190))
Colour = tuple[int, ...]


def _block(image: np.ndarray, x: int, y: int, width: int, height: int, colour: Colour) -> None:
    cv2.rectangle(image, (x, y), (x + width, y + height), colour, cv2.FILLED)


def _shade(colour: Colour, factor: float) -> Colour:
    return tuple(min(255, round(level * factor)) for level in colour)


def _glass(image: np.ndarray, x: int, y: int, width: int, height: int, panes: int) -> None:
    _block(image, x - 4, y - 4, width + 8, height + 8, (225, 228, 230))
    image[y : y + height, x : x + width] = np.linspace((120, 95, 70), (50, 42, 36), height)[:, None]
    for pane in range(1, panes):
        _block(image, x + pane * width // panes - 1, y, 2, height, (225, 228, 230))
    _block(image, x, y + height // 4, width, 2, (225, 228, 230))


def _house(image: np.ndarray, x: int, width: int, name: str, rng: np.random.Generator) -> list[int]:
    wall, paint = WALLS[rng.integers(len(WALLS))], PAINTS[rng.integers(len(PAINTS))]
    floors = int(rng.integers(2, 4))
    roof = KERB - 215 - 112 * floors
    _block(image, x, roof, width, KERB - roof, wall)
    _block(image, x, roof - 12, width, 14, _shade(wall, 0.55))
    _block(image, x, KERB - 212, width, 7, _shade(wall, 0.8))
    _block(image, x, roof, 4, KERB - roof, _shade(wall, 0.6))
    for floor in range(floors):
        for left in np.linspace(x + 40, x + width - 86, width // 100).astype(int).tolist():
            _glass(image, left, roof + 24 + 112 * floor, 46, 70, 2)
            _block(image, left - 8, roof + 98 + 112 * floor, 62, 5, _shade(wall, 0.65))
    _glass(image, x + 35, KERB - 130, width - 170, 105, 3)
    _block(image, x + width - 100, KERB - 134, 66, 134, _shade(paint, 0.8))
    _glass(image, x + width - 86, KERB - 120, 38, 66, 1)

    (length, tall), _ = cv2.getTextSize(name, cv2.FONT_HERSHEY_DUPLEX, 1.0, 2)
    left, top = x + int(rng.integers(30, width - length - 60)), KERB - 192
    _block(image, left, top, length + 30, 44, paint)
    origin = (left + 15, top + 22 + tall // 2)
    cv2.putText(image, name, origin, cv2.FONT_HERSHEY_DUPLEX, 1.0, (245, 245, 245), 2, cv2.LINE_AA)
    return [left, top, left + length + 30, top + 44]


def _walker(image: np.ndarray, x: int, coat: Colour) -> None:
    feet = KERB + 32
    for step in (-11, 12):
        cv2.line(image, (x, feet - 58), (x + step, feet), (55, 40, 35), 10, cv2.LINE_AA)
        cv2.line(image, (x + step, feet - 92), (x + 2 * step, feet - 56), _shade(coat, 0.7), 7, cv2.LINE_AA)
    cv2.ellipse(image, (x, feet - 74), (16, 29), 0, 0, 360, coat, cv2.FILLED, cv2.LINE_AA)
    cv2.circle(image, (x, feet - 114), 10, (30, 35, 50), cv2.FILLED, cv2.LINE_AA)
    cv2.circle(image, (x + 2, feet - 111), 8, (135, 160, 205), cv2.FILLED, cv2.LINE_AA)


def street(seed: int = 0, speed: int = 6) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Endless BGR frames, `speed` pixels apart, each with the xyxy boxes of the signs wholly in view."""
    rng, (width, height) = np.random.default_rng(seed), SIZE
    edges = np.r_[0, rng.integers(340, 470, len(SHOPS)).cumsum()].tolist()
    strip = np.repeat(np.linspace((235, 185, 130), (250, 250, 245), height)[:, None], edges[-1], 1).astype(
        np.uint8
    )
    strip[KERB:], strip[KERB + 52 :], strip[KERB + 60 :] = (158, 160, 163), (190, 190, 190), (82, 80, 80)
    signs = np.array(
        [
            _house(strip, edges[i], edges[i + 1] - edges[i], str(name), rng)
            for i, name in enumerate(rng.permutation(SHOPS))
        ]
    )
    for x in rng.integers(30, edges[-1] - 30, 9).tolist():
        _walker(strip, x, PAINTS[x % len(PAINTS)])
    strip = (strip + rng.integers(-4, 5, (*strip.shape[:2], 1), np.int16)).clip(0, 255).astype(np.uint8)
    strip = cv2.GaussianBlur(np.hstack([strip, strip[:, :width]]), (3, 3), 0.6)
    signs = np.vstack([signs, np.add(signs, [edges[-1], 0] * 2)])
    for frame in count():
        left = frame * speed % edges[-1]
        boxes = signs - np.array([left, 0] * 2)
        yield strip[:, left : left + width].copy(), boxes[(boxes[:, 0] >= 0) & (boxes[:, 2] <= width)]
