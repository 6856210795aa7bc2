"""The user's own likelihood maps."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.io import bags
from ctx_priming_ros.io.dataset import blaming
from ctx_priming_ros.io.inputs.shots import Shot
from ctx_priming_ros.io.media import (
    files_under,
    folded,
    is_photo,
)


def _read_map(path: Path) -> np.ndarray:
    with blaming(path):
        if path.suffix.lower() == ".npy":
            return np.asarray(np.load(path))
        values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH)
        if values is None:
            raise ValueError("cannot be read as a map")
        return np.asarray(values)


class MapFinder:
    """The user's own likelihoods: files named like the photos, or a bag's topics."""

    def __init__(self, places: Mapping[str, str]) -> None:
        self._places = places
        self._files: dict[str, dict[str, Path]] = {}
        self._recorded: dict[tuple[bags.Bag, str], dict[int, np.ndarray]] = {}

    def readers(self, stem: str) -> dict[str, Callable[[], np.ndarray]]:
        return {name: partial(_read_map, self._file(name, stem)) for name in self._places}

    def _file(self, name: str, stem: str) -> Path:
        if not self._places[name]:
            raise DataError(f"say where the maps are: --maps {name}=FOLDER")
        folder, parts = Path(self._places[name]), folded(stem).split("/")
        if name not in self._files:
            files = [path for path in files_under(folder) if is_photo(path) or path.suffix.lower() == ".npy"]
            self._files[name] = {folded(p.relative_to(folder).with_suffix("").as_posix()): p for p in files}
        for start in range(len(parts)):
            if path := self._files[name].get("/".join(parts[start:])):
                return path
        raise DataError(f"{folder} has no {name} map for {stem}")

    def of(self, shot: Shot) -> dict[str, np.ndarray] | None:
        """The frame's maps; None for a bag's frame that the user's node skipped."""
        if not shot.in_bag:
            return {name: read() for name, read in self.readers(shot.name).items()}
        bag, stamp, maps = shot.in_bag.bag, shot.in_bag.stamp, {}
        for name, topic in self._places.items():
            if (bag, name) not in self._recorded:
                self._recorded[bag, name] = bag.maps(name, topic)
            if stamp not in self._recorded[bag, name]:
                return None
            maps[name] = self._recorded[bag, name][stamp]
        return maps
