"""Saves an inventory as often as one likes: a page, a CSV file and a folder of pictures."""

import itertools
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from ctx_priming_ros.core.errors import OutputError
from ctx_priming_ros.io import files
from ctx_priming_ros.reading import page
from ctx_priming_ros.reading.item import Item

log = logging.getLogger(__name__)


class Contents(Protocol):
    @property
    def items(self) -> Sequence[Item]: ...

    @property
    def route(self) -> np.ndarray: ...


@dataclass(frozen=True)
class _Saved:
    item: Item
    picture: Path
    csv_row: str
    page_row: str


class Record:
    """Each file is replaced whole, so a crash leaves what was last written."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        """`path` names the page, or its folder. If the name is in use, it gets a number."""
        self._wanted = self.page_for(path)
        self._written: dict[Path, bytes] = {}
        self._saved: dict[int, _Saved] = {}
        self._route = np.zeros((0, 3))
        self._claim()

    @staticmethod
    def page_for(path: str | os.PathLike[str]) -> Path:
        wanted = Path(path).expanduser().absolute()
        if wanted.suffix.lower() == ".csv":
            return wanted.with_suffix(".html")
        return wanted if wanted.suffix.lower() in (".html", ".htm") else wanted / "signs.html"

    @property
    def csv_path(self) -> Path:
        return self.path.with_suffix(".csv")

    def write(self, inventory: Contents) -> None:
        """Bring the files up to date. If someone has changed them, they stay, and it takes a new name."""
        items, route = inventory.items, inventory.route
        same = [saved.item for saved in self._saved.values()] == list(items)
        if same and self._written and np.array_equal(route, self._route):
            return
        if any(files.present(path) != data for path, data in self._written.items()):
            changed, self._written, self._saved = self.path, {}, {}
            self._claim()
            log.warning("Another program changed %s or its CSV file; going on in %s", changed, self.path)
        before, saved = self._saved, {item.id: self._save(item) for item in items}
        for path, data in (
            (self.csv_path, page.csv_file([row.csv_row for row in saved.values()])),
            (self.path, page.page(items, [row.page_row for row in saved.values()], route)),
        ):
            files.revise(path, self._written.get(path, b""), data)
            self._written[path] = data
        self._saved, self._route = saved, route
        for gone in before.keys() - saved.keys():  # it has joined another
            before[gone].picture.unlink(missing_ok=True)

    def _claim(self) -> None:
        """Making the folder is atomic, so two runs that start together get a name each."""
        wanted = self._wanted
        files.check_folder(wanted)
        for number in itertools.count(1):
            self.path = wanted if number == 1 else wanted.with_stem(f"{wanted.stem}-{number}")
            self._folder = self.path.with_name(f"{self.path.stem}_pictures")
            if not any(map(os.path.lexists, (self.path, self.csv_path, self._folder))):
                try:
                    self._folder.mkdir(parents=True)
                    break
                except OSError as error:
                    if not self._folder.exists():
                        raise OutputError(f"{self._folder} cannot be made: {error.strerror}") from error

    def _save(self, item: Item) -> _Saved:
        last = self._saved.get(item.id)
        if last and last.item is item:
            return last
        picture = self._folder / f"{item.id}.jpg"
        if (not last or last.item.picture is not item.picture) and files.is_free(picture):
            files.write_picture(picture, item.image)
        name = f"{self._folder.name}/{picture.name}"
        return _Saved(item, picture, page.csv_row(item, name), page.page_row(item, name))
