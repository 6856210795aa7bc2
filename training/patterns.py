"""Draws what repeats like lettering and is none: grilles, tiles, slats, perforations and rows of lamps."""

import cv2
import numpy as np

from training.camera import log_uniform


def _motif(rng: np.random.Generator) -> np.ndarray:
    """The coverage of one cell of a pattern."""
    width, height = int(log_uniform(rng, 6, 40)), int(log_uniform(rng, 6, 60))
    cell, kind, thickness = np.zeros((height, width), np.uint8), rng.random(), int(rng.integers(1, 5))
    centre = np.array([width, height]) // 2
    half = np.int32(centre * rng.uniform(0.3, 1.1, 2))
    if kind < 0.3:
        cv2.ellipse(cell, centre.tolist(), half.tolist(), 0, 0, 360, 255, int(rng.choice([-1, thickness])))
    elif kind < 0.65:
        cv2.rectangle(cell, centre - half, centre + half, 255, int(rng.choice([-1, thickness])))
    else:
        strokes = [(0, 0, 0, height), (0, 0, width, 0), (0, 0, width, height), (0, height, width, 0)]
        for x0, y0, x1, y1 in rng.permutation(strokes)[: rng.integers(1, 3)].tolist():
            cv2.line(cell, (x0, y0), (x1, y1), 255, thickness + 1)
    return cell / np.float32(255)


def draw_pattern(rng: np.random.Generator) -> np.ndarray:
    """BGRA: on a panel, which may be blank, or with the wall showing through."""
    motif = _motif(rng)
    rows, columns = rng.choice([1, 1, 2, 4, 8, 14]), rng.integers(4, 22)
    strengths = 1 - rng.choice([0, 0.3, 0.8]) * rng.random((rows, columns), np.float32)
    cover = np.kron(strengths, motif)
    if rng.random() < 0.3:  # laid like bricks
        courses = cover.reshape(rows, len(motif), -1)
        courses[::2] = np.roll(courses[::2], motif.shape[1] // 2, 2)
    paint, panel = rng.uniform(0, 255, (2, 1)) + rng.normal(0, rng.choice([8, 50]), (2, 3))
    if rng.random() < 0.5:
        pixels = np.dstack([np.full((*cover.shape, 3), paint), 255 * cover])
    else:
        colours = panel + (paint - panel) * cover[..., None] * (rng.random() < 0.8)
        pixels = np.dstack([colours, np.full(cover.shape, 255)])
    factor = min(1, 240 / max(cover.shape))
    size = np.int32(np.multiply(cover.shape[::-1], factor)).clip(2)
    return cv2.resize(np.uint8(pixels.clip(0, 255)), size, interpolation=cv2.INTER_AREA)
