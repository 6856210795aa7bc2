"""Draws shop signs that never existed: random words in many scripts and fonts, bare or on a board."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw

from training.camera import log_uniform
from training.scripts import FONT_SIZE, ICONS, SCRIPTS, any_script

ORNAMENTS = "IIl||!O0XUnT#+:=8H"  # one of these, repeated, is a railing or a frieze
LINE_HEIGHT = 1.1 * FONT_SIZE  # as high as the box that PP-OCR draws round a line


@dataclass(frozen=True)
class Sign:
    pixels: np.ndarray  # BGRA
    text: np.ndarray  # the share of its width and of its height that the text takes
    line: float  # the height of a line, as a share of the sign's


def _ink(rng: np.random.Generator, ornament: bool) -> np.ndarray:
    """(H, W) coverage in [0, 1] of one to three lines of text, cropped tight."""
    script = SCRIPTS[0] if ornament else any_script(rng)
    case = [str.upper, str.title, str.lower][rng.choice(3, p=[0.6, 0.28, 0.12])]
    lines = [
        case(" ".join(script.word(rng) for _ in range(rng.choice([1, 1, 1, 1, 2, 2, 3]))))
        for _ in range(rng.choice([1, 1, 1, 1, 1, 2, 2, 3, 4]))
    ]
    style = rng.random()
    if ornament:
        lines = [(rng.choice(list(ORNAMENTS)) + " " * (style < 0.3)) * rng.integers(7, 22)] * len(lines)
    elif style < 0.06:
        lines = list(lines[0].upper()[:7].strip())  # letters stacked on a blade sign
    elif style < 0.16:
        lines = [" ".join(lines[0][:10])]
    page, weight = Image.new("L", (1200, 70 * len(lines) + 30)), rng.choice([0, 1, 2], p=[0.6, 0.3, 0.1])
    draw, align = ImageDraw.Draw(page), rng.choice(["center", "left"])
    draw.multiline_text(
        (60, 4), "\n".join(lines), 255, script.font(rng), align=align, stroke_width=int(weight)
    )
    if not ornament and rng.random() < 0.12:
        draw.text((8, 8), ICONS.word(rng), 255, ICONS.font(rng))
    ink = np.asarray(page.crop(page.getbbox()), np.float32) / 255
    width = max(round(ink.shape[1] * log_uniform(rng, 0.7, 1.5)), 2)
    return cv2.resize(ink, (width, len(ink)))


def _colour(rng: np.random.Generator, light: bool) -> np.ndarray:
    tint = rng.uniform(0, 1, 3) * rng.choice([0.1, 0.4, 1.0])
    if light:
        return rng.uniform(170, 255) * (1 - tint * [0.8, 0.55, 0.4])
    return rng.uniform(5, 70) + 150 * tint * (tint == tint.max()) + 30 * tint


def _contrasting(rng: np.random.Generator, other: np.ndarray) -> np.ndarray:
    """Any colour that can be told from the other, if only by its hue."""
    while np.linalg.norm((colour := rng.uniform(-40, 295, 3).clip(0, 255)) - other) < 130:
        pass
    return colour


def _behind(rng: np.random.Generator, ink: np.ndarray, paint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coverage and the colour of the letters' shadow, depth, outline or glow."""
    kind, shift = rng.random(), rng.integers(-3, 4, 2)
    if kind < 0.25:
        return 0.6 * np.roll(ink, (2, shift[1]), (0, 1)), np.full(3, 30)
    if kind < 0.37:
        depth = np.max([np.roll(ink, shift * step // 3, (0, 1)) for step in (1, 2, 3, 4)], 0)
        return depth, paint * rng.uniform(0.2, 0.7)
    if kind < 0.47:
        return cv2.dilate(ink, np.ones((5, 5))), _contrasting(rng, paint)
    if kind < 0.57:
        return np.minimum(cv2.GaussianBlur(ink, (0, 0), 2.5) * rng.uniform(0.8, 2), 0.8), paint * 0.85
    return np.zeros_like(ink), paint


def _board(rng: np.random.Generator, colour: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Unevenly lit, and often with a rim."""
    light = rng.normal(1, rng.choice([0.02, 0.15]), (2, 4, 1))
    board = cv2.resize(np.float32(colour * light), shape[::-1]).clip(0, 255)
    if rng.random() < 0.4:
        board[:3] = board[-3:] = board[:, :3] = board[:, -3:] = _colour(rng, rng.random() < 0.5)
    return board


def draw_sign(rng: np.random.Generator, wall_is_dark: bool, ornament: bool = False) -> Sign:
    ink = _ink(rng, ornament)
    bare = rng.random() < 0.5 or ornament
    light = wall_is_dark if bare else rng.random() < 0.55
    above, beside = (4, 4) if bare else (rng.integers(4, 28), rng.integers(6, 60))
    tight = np.array(ink.shape[::-1])
    ink = np.pad(ink, ((above, above), (beside, beside)))
    ground, paint = _colour(rng, not light), _colour(rng, light)
    if ornament:
        paint = np.full(3, paint.mean())
    elif rng.random() < 0.35:
        paint = _contrasting(rng, ground)
    edge, edge_paint = _behind(rng, ink, paint)
    if bare:
        colours, alpha = np.broadcast_to(np.float32(edge_paint), (*ink.shape, 3)), np.maximum(ink, edge)
    else:
        colours, alpha = _board(rng, ground, ink.shape), np.ones_like(ink)
        colours += np.float32(edge_paint - colours) * edge[..., None]
    colours = colours + (np.float32(paint) - colours) * ink[..., None]
    pixels = np.dstack([colours, alpha * 255]).astype(np.uint8)
    return Sign(pixels, tight / ink.shape[::-1], LINE_HEIGHT / len(ink))
