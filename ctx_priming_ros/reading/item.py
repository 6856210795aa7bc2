"""What an Inventory gives: one item for each sign or object."""

import os
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

Picture = Callable[[], np.ndarray]


@dataclass(frozen=True, eq=False)
class Item:
    id: int
    text: str  # "" with no reader
    score: float  # the reader's; with no reader, the detector's
    label: str  # the detector's class
    camera: str
    stamp: float  # of the frame that gave the best view
    source: str  # that frame's name, if it was given one
    box_xyxy: np.ndarray  # in that frame
    position: np.ndarray  # (3,) in the world; NaN while unknown
    covariance: np.ndarray = field(repr=False)  # (3, 3)
    joined: tuple[int, ...]  # the ids of earlier items that turned out to be this one
    picture: Picture = field(repr=False)

    @property
    def image(self) -> np.ndarray:
        """The best view: BGR, at the camera's resolution, and straightened."""
        return self.picture()


class Pictures:
    """Keeps pictures in a temporary file, so that memory does not grow with them."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as any item does
        weakref.finalize(self, self._file.close)

    def keep(self, image: np.ndarray) -> Picture:
        data, start = cv2.imencode(".png", image)[1].tobytes(), self._file.tell()
        length = self._file.write(data)
        self._file.flush()
        return lambda: self._read(start, length)

    def _read(self, start: int, length: int) -> np.ndarray:
        data = np.frombuffer(os.pread(self._file.fileno(), length, start), np.uint8)
        return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
