"""Draws a warehouse aisle that a robot drives along, for the demo. Some cartons carry a small label."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

SIZE = (1280, 720)
SPEED = 5  # pixels a frame
BAY = 470
BEAMS = (205, 425, 645)  # the rows on which the cartons stand
WALL, FLOOR, BEAM, UPRIGHT = (74, 68, 62), (140, 143, 143), (35, 115, 225), (140, 85, 35)
CARDBOARD = np.array([105, 150, 190])
GOODS = ("VALVES", "BOLTS", "CABLE", "FILTERS", "GLOVES", "PUMPS", "SEALS", "MOTORS")
LABELLED = 0.4
FONT, FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.36


def _carton(image: np.ndarray, left: int, right: int, bottom: int, rng: np.random.Generator) -> None:
    top, middle = bottom - int(rng.integers(90, 170)), (left + right) // 2
    colour = CARDBOARD * rng.uniform(0.8, 1.1)
    image[top:bottom, left:right] = np.linspace(0.85 * colour, colour, bottom - top)[:, None]
    image[top : top + 34, middle - 12 : middle + 12] = 0.78 * colour
    if rng.random() < LABELLED:
        text = f"{rng.choice(GOODS)}-{rng.integers(10, 100)}"
        (width, height), _ = cv2.getTextSize(text, FONT, FONT_SCALE, 1)
        x, y = middle - width // 2, int(rng.integers(top + 58, bottom - 14))
        image[y - height - 8 : y + 8, x - 8 : x + width + 8] = 240
        cv2.putText(image, text, (x, y), FONT, FONT_SCALE, (25, 25, 25), 1, cv2.LINE_AA)


def aisle(count: int, seed: int = 0) -> Iterator[np.ndarray]:
    """So many BGR frames."""
    rng, (width, height) = np.random.default_rng(seed), SIZE
    bays = (width + count * SPEED) // BAY + 1
    strip = np.full((height, bays * BAY, 3), WALL, np.uint8)
    strip[BEAMS[-1] + 40 :] = FLOOR
    for start in range(0, bays * BAY, BAY):
        for beam in BEAMS:
            edges = np.linspace(start + 34, start + BAY, rng.integers(3, 5)).astype(int).tolist()
            for left, right in pairwise(edges):
                _carton(strip, left + int(rng.integers(0, 12)), right - int(rng.integers(8, 20)), beam, rng)
            strip[beam : beam + 20, start : start + BAY] = BEAM
        strip[: BEAMS[-1] + 50, start : start + 22] = UPRIGHT
    grain = cv2.resize(rng.normal(0, 3, (height // 5, strip.shape[1] // 5)), strip.shape[1::-1])
    strip = (strip + grain[..., None]).clip(0, 255).astype(np.uint8)
    return (strip[:, left : left + width].copy() for left in range(0, count * SPEED, SPEED))
