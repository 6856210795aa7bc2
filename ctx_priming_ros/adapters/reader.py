"""PP-OCR's text recognisers: a picture of one line in, its text and a score out."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros.adapters.models.opening import blaming, import_callable, is_callable_name
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.runtime import open_session

Reader = Callable[[np.ndarray], tuple[str, float]]

HEIGHT = 48  # pixels, where the file leaves it free
WIDTHS = (16, 1600)


class Recogniser:
    def __init__(self, path: Path, characters: Path | None, backend: str, threads: int) -> None:
        if not path.is_file():
            raise PrimingError("there is no such file")
        self.path, self._session = path, open_session(path, backend, threads)
        shapes = [port.shape for port in self._session.inputs]
        if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][0] not in (1, None) or shapes[0][1] != 3:
            raise PrimingError("expected a text recogniser, with one input of shape (1, 3, height, width)")
        self._height, self._width = shapes[0][2] or HEIGHT, shapes[0][3]
        trial = self._chances(np.zeros((self._height, 2 * self._height, 3), np.uint8))
        if (
            trial.ndim != 2
            or not trial.size
            or not (trial.min() >= 0 and np.allclose(trial.sum(1), 1, 0, 0.02))
        ):
            raise PrimingError(
                "expected a text recogniser, which gives each character's chance at each step. "
                "Of PP-OCR's files, that is the one with `rec` in its name"
            )
        listed = _lines(characters) if characters else self._session.metadata.get("character")
        if not listed:
            raise PrimingError("it does not list its characters; give its dictionary file as `characters`")
        # The first class is CTC's blank. Most dictionaries leave out the space, which is the last.
        lines = [line.strip(" \t\r") or line[:1] for line in listed.rstrip(" \t\r\n").split("\n")]
        self._characters = ["", *lines, " "]
        self._classes = trial.shape[1]
        if len(self._characters) - self._classes not in (0, 1):
            count = len(self._characters) - 2
            raise PrimingError(f"it has {self._classes} classes, which a list of {count} does not fit")

    def __repr__(self) -> str:
        return f"{self.path.name} (PP-OCR, {len(self._characters) - 1} characters, {self._session.runtime})"

    def __call__(self, image: np.ndarray) -> tuple[str, float]:
        """The text on a BGR picture of one line, and the mean of its characters' chances."""
        frame = Frame.of(image)
        chances = self._chances(frame.bgr(frame.size))
        if chances.shape[1:] != (self._classes,):
            raise PrimingError(f"{self.path}: it is no text recogniser, as its classes depend on the picture")
        best = chances.argmax(1)
        steps = np.flatnonzero((best > 0) & (np.diff(best, prepend=0) != 0))
        text = "".join(self._characters[index] for index in best[steps]).strip()
        return text, float(chances[steps, best[steps]].mean()) if text else 0.0

    def _chances(self, image: np.ndarray) -> np.ndarray:
        least, most = WIDTHS
        width = min(max(round(self._height * image.shape[1] / image.shape[0]), least), self._width or most)
        blob = cv2.dnn.blobFromImage(image, 1 / 127.5, (width, self._height), (127.5,) * 3)
        padding = (self._width or width) - width
        return np.asarray(self._session(np.pad(blob, [(0, 0)] * 3 + [(0, padding)]))[0][0])


def _lines(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise PrimingError(f"its dictionary {path} cannot be read as UTF-8 text: {error}") from error


def _call(title: str, reader: Reader, image: np.ndarray) -> tuple[str, float]:
    with blaming(title):
        return reader(image)


def load_reader(
    path: str | PathLike[str],
    characters: str | PathLike[str] | None = None,
    backend: str = "auto",
    threads: int = 1,
) -> Reader:
    """Open a PP-OCR recogniser, or MODULE:NAME. `characters` is its dictionary, if the model holds none."""
    with blaming(str(path)):
        if is_callable_name(path):
            return partial(_call, str(path), import_callable(str(path)))
        dictionary = Path(characters).expanduser() if characters else None
        return Recogniser(Path(path).expanduser(), dictionary, backend, threads)
