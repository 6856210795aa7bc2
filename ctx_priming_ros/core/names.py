"""Class names: their form in topics and rules, and when two of them are the same."""

import re
import unicodedata
import zlib
from collections.abc import Iterable
from functools import lru_cache


@lru_cache(maxsize=4096)
def name_for(label: str) -> str:
    """The name of a class in topics and rules: "Café sign" is cafe_sign."""
    plain = "".join(
        c for c in unicodedata.normalize("NFKD", label.casefold()) if not unicodedata.combining(c)
    )
    words = re.findall(r"[a-z0-9]+", plain)
    if any(c.isalnum() and not c.isascii() for c in plain) or not words:
        words.append(f"{zlib.crc32(plain.encode()):08x}")
    name = "_".join(words)[:60].rstrip("_")
    return name if name[0].isalpha() else f"class_{name}"


@lru_cache(maxsize=4096)
def _spelling(label: str) -> str:
    words = re.split(r"[\s_-]+", unicodedata.normalize("NFC", label).casefold().strip())
    # A sign at either end is part of the name, as in "-1" or "A-".
    return " ".join(words) if words[0] and words[-1] else label.casefold().strip()


def same_class(first: object, second: object) -> bool:
    """Letter case aside, and whether words are joined by spaces, hyphens or underscores. 7 is "7"."""
    return _spelling(str(first)) == _spelling(str(second))


def is_among(label: object, classes: Iterable[str]) -> bool:
    """Whether a class is one of those listed. `*` lists all."""
    return any(other == "*" or same_class(label, other) for other in classes)
