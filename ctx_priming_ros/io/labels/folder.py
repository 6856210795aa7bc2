"""A data folder's files, and which photo each label file speaks of."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.io.dataset import Example, Labels, blaming
from ctx_priming_ros.io.media import files_under, folded, is_photo, read_photo

log = logging.getLogger(__name__)
MAX_LABEL_BYTES = 1_000_000_000  # COCO's own training file has 450 million
MASK_FOLDER = re.compile(r".*masks?|segmentation(class|object)|labels?|annotations?")


def split_named_in(parts: Iterable[str]) -> str:
    for part in reversed(list(parts)):
        if match := re.search(r"(?<![a-z])(train|val|test)(ing|id|idation)?(?![a-z])", part.lower()):
            return match[1]
    return ""


def read_bytes(path: Path) -> bytes:
    with blaming(path):
        if path.stat().st_size > MAX_LABEL_BYTES:
            raise ValueError(f"larger than the limit of {MAX_LABEL_BYTES:,} bytes")
        return path.read_bytes()


def read_lines(path: Path) -> list[str]:
    with blaming(path):
        return [line.strip() for line in read_bytes(path).decode("utf-8-sig").splitlines()]


def read_json(path: Path) -> Any:
    with blaming(path):
        return json.loads(read_bytes(path))


def _frame(path: Path) -> tuple[Frame, int]:
    image, orientation = read_photo(path)
    return Frame.of(image), orientation


def _shared_ending(first: Iterable[str], second: Iterable[str]) -> int:
    pairs = list(zip(reversed(list(first)), reversed(list(second)), strict=False))
    return next((index for index, (a, b) in enumerate(pairs) if folded(a) != folded(b)), len(pairs))


class Folder:
    def __init__(self, root: Path, more: Iterable[Path] = ()) -> None:
        """`more` are files elsewhere that belong to the data."""
        self.root = root
        self.files = list(dict.fromkeys([*files_under(root), *more]))
        pictures = [path for path in self.files if is_photo(path)]
        self.masks = [path for path in pictures if self._is_mask(path)]
        if len(self.masks) == len(pictures):  # PNG photos in a folder that is merely called "labels"
            self.masks = []
        masks = set(self.masks)
        self.photos = [path for path in pictures if path not in masks]
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in self.photos:
            self._by_stem[folded(path.stem)].append(path)
        self._labelled: dict[Path, dict[str, Any]] = {}
        self._orphans: list[str] = []

    def parts(self, path: Path) -> tuple[str, ...]:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).parts

    def _is_mask(self, path: Path) -> bool:
        in_folder = any(MASK_FOLDER.fullmatch(part.lower()) for part in self.parts(path)[:-1])
        return path.suffix.lower() == ".png" and (in_folder or path.stem.lower().endswith("_mask"))

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def named(self, *names: str) -> Path | None:
        return next((path for name in names for path in self.files if path.name.lower() == name), None)

    def photo_for(self, label_file: Path, written: str = "", stem: str | None = None) -> Path | None:
        """The photo with the label file's stem, or the one whose path is `written` in that file."""
        reference = PureWindowsPath(written)  # which also understands forward slashes
        candidates = self._by_stem.get(folded(stem or reference.stem or label_file.stem), [])
        near = self.parts(label_file)

        def closeness(photo: Path) -> tuple[int, ...]:
            parts = self.parts(photo)
            return (
                _shared_ending(photo.parts, reference.parts),
                photo.parent == label_file.parent,
                len({*parts[:-1]} & {*near[:-1]}),
                split_named_in(parts[:-1]) == split_named_in(near),
                -len(parts),
            )

        ranked = sorted(candidates, key=closeness, reverse=True) if len(candidates) > 1 else candidates
        if len(ranked) > 1 and closeness(ranked[0]) == closeness(ranked[1]):
            raise DataError(f"{label_file}: fits both {ranked[0]} and {ranked[1]}; rename one of them")
        return ranked[0] if ranked else None

    def label(self, photo: Path | None, origin: str, labels: Callable[[], Labels], **fields: Any) -> None:
        """Attach labels, and any other fields of its Example, to a photo."""
        if photo is None:
            self._orphans.append(origin)
        elif photo in self._labelled:
            raise DataError(
                f"{photo} is labelled twice, by {self._labelled[photo]['origin']} and {origin}; keep one"
            )
        else:
            self._labelled[photo] = {"origin": origin, "labels": labels, **fields}

    def examples(self, splits: dict[Path, str] | None = None) -> list[Example]:
        """Every photo, labelled or not. `splits`, if given, lists the only photos that count."""
        if self._orphans and not self._labelled:
            raise DataError(f"no photo under {self.root} matches the labels, such as {self._orphans[0]}")
        if self._orphans:
            log.warning("%d labels have no photo, such as %s", len(self._orphans), self._orphans[0])
        examples = []
        for photo in self.photos:
            if splits and photo not in splits:
                continue
            parts, fields = self.parts(photo), self._labelled.get(photo, {})
            split = splits[photo] if splits else split_named_in(parts[:-1]) or fields.get("split", "")
            name, group = Path(*parts).as_posix(), Path(*parts[:-1]).as_posix()
            read = partial(_frame, photo)
            examples.append(
                Example(name, group, read, fields.get("labels"), split, coco_id=fields.get("coco_id"))
            )
        return examples
