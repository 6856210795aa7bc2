"""Which files make up which bag."""

import re
from pathlib import Path

from ctx_priming_ros.io.media import files_under, natural_order

METADATA = "metadata.yaml"
STORAGE = re.compile(
    r"(?P<name>.+?)(?:_(?P<part>\d+))?\.(?P<kind>mcap|db3|bag)(?:\.zstd|\.active)?", re.I | re.S
)
# Since Lyrical the number comes first, and the part's own time last: 0_run_2026_12_01-10_00_07.
DATED = re.compile(r"(?P<part>\d+)_(?P<name>.+)_(?P<time>\d{4}(?:_\d\d){2}-\d\d(?:_\d\d){2})\.[a-z3.]+", re.I)


def kind_of(path: Path) -> str:
    """Of a storage file: "mcap", "db3" or "bag"; "" for any other file."""
    return match["kind"].lower() if (match := STORAGE.fullmatch(path.name)) else ""


def _place(path: Path) -> tuple[str, str, int]:
    """A storage file's recording, its time if the name has one, and its number there or -1."""
    match = DATED.fullmatch(path.name) or STORAGE.fullmatch(path.name)
    assert match
    return f"{match['name']}.{kind_of(path)}", match.groupdict().get("time", ""), int(match["part"] or -1)


def _follows(path: Path, parts: list[Path]) -> bool:
    """Parts belong together if they count up from 0, or in a row from any number."""
    (name, _, part), (recording, _, last) = _place(path), _place(parts[-1])
    return name == recording and part > last >= 0 and (part == last + 1 or _place(parts[0])[2] == 0)


def _recordings(stored: list[Path]) -> dict[Path, list[Path]]:
    """The parts of each, by its first."""
    found: list[list[Path]] = []
    for path in sorted(stored, key=_place):
        if found and _follows(path, found[-1]):
            found[-1].append(path)
        else:
            found.append([path])
    return {parts[0]: parts for parts in sorted(found, key=lambda parts: natural_order(parts[0].name))}


def _in_folder(folder: Path) -> dict[Path, list[Path]]:
    entries = sorted(
        (path for path in folder.iterdir() if not path.name.startswith(".")),
        key=lambda path: natural_order(path.name),
    )
    stored = [path for path in entries if kind_of(path) and path.is_file()]
    # Playing a compressed bag, or a kill in mid-compression, leaves both forms of a file.
    stored = [path for path in stored if path.suffix != ".zstd" or path.with_suffix("") not in stored]
    recordings = _recordings(stored)
    if parts := [path for path in stored if kind_of(path) != "bag"]:
        others = [path for path in entries if not re.search(r"\.(mcap|db3)", path.name)]
        if (folder / METADATA).is_file() or (len(recordings) == 1 and not others):
            return {folder: parts}
    return recordings


def find(path: Path) -> dict[Path, list[Path]]:
    """The bags at or under a path, by their folder or first file, each with its storage files in order."""
    if not path.is_dir():
        return {path: [path]} if kind_of(path) else {}
    if path in (found := _in_folder(path)):
        return found
    folders = dict.fromkeys(file.parent for file in files_under(path) if kind_of(file))
    return {bag: files for folder in folders for bag, files in _in_folder(folder).items()}


def is_bag(path: Path) -> bool:
    return path in _in_folder(path) if path.is_dir() else bool(kind_of(path))
