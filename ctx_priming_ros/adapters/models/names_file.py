"""Reads a model's class names from a file: a list with one a line, or a data.yaml."""

import json
import os
import re
from pathlib import Path

import yaml

from ctx_priming_ros.core.errors import PrimingError

STRUCTURED = (".yaml", ".yml", ".json")
SUFFIXES = (".txt", ".names", ".labels", ".csv", ".tsv", *STRUCTURED)
MOST_BYTES = 1_000_000  # ImageNet-21k's names take less than half of this
MOST_NAMES = 100_000
NUMBER_FIRST = re.compile(r"[\"']?(?P<number>\d{1,9})[\"']?(?:\s*[:,;]|[.)]?\s)\s*(?P<name>\S.*)")
NUMBER_LAST = re.compile(r"(?P<name>.*)[:,;\t][ \"']*(?P<number>\d{1,9})[\"']?")


def is_file_name(text: str) -> bool:
    """Whether this names a file, and is not itself a list of names."""
    if text.lower().endswith(SUFFIXES) or text.startswith(("/", "~/", "./", "../")):
        return True
    return ("/" in text or "." in text) and os.path.isfile(text)  # noqa: PTH113 - this never raises


def _bare(name: str) -> str:
    name = " ".join(name.split())
    return name[1:-1].strip() if len(name) > 1 and name[0] == name[-1] and name[0] in "\"'" else name


def _by_number(pairs: list[tuple[int, str]]) -> list[str]:
    """A class that is left out keeps its number as its name."""
    names = dict(pairs)
    if len(names) < len(pairs) or not 0 <= min(names) <= max(names) < MOST_NAMES:
        raise ValueError(f"each class needs a number of its own, from 0 to {MOST_NAMES - 1:,}")
    return [names.get(number, str(number)) for number in range(max(names) + 1)]


def _in_config(text: str, suffix: str) -> list[str]:
    # BaseLoader leaves every value as text, so that `no` and `007` are names.
    config = json.loads(text) if suffix == ".json" else yaml.load(text, yaml.BaseLoader)
    names = config.get("names", config.get("id2label", config)) if isinstance(config, dict) else config
    by_key = dict(enumerate(names)) if isinstance(names, list) else names if isinstance(names, dict) else {}
    if not by_key or not all(
        str(key).isdecimal() and isinstance(name, str) and name for key, name in by_key.items()
    ):
        raise ValueError("expected `names`, with a list of names or a map from number to name")
    return _by_number([(int(key), " ".join(name.split())) for key, name in by_key.items()])


def numbered(lines: list[str]) -> list[tuple[int, str]]:
    """The numbers and names, if the lines count from 0 or 1. In `30 km/h`, the number is part of the name."""
    for pattern in (NUMBER_FIRST, NUMBER_LAST):
        matches = [pattern.fullmatch(line) for line in lines]
        pairs = [(int(match["number"]), _bare(match["name"])) for match in matches if match]
        numbers, names = {number for number, _ in pairs}, {name for _, name in pairs}
        if not all(matches):
            if {0, 1} <= numbers:
                raise ValueError(f"{lines[matches.index(None)]!r} has no number, but other lines have")
        elif 0 in numbers or (numbers == set(range(1, len(lines) + 1)) and len(names) == len(lines)):
            return pairs
    return []


def _in_lines(text: str, count: int | None) -> list[str]:
    rows = [
        line.strip(" \t\xa0,;") for line in text.strip().splitlines() if not re.match(r"\s*#(\s|$)", line)
    ]
    if not (lines := [row for row in rows if row]):
        raise ValueError("it holds no names")
    if len(lines) == 1 and count != 1:
        return [_bare(name) for name in re.split("[,;\t]", lines[0])]
    if pairs := numbered(lines):
        first, _ = min(pairs)
        return _by_number([(number - first, name) for number, name in pairs])
    if odd := [line for line in lines if re.match(r"\d[\d.eE+]*\s*[,;\t]\s*\D", line)]:
        raise ValueError(f"{odd[0]!r} starts with a number; give every line a whole number, from 0")
    if count is None and "" in rows:  # where the model tells its count, that settles it
        raise ValueError("it has an empty line, so the later classes' numbers are unclear")
    return [_bare(line) for line in lines]


def read_names(path: Path, count: int | None) -> list[str]:
    """Every class's name, in order. `count` is how many the model has, if that is known."""
    try:
        if not path.is_file():
            raise ValueError("there is no such file")
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"it is larger than the limit of {MOST_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        suffix = path.suffix.lower()
        return _in_config(text, suffix) if suffix in STRUCTURED else _in_lines(text, count)
    except (OSError, ValueError, yaml.YAMLError, RecursionError) as error:
        cause = "save it as UTF-8" if isinstance(error, UnicodeError) else " ".join(str(error).split())
        raise PrimingError(f"its names cannot be read from {path}: {cause}") from error
