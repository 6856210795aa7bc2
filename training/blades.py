"""Draws blade signs, which stand out from a wall and so are seen nearly edge-on."""

import cv2
import numpy as np

from training.lettering import draw_sign

HEIGHT = 128  # pixels of the sign's body
ROOM = 96  # round it, for the slant, the bracket and the shadow


def _face(rng: np.random.Generator) -> np.ndarray:
    """The BGRA face from the front: an upright word, a stack of boards, or a disc."""

    def board(width: int, height: int, upright: bool = False) -> np.ndarray:
        sign = draw_sign(rng, rng.random() < 0.5).pixels
        sign = cv2.resize(np.rot90(sign) if upright else sign, (width, height), interpolation=cv2.INTER_AREA)
        alpha = sign[..., 3:] / 255
        ground = (40 if (sign[..., :3] * alpha).mean() > 120 * alpha.mean() else 210) + rng.uniform(
            -35, 35, 3
        )
        return np.uint8(np.dstack([sign[..., :3] * alpha + ground * (1 - alpha), np.full(alpha.shape, 255)]))

    kind = rng.random()
    if kind < 0.4:
        return board(rng.integers(20, 50), HEIGHT, upright=True)
    if kind < 0.8:
        count, width = rng.choice([1, 1, 2, 3, 4]), rng.integers(60, 130)
        return np.vstack([board(width, HEIGHT // count) for _ in range(count)])
    disc = board(HEIGHT, HEIGHT)
    disc[..., 3] = cv2.circle(np.zeros((HEIGHT, HEIGHT), np.uint8), (HEIGHT // 2,) * 2, HEIGHT // 2, 255, -1)
    return disc


def _bracket(rng: np.random.Generator, canvas: np.ndarray, width: int, slope: float) -> None:
    """Struts to the wall, or an arm with wrought curls."""
    iron = (*(rng.choice([25, 45, 70, 170]) + rng.uniform(-10, 10, 3)), 255)
    if rng.random() < 0.4:
        reach = rng.integers(4, 16)
        for y in (ROOM + 12, ROOM + HEIGHT - 12):
            cv2.line(canvas, (ROOM - reach, y), (ROOM, y), iron, 3)
        return
    top, thickness = ROOM - rng.integers(4, 20), int(rng.integers(2, 6))
    cv2.line(canvas, (ROOM - 6, top), (ROOM + width, top + int(slope * width)), iron, thickness)
    cv2.line(canvas, (ROOM - 6, top - 25), (ROOM - 6, top + rng.integers(10, 170)), iron, thickness)
    for _ in range(rng.integers(0, 8)):
        y = top - rng.integers(0, 40) if rng.random() < 0.75 else ROOM + HEIGHT + rng.integers(0, 40)
        centre, radius = (int(ROOM + rng.uniform(-0.1, 0.8) * width), int(y)), int(rng.integers(6, 22))
        start = rng.uniform(0, 360)
        cv2.ellipse(
            canvas, centre, (min(radius, width // 3 + 2), radius), 0, start, start + 280, iron, thickness
        )


def draw_blade(rng: np.random.Generator) -> np.ndarray:
    """A BGRA sign in a loose box."""
    face, size = _face(rng), (3 * ROOM + HEIGHT, 2 * ROOM + HEIGHT)
    width = max(int(face.shape[1] * rng.uniform(0.2, 0.95) ** 2), 2)
    depth, slope = int(rng.uniform(0.15, 1) * min(face.shape[1] / 3, 26)) + 1, rng.normal(0, 0.4)
    face = cv2.resize(face, (width, len(face)), interpolation=cv2.INTER_AREA)
    seen = cv2.warpAffine(face, np.array([[1, 0, ROOM], [np.clip(slope, -0.7, 0.7), 1, ROOM]]), size)
    body, canvas = seen[..., 3] > 127, np.zeros_like(seen)
    if rng.random() < 0.35:
        shadow = np.roll(body, (rng.integers(3, 20), rng.integers(-9, 9)), (0, 1))
        canvas[shadow] = 0, 0, 0, rng.integers(40, 140)
    if rng.random() < 0.65:
        _bracket(rng, canvas, width, slope)
    rim = face[..., :3].mean((0, 1)) if rng.random() < 0.4 else rng.uniform(30, 240) + rng.uniform(-12, 12, 3)
    light = rng.uniform(0.6, 1.25, 3)
    for step in range(depth, 0, -1):
        canvas[np.roll(body, step, 1)] = (
            *(rim * np.interp(step, [0, depth / 2, depth], light)).clip(0, 255),
            255,
        )
    canvas[body] = seen[body]
    x, y, across, down = cv2.boundingRect(np.uint8(canvas[..., 3] > 200))
    left, right, above, below = rng.integers(1, 8, 4)
    return canvas[max(y - above, 0) : y + down + below, max(x - left, 0) : x + across + right].copy()


def blend_in(cut: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """A BGRA cut-out whose border takes this wall's colour and fades, so that no seam gives it away."""
    border = np.median(np.vstack([cut[:, 0], cut[:, -1], cut[0], cut[-1]])[:, :3], axis=0)
    rows, columns = (np.minimum(np.arange(n) + 1, n - np.arange(n)) for n in cut.shape[:2])
    alpha = np.minimum.outer(rows, columns) / (0.15 * min(cut.shape[:2]))
    colours = cut[..., :3] * np.clip((wall + 20) / (border + 20), 0.5, 2)
    return np.uint8(np.dstack([colours, 255 * alpha]).clip(0, 255))
