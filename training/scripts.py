"""Random words in many scripts, and the fonts that can draw them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import ImageFont

FONT_SIZE = 40
UNUSABLE = ("D050000L", "StandardSymbols", "Math", "Initials", "Hair", "Thin")
EUROPEAN = ("truetype/dejavu/*", "truetype/liberation/*", "truetype/open-sans/*", "truetype/roboto/**/*")
EUROPEAN += ("opentype/play/*", "opentype/jura/*", "truetype/manrope/*", "opentype/roboto/slab/*")
CYRILLIC = (*EUROPEAN, "truetype/paratype/*", "truetype/vollkorn/*", "truetype/lato/*")
LATIN = (
    *CYRILLIC,
    *(f"truetype/{name}/*" for name in ("comfortaa", "quicksand", "leckerli-one")),
    *(f"opentype/{name}/*" for name in ("urw-base35", "ebgaramond", "league-spartan", "bebas-neue", "cabin")),
    *(
        f"opentype/{name}/*"
        for name in ("lobster", "dancingscript", "kaushanscript", "dosis", "yanone-kaffeesatz")
    ),
)
CHINESE = ("truetype/wqy/*", "truetype/arphic/*", "truetype/smiley-sans/*")


def _span(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


def _common(encoding: str, first_row: int, last_row: int) -> str:
    """The characters in these rows of a national standard, which puts the common ones first."""
    pairs = (bytes([row, cell]) for row in range(first_row, last_row + 1) for cell in range(0xA1, 0xFF))
    return b"".join(pairs).decode(encoding)


@dataclass(frozen=True)
class Script:
    share: float
    fonts: tuple[str, ...]  # patterns under /usr/share/fonts, one for each family
    alphabets: tuple[str, ...]  # they take turns, as consonants and vowels do
    lengths: tuple[int, int] = (2, 10)

    def word(self, rng: np.random.Generator) -> str:
        start = rng.integers(2)
        turns = [place + start + (rng.random() < 0.2) for place in range(rng.integers(*self.lengths))]
        alphabets = [self.alphabets[turn % len(self.alphabets)] for turn in turns]
        return "".join(alphabet[rng.integers(len(alphabet))] for alphabet in alphabets)

    def font(self, rng: np.random.Generator) -> ImageFont.FreeTypeFont:
        family = _family(self.fonts[rng.integers(len(self.fonts))])
        return family[rng.integers(len(family))]


SCRIPTS = (
    Script(0.53, LATIN, ("bcdfghklmnnprrssttvwz", "aaeeeiioouy")),
    Script(0.04, LATIN, ("0123456789", "00599-.%$"), (2, 7)),
    Script(0.11, CYRILLIC, ("бвгдклмннпррссттфцш", "ааееииооуыя")),
    Script(0.01, EUROPEAN, ("βγδθκλμνξπρστφχψ", "αεηιουω")),
    Script(0.17, CHINESE, (_common("gb2312", 0xB0, 0xD6),), (2, 7)),
    Script(0.03, CHINESE, (_span(0x3042, 0x3093), _span(0x30A2, 0x30F3)), (2, 7)),
    Script(0.03, ("truetype/nanum/Nanum*",), (_common("euc_kr", 0xB0, 0xC8),), (2, 6)),
    Script(0.03, ("truetype/noto/Noto*Arabic-*",), (_span(0x627, 0x63A), _span(0x641, 0x64A)), (3, 8)),
    Script(0.02, ("truetype/noto/Noto*Devanagari-*",), (_span(0x915, 0x928), _span(0x92A, 0x939))),
    Script(0.02, ("truetype/noto/Noto*Thai-*",), (_span(0xE01, 0xE2E),), (3, 10)),
    Script(0.01, ("truetype/noto/Noto*Hebrew-*",), (_span(0x5D0, 0x5EA),), (3, 8)),
)
ICONS = Script(
    0,
    ("opentype/font-awesome/*",),
    (_span(0xF000, 0xF00E) + _span(0xF0E0, 0xF0EE) + _span(0xF1A0, 0xF1AE),),
    (1, 2),
)


@cache
def _family(pattern: str) -> list[ImageFont.FreeTypeFont]:
    files = sorted(Path("/usr/share/fonts").glob(f"{pattern}.[ot]t[fc]"))
    if not files:
        raise FileNotFoundError(f"no fonts match {pattern}: install training/apt-packages.txt")
    usable = [file for file in files if not any(word in file.name for word in UNUSABLE)]
    return [ImageFont.truetype(str(file), FONT_SIZE) for file in usable]


def any_script(rng: np.random.Generator) -> Script:
    return SCRIPTS[rng.choice(len(SCRIPTS), p=[script.share for script in SCRIPTS])]
