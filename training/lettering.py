"""Draws shop signs that never existed: random words in many scripts and fonts, bare or on a board."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from training.scripts import FONT_SIZE, SCRIPTS, any_script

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
        for _ in range(rng.choice([1, 1, 1, 1, 2, 2, 3]))
    ]
    style = rng.random()
    if ornament:
        lines = [(rng.choice(list(ORNAMENTS)) + " " * (style < 0.3)) * rng.integers(7, 22)] * len(lines)
    elif style < 0.06:
        lines = list(lines[0].upper()[:7].strip())  # letters stacked on a blade sign
    elif style < 0.16:
        lines = [" ".join(lines[0][:10])]
    page = Image.new("L", (1100, 70 * len(lines) + 30))
    ImageDraw.Draw(page).multiline_text(
        (8, 4), "\n".join(lines), 255, script.font(rng), align="center", stroke_width=int(rng.random() < 0.3)
    )
    return np.asarray(page.crop(page.getbbox()), np.float32) / 255


def _colour(rng: np.random.Generator, light: bool) -> np.ndarray:
    tint = rng.uniform(0, 1, 3) * rng.choice([0.1, 0.4, 1.0])
    if light:
        return rng.uniform(170, 255) * (1 - tint * [0.8, 0.55, 0.4])
    return rng.uniform(5, 70) + 150 * tint * (tint == tint.max()) + 30 * tint


def draw_sign(rng: np.random.Generator, wall_is_dark: bool, ornament: bool = False) -> Sign:
    ink = _ink(rng, ornament)
    bare = rng.random() < 0.45 or ornament
    light = wall_is_dark if bare else rng.random() < 0.55
    above, beside = (3, 3) if bare else (rng.integers(4, 28), rng.integers(6, 60))
    tight = np.array(ink.shape[::-1])
    ink = np.pad(ink, ((above, above), (beside, beside)))
    shadow = 0.6 * np.roll(ink, (2, rng.integers(-2, 3)), (0, 1)) * (rng.random() < 0.4)
    if bare:
        paint = _colour(rng, light)
        colours = np.where((shadow > ink)[..., None], 30, np.full(3, paint.mean()) if ornament else paint)
        alpha = np.maximum(ink, shadow)
    else:
        board = np.tile(_colour(rng, not light), (*ink.shape, 1))
        if rng.random() < 0.4:
            board[:3] = board[-3:] = board[:, :3] = board[:, -3:] = _colour(rng, rng.random() < 0.5)
        board *= 1 - shadow[..., None]
        colours = board + (_colour(rng, light) - board) * ink[..., None]
        alpha = np.ones_like(ink)
    pixels = np.dstack([colours, alpha * 255]).astype(np.uint8)
    return Sign(pixels, tight / ink.shape[::-1], LINE_HEIGHT / len(ink))
