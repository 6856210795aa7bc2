"""A data folder's files, and which photo each label file speaks of."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree import ElementTree

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io.labels.text import read_json, read_xml
from ctx_priming_ros.io.media import PHOTO_SUFFIXES, folded, is_photo, is_result

SPLIT = r"(train|val|test)(?:ing|id|idation)?"
LABEL_FOLDER = re.compile(r".*masks?|segmentation(class|object)\w{0,3}|labels?|annotations?")
PHOTO_FOLDER = re.compile(r"(jpeg|png)?images?|imgs?|photos?|(train|val|test)\d{4}")
DERIVED_FOLDER = re.compile(r".*visuali[sz]ations?|viz|vis|previews?|thumbnails?|depth")
MASK_SUFFIXES = (".png", ".bmp", ".tif", ".tiff")


def split_named_in(parts: Iterable[str]) -> str:
    for part in reversed(list(parts)):
        if match := re.search(rf"(?<![a-z]){SPLIT}(?![a-z])", part.lower()):
            return match[1]
    return ""


def _shared_ending(first: Iterable[str], second: Iterable[str]) -> int:
    pairs = list(zip(reversed(list(first)), reversed(list(second)), strict=False))
    return next((index for index, (a, b) in enumerate(pairs) if folded(a) != folded(b)), len(pairs))


class Folder:
    def __init__(self, root: Path, files: Iterable[Path], chosen: Callable[[Path], bool]) -> None:
        """`chosen` is true of the label files that the user pointed at."""
        self.root, self.chosen = root, chosen
        self.files = list(dict.fromkeys(files))
        pictures = [path for path in self.files if is_photo(path) and not is_result(path)]
        self.masks = [path for path in pictures if self._is_mask(path)]
        if len(self.masks) == len(pictures):  # PNG photos in a folder that is merely called "labels"
            self.masks = []
        masks = set(self.masks)
        self.photos = self._without_derived([path for path in pictures if path not in masks])
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_place: dict[tuple[frozenset[str], str], list[Path]] = defaultdict(list)
        for path in self.photos:
            self._by_stem[folded(path.stem)].append(path)
            self._by_place[self._place(path), folded(path.stem)].append(path)
        self._places = {place for place, _ in self._by_place}

    def parts(self, path: Path) -> tuple[str, ...]:
        depth = len(self.root.parts)
        return path.parts[depth:] if path.parts[:depth] == self.root.parts else path.parts

    def _within(self, path: Path, pattern: re.Pattern[str]) -> bool:
        return any(pattern.fullmatch(part.lower()) for part in self.parts(path)[:-1])

    def _is_mask(self, path: Path) -> bool:
        named = self._within(path, LABEL_FOLDER) or path.stem.lower().endswith("_mask")
        return named and path.suffix.lower() in MASK_SUFFIXES

    def _without_derived(self, photos: list[Path]) -> list[Path]:
        """Without the copies in which a tool has drawn the labels, and depth images."""
        derived = {path for path in photos if self._within(path, DERIVED_FOLDER)}
        originals = {path.stem for path in photos if path not in derived}
        return [path for path in photos if path not in derived or path.stem not in originals]

    def _place(self, path: Path) -> frozenset[str]:
        """The names of its folders that tell one set from another, unlike `images` and `labels`."""
        names = (part.lower() for part in self.parts(path)[:-1])
        return frozenset(
            n for n in names if not LABEL_FOLDER.fullmatch(n) and n not in ("images", "jpegimages")
        )

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    @cached_property
    def json_documents(self) -> dict[Path, Any]:
        return {path: read_json(path) for path in self.with_suffix(".json") if self.chosen(path)}

    @cached_property
    def xml_documents(self) -> dict[Path, ElementTree.Element]:
        return {path: read_xml(path) for path in self.with_suffix(".xml") if self.chosen(path)}

    def photo_for(self, label_file: Path, written: str = "", stem: str | None = None) -> Path | None:
        """The photo with the label file's stem, or the one whose path is `written` in that file."""
        reference = PureWindowsPath(written)  # which also understands forward slashes
        name = PureWindowsPath(stem or reference.name or label_file.stem)
        # Such as a.jpg.txt for a.jpg, and the name a.b for a.b.jpg.
        stem = folded(name.stem if name.suffix.lower() in PHOTO_SUFFIXES else name.name)
        if stem not in self._by_stem and written:
            stem = folded(name.stem)
        near, place = self.parts(label_file), self._place(label_file)
        beside = self._by_place.get((place, stem)) if len(reference.parts) < 2 else None

        def closeness(photo: Path) -> tuple[int, ...]:
            parts = self.parts(photo)
            return (
                _shared_ending(photo.parts, reference.parts),
                photo.parent == label_file.parent,
                len({*parts[:-1]} & {*near[:-1]}),
                split_named_in(parts[:-1]) == split_named_in(near),
                -len(parts),
            )

        ranked = beside if beside and not written else self._by_stem.get(stem, [])
        if len(ranked) > 1:
            ranked = sorted(ranked, key=closeness, reverse=True)
        if not ranked or (not beside and self._only_shares_name(ranked[0], label_file, reference)):
            return None
        if len(ranked) > 1 and closeness(ranked[0]) == closeness(ranked[1]):
            raise DataError(f"{label_file}: fits both {ranked[0]} and {ranked[1]}; rename one of them")
        return ranked[0]

    def _only_shares_name(self, photo: Path, label_file: Path, reference: PureWindowsPath) -> bool:
        """Whether the label's own photo is gone, and this one belongs to another set or split."""
        if _shared_ending(photo.parts, reference.parts) > 1:
            return False
        if len(reference.parts) > 1 and any(folded(reference.parent.name) in place for place in self._places):
            return True
        splits = {split_named_in(self.parts(path)[:-1]) for path in (label_file, photo)}
        ours = self._place(label_file)
        shared = len(ours & self._place(photo))
        closer = shared < len(ours) and any(len(ours & place) > shared for place in self._places)
        return closer or len(splits - {""}) == 2
