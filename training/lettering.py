"""Draws shop signs that never existed: random words in many fonts, bare or on a board."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

FONT_FOLDERS = {  # under /usr/share/fonts, with whether the family has Cyrillic letters
    "truetype/dejavu": True,
    "truetype/liberation": True,
    "truetype/open-sans": True,
    "truetype/roboto": True,
    "truetype/comfortaa": True,
    "opentype/urw-base35": True,
    "opentype/ebgaramond": False,
    "opentype/lobster": False,
    "opentype/league-spartan": False,
    "opentype/dancingscript": False,
}
SYMBOL_FONTS = ("D050000L", "StandardSymbols", "Math", "Initials")
ALPHABETS = (("bcdfghklmnnprrssttvwz", "aaeeeiioouy"), ("бвгдклмннпррссттфцш", "ааееииооуыя"))
ORNAMENTS = "IIl||!O0XUnT#+:=8H"  # one of these, repeated, is a railing or a frieze
FONT_SIZE = 40


@cache
def _fonts() -> list[tuple[list[ImageFont.FreeTypeFont], bool]]:
    families = []
    for folder, cyrillic in FONT_FOLDERS.items():
        files = sorted(Path("/usr/share/fonts", folder).rglob("*.[ot]tf"))
        if not files:
            raise FileNotFoundError(f"no fonts in {folder}: install training/apt-packages.txt")
        usable = [f for f in files if not any(word in f.name for word in SYMBOL_FONTS)]
        family = ([ImageFont.truetype(str(f), FONT_SIZE) for f in usable], cyrillic)
        families += [family] * min(len(usable), 5)
    return families


def _words(rng: np.random.Generator, cyrillic: bool, case: float) -> str:
    alphabet = ALPHABETS[int(cyrillic)]
    words = [
        "".join(
            rng.choice(list(alphabet[(place + start + (rng.random() < 0.2)) % 2]))
            for place in range(rng.integers(3, 10))
        )
        for start in rng.integers(2, size=rng.choice([1, 1, 1, 2, 2, 3]))
    ]
    line = " ".join(words)
    return line.upper() if case < 0.65 else line.title() if case < 0.9 else line


def _ink(rng: np.random.Generator, ornament: bool) -> np.ndarray:
    """(H, W) coverage in [0, 1] of one to three lines of text, cropped tight."""
    fonts, has_cyrillic = _fonts()[rng.integers(len(_fonts()))]
    font, case = fonts[rng.integers(len(fonts))], rng.random()
    cyrillic = has_cyrillic and rng.random() < 0.15
    lines = [_words(rng, cyrillic, case) for _ in range(rng.choice([1, 1, 1, 1, 2, 2, 3]))]
    style = rng.random()
    if ornament:
        lines = [(rng.choice(list(ORNAMENTS)) + " " * (style < 0.3)) * rng.integers(7, 22)] * len(lines)
    elif style < 0.06:
        lines = list(lines[0].upper()[:7].strip())  # letters stacked on a blade sign
    elif style < 0.16:
        lines = [" ".join(lines[0][:10])]
    page = Image.new("L", (1100, 60 * len(lines) + 30))
    ImageDraw.Draw(page).multiline_text(
        (8, 4), "\n".join(lines), 255, font, align="center", stroke_width=int(rng.random() < 0.3)
    )
    return np.asarray(page.crop(page.getbbox()), np.float32) / 255


def _colour(rng: np.random.Generator, light: bool) -> np.ndarray:
    tint = rng.uniform(0, 1, 3) * rng.choice([0.1, 0.4, 1.0])
    if light:
        return rng.uniform(170, 255) * (1 - tint * [0.8, 0.55, 0.4])
    return rng.uniform(5, 70) + 150 * tint * (tint == tint.max()) + 30 * tint


def draw_sign(
    rng: np.random.Generator, wall_is_dark: bool, ornament: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """A BGRA sign, and the share of its width and of its height that the text takes."""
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
    return np.dstack([colours, alpha * 255]).astype(np.uint8), tight / ink.shape[::-1]
