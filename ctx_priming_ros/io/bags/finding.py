"""Which files make up which bag."""

import re
from collections import defaultdict
from pathlib import Path

from ctx_priming_ros.io.media import files_under, natural_order

METADATA = "metadata.yaml"
STORAGE = re.compile(
    r"(?P<name>.+?)(?:_(?P<part>\d+))?\.(?P<kind>mcap|db3|bag)(?:\.zstd|\.active)?", re.I | re.S
)


def kind_of(path: Path) -> str:
    """Of a storage file: "mcap", "db3" or "bag"; "" for any other file."""
    return match["kind"].lower() if (match := STORAGE.fullmatch(path.name)) else ""


def _in_folder(folder: Path) -> dict[Path, list[Path]]:
    entries = sorted(
        (path for path in folder.iterdir() if not path.name.startswith(".")),
        key=lambda path: natural_order(path.name),
    )
    stored = [path for path in entries if kind_of(path) and path.is_file()]
    # Playing a compressed bag, or a kill in mid-compression, leaves both forms of a file.
    stored = [path for path in stored if path.suffix != ".zstd" or path.with_suffix("") not in stored]
    recordings: dict[Path, list[Path]] = defaultdict(list)
    firsts: dict[str, Path] = {}
    for path in stored:
        match = STORAGE.fullmatch(path.name)
        assert match
        if match["part"] == "0":
            firsts.setdefault(match["name"], path)
        recordings[firsts.get(match["name"], path) if match["part"] else path].append(path)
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
