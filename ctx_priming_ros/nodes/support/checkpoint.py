"""What `focus` needs when the launch file starts it again: the ids that it has used, and its album."""

import io
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.io import files
from ctx_priming_ros.learning.album import Page

RESERVED = 1000  # ids at a time, so that the file is seldom written


def _packed(page: Page) -> bytes:
    arrays = {field.name: getattr(page, field.name) for field in fields(page) if field.name != "found"}
    found, buffer = page.found, io.BytesIO()
    classes = found.classes.astype(str)
    np.savez(buffer, boxes=found.boxes_xyxy, scores=found.scores, classes=classes, size=found.size, **arrays)
    return buffer.getvalue()


def _unpacked(path: Path) -> Page:
    with np.load(path) as stored:
        arrays: dict[str, Any] = dict(stored)
    columns, (width, height) = map(arrays.pop, ("boxes", "scores", "classes")), arrays.pop("size").tolist()
    return Page(found=Detections(*columns, size=(width, height)), **arrays)


class Checkpoint:
    def __init__(self, folder: Path | None, warn: Callable[[str], None]) -> None:
        """With no folder, nothing is kept."""
        self._folder, self._warn = folder, warn
        ids, pages = (sorted(folder.glob(names)) if folder else [] for names in ("*_ids", "album/*.npz"))
        self._reserved = {path.name: int(path.read_text()) for path in ids}
        self._stored = {_unpacked(path): path for path in pages}

    def _write(self, path: Path, data: bytes) -> None:
        try:
            files.revise(path, files.present(path), data)
        except PrimingError as error:
            self._warn(f"a restart would lose the ids and what was learned: {error}")

    def first_id(self, kind: str) -> int:
        return self._reserved.get(f"{kind}_ids", 1)

    def reserve(self, kind: str, used: int) -> None:
        """Call it before an id is published."""
        if self._folder and used >= self.first_id(kind):
            path = self._folder / f"{kind}_ids"
            self._reserved[path.name] = used + RESERVED
            self._write(path, b"%d" % self._reserved[path.name])

    @property
    def pages(self) -> list[Page]:
        return list(self._stored)

    def keep(self, pages: Sequence[Page]) -> None:
        for page in pages:
            if self._folder and page not in self._stored:
                number = max((int(path.stem) for path in self._stored.values()), default=0) + 1
                self._stored[page] = self._folder / f"album/{number:09}.npz"
                self._write(self._stored[page], _packed(page))
        for page in self._stored.keys() - set(pages):
            self._stored.pop(page).unlink(missing_ok=True)
