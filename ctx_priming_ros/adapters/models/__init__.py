"""Detectors in ONNX files. A further family is one file with a `recognised`, listed in FAMILIES."""

from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros.adapters.models import ppocr, ultralytics, yolox
from ctx_priming_ros.adapters.models.classes import Classes, Names, names_for, numbers_of
from ctx_priming_ros.adapters.models.form import Form, Outputs, Trial, unsuppressed
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import Frame, check_size
from ctx_priming_ros.core.grid import Size, padded, size_of
from ctx_priming_ros.core.runtime import Session, UnsupportedError, open_session
from ctx_priming_ros.detections import Detections

FAMILIES = (ultralytics, yolox, ppocr)
KNOWN = "Ultralytics' exports (v5, v8 and later, with or without NMS), YOLOX's and PP-OCR's text detectors"
TRIAL_SIZE = (320, 192)  # for a free input; not square, so that the grids can be told apart
MIN_SCORE = 0.25


def _open(path: Path, backend: str, threads: int) -> Session:
    if not path.is_file():
        raise PrimingError("there is no such file")
    if path.suffix == ".pt":
        raise PrimingError("it is not an ONNX file. Export it: `yolo export model=FILE format=onnx`")
    return open_session(path, backend, threads)


def _canvas(file: Session) -> Size | None:
    shape, dtype = (file.inputs[0].shape, file.inputs[0].dtype) if len(file.inputs) == 1 else ((), None)
    if len(shape) != 4 or shape[0] not in (1, None) or shape[1] not in (1, 3):
        raise PrimingError("expected one input of shape (1, 3, height, width), for one image at a time")
    if dtype not in (np.float32, np.float16):
        raise PrimingError("expected an input of floats")
    return check_size(shape[3], shape[2]) if shape[2] and shape[3] else None


class Model:
    """A BGR image in, `Detections` out. An image is shrunk to fit a fixed input, and never enlarged."""

    def __init__(
        self, path: Path, names: Names, classes: Classes, threads: int, min_score: float, backend: str
    ) -> None:
        self._arguments = (path, names, classes, threads, min_score, backend)
        self.path, self.min_score, file = path, min_score, _open(path, backend, threads)
        inputs, outputs = (", ".join(map(str, ports)) for ports in (file.inputs, file.outputs))
        try:
            self.canvas = _canvas(file)  # the input's width and height, or None if they are free
            self._channels = file.inputs[0].shape[1] or 3
            self._runner, self.runtime = file, file.runtime
            self._form = self._recognise(file)
        except UnsupportedError:
            raise
        except PrimingError as error:
            raise PrimingError(f"{str(error).rstrip('. ')}. Input: {inputs}. Output: {outputs}") from error
        self.family, self.names = self._form.name, names_for(self._form, names)
        self._wanted = numbers_of(self.names, classes)
        self._labels = np.array(self.names, str)
        self._groups = np.unique(self._labels, return_inverse=True)[1]  # one name is one class

    def __reduce__(self) -> tuple[type["Model"], tuple[object, ...]]:
        """A copy, as in another process, opens the file again."""
        return Model, self._arguments

    def _run(self, blob: np.ndarray) -> Outputs:
        return [np.asarray(output, np.float32) for output in self._runner(blob)]

    def _recognise(self, file: Session) -> Form:
        size = self.canvas or TRIAL_SIZE
        trial = Trial(file, size, self._run(np.full((1, self._channels, *size[::-1]), 0.5, np.float32)))
        if trial.outputs and all(output.shape[:1] == (1,) for output in trial.outputs):
            for family in FAMILIES:
                if form := family.recognised(trial):
                    return form
        shapes = " and ".join(str(output.shape) for output in trial.outputs)
        raise PrimingError(f"for a {size[0]}x{size[1]} image it gives {shapes}, unlike {KNOWN}")

    def _blob(self, image: np.ndarray) -> np.ndarray:
        planes = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)] if self._channels == 1 else cv2.split(image)
        blob = np.array(planes[::-1] if self._form.rgb else planes, np.float32)[None]
        if self._form.mean:
            blob -= self._form.mean
        if self._form.scale != 1:
            blob *= self._form.scale
        return blob

    def __call__(self, image: np.ndarray | Frame) -> Detections:
        frame = Frame.of(image)
        scale = min(1, *np.divide(self.canvas or frame.size, frame.size))
        width, height = (max(1, round(side * scale)) for side in frame.size)
        shown = padded(frame.bgr((width, height)), self.canvas or self._form.stride)
        found = self._detect(shown)
        if scale < 1:
            found = found.moved(np.divide(frame.size, (width, height)), 0)
        found = found.cut_to((0, 0, *frame.size)).replace(size=frame.size)
        on_image = (found.boxes_xyxy[:, 2:] > found.boxes_xyxy[:, :2]).all(1)
        return found if on_image.all() else found[on_image]

    def _detect(self, image: np.ndarray) -> Detections:
        found = self._form.read(self._run(self._blob(image)), size_of(image), self.min_score)
        if found.numbers.max(initial=0) >= len(self.names):
            raise PrimingError(f"{self.path}: found class {found.numbers.max()} of {len(self.names)} named")
        rows = np.argsort(-found.scores, kind="stable")
        if self._form.overlap is not None and len(rows):
            rows = unsuppressed(found, self._groups[found.numbers], self._form.overlap)
        rows = rows[np.isin(found.numbers[rows], self._wanted) & np.isfinite(found.boxes_xyxy[rows]).all(1)]
        return Detections(
            found.boxes_xyxy[rows],
            found.scores[rows],
            self._labels[found.numbers[rows]],
            corners=None if found.corners is None else found.corners[rows],
            data={"class_id": found.numbers[rows]},
            **found.details(rows),
        )

    def __repr__(self) -> str:
        size = "any size" if self.canvas is None else "x".join(map(str, self.canvas))
        return f"{self.path.name} ({self.family}, {size}) on {self.runtime}"


def load_model(
    path: str | PathLike[str],
    names: Names = None,
    classes: Classes = None,
    threads: int = 1,
    min_score: float = MIN_SCORE,
    backend: str = "auto",
) -> Model:
    """The detector in an ONNX file. `names` replaces the classes' names, and `classes` keeps only some."""
    if not 0 <= min_score <= 1 or threads < 0:
        raise PrimingError(f"expected min_score from 0 to 1 and threads from 0, got {min_score}, {threads}")
    try:
        return Model(Path(path).expanduser(), names, classes, threads, min_score, backend)
    except PrimingError as error:
        raise PrimingError(f"{path}: {error}") from error
