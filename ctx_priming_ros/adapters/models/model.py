"""A detector in an ONNX file, whose family is proved by a trial run."""

from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros.adapters.models import detr, ppocr, ultralytics, yolox
from ctx_priming_ros.adapters.models.classes import Classes, Names, Naming
from ctx_priming_ros.adapters.models.form import Form, Outputs
from ctx_priming_ros.adapters.models.trial import Trial, prove_scores, trial_picture
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import Frame, check_size
from ctx_priming_ros.core.grid import Size, padded, size_of
from ctx_priming_ros.core.runtime import Session, UnsupportedError, open_session
from ctx_priming_ros.detections import Detections

FAMILIES = (detr, ultralytics, yolox, ppocr)
KNOWN = "Ultralytics' exports, YOLOv5, YOLOX, RT-DETR, D-FINE, RF-DETR and PP-OCR's text detectors"
ULTRALYTICS_FILES = (".pt", ".engine")
TRIAL_SIZE = (320, 192)  # for a free input; not square, so that the grids can be told apart
MIN_SCORE = 0.25
MOST_NAN = 0.01  # of an output. A threshold would drop them, and the view would seem clear.


def _open(path: Path, backend: str, threads: int) -> Session:
    if not path.is_file():
        raise PrimingError("there is no such file")
    if path.suffix.lower() in ULTRALYTICS_FILES:
        raise PrimingError(
            "it is not ONNX. Open it with Ultralytics, or run `yolo export model=FILE format=onnx`"
        )
    return open_session(path, backend, threads)


def _canvas(session: Session) -> Size | None:
    images = [port for port in session.inputs if port.name != detr.SIZES]
    shape = images[0].shape if len(images) == 1 and images == session.inputs[:1] else ()
    if len(shape) != 4 or shape[0] not in (1, None) or shape[1] not in (1, 3):
        raise PrimingError("expected one input of shape (1, 3, height, width), for one image at a time")
    if images[0].dtype not in (np.float32, np.float16):
        raise PrimingError("expected an input of floats")
    return check_size(shape[3], shape[2]) if shape[2] and shape[3] else None


class Model:
    """A BGR image in, `Detections` out."""

    def __init__(
        self, path: Path, names: Names, classes: Classes, threads: int, min_score: float | None, backend: str
    ) -> None:
        self._arguments = (path, names, classes, threads, min_score, backend)
        self.path, self._session = path, _open(path, backend, threads)
        self.min_score = MIN_SCORE if min_score is None else min_score
        self._gives_hints = min_score is None
        inputs, outputs = (", ".join(map(str, p)) for p in (self._session.inputs, self._session.outputs))
        try:
            self.canvas = _canvas(self._session)  # the input's width and height, or None if they are free
            self._channels = self._session.inputs[0].shape[1]
            self._form = self._recognise()
        except UnsupportedError:
            raise
        except PrimingError as error:
            raise PrimingError(f"{str(error).rstrip('. ')}. Input: {inputs}. Output: {outputs}") from error
        self._naming = Naming(self._form.names, self._form.class_count, names, classes)
        self.family, self.names, self.runtime = self._form.name, self._naming.names, self._session.runtime

    def __reduce__(self) -> tuple[type["Model"], tuple[object, ...]]:
        """A copy, as in another process, opens the file again."""
        return Model, self._arguments

    def _run(self, blob: np.ndarray) -> Outputs:
        sizes = [np.array([blob.shape[:1:-1]], np.int64)] * (len(self._session.inputs) - 1)
        outputs = self._session(blob, *sizes)
        if not all(isinstance(output, np.ndarray) and output.dtype.kind in "biuf" for output in outputs):
            raise PrimingError("expected outputs that are arrays of numbers")
        return [np.asarray(output, np.float32) for output in outputs]

    def _recognise(self) -> Form:
        size = self.canvas or TRIAL_SIZE
        trial = Trial(self._session, size, self._run(trial_picture(size)[None, : self._channels]))
        if trial.outputs and all(output.shape[:1] == (1,) for output in trial.outputs):
            for family in FAMILIES:
                if form := family.recognised(trial):
                    return form
        shapes = " and ".join(str(output.shape) for output in trial.outputs)
        raise PrimingError(f"for a {size[0]}x{size[1]} image it gives {shapes}, unlike {KNOWN}")

    def _blob(self, image: np.ndarray) -> np.ndarray:
        planes = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)] if self._channels == 1 else cv2.split(image)
        blob = np.array(planes[::-1] if self._form.rgb else planes, np.float32)[None]
        if np.any(self._form.mean):
            blob -= np.float32(self._form.mean).reshape(-1, 1, 1)
        if self._form.scale != 1:
            blob *= np.float32(self._form.scale).reshape(-1, 1, 1)
        return blob

    def _resized(self, frame: Frame) -> np.ndarray:
        if self.canvas and self._form.stretch and frame.size != self.canvas:
            return self._form.stretch(frame.bgr(frame.size), self.canvas)
        scale = min(1, *np.divide(self.canvas or frame.size, frame.size))
        return frame.bgr((max(1, round(frame.size[0] * scale)), max(1, round(frame.size[1] * scale))))

    def __call__(self, image: np.ndarray | Frame) -> Detections:
        return self._detect(Frame.of(image), self.min_score)

    def detect_with_hints(self, image: np.ndarray | Frame, least_score: float) -> Detections:
        """Also the weak boxes that a tracker asks for, unless the model was given a `min_score`."""
        return self._detect(Frame.of(image), least_score if self._gives_hints else self.min_score)

    def _detect(self, frame: Frame, least_score: float) -> Detections:
        size = size_of(image := self._resized(frame))
        shown = padded(image, self.canvas or self._form.input_for(size))
        try:
            found = self._read(self._run(self._blob(shown)), size_of(shown), least_score)
        except PrimingError as error:
            raise PrimingError(f"{self.path}: {error}") from error
        if size != frame.size:
            found = found.moved(np.divide(frame.size, size), 0)
        found = found.cut_to((0, 0, *frame.size)).replace(size=frame.size)
        on_image = (found.boxes_xyxy[:, 2:] > found.boxes_xyxy[:, :2]).all(1)
        return found if on_image.all() else found[on_image]

    def _read(self, outputs: Outputs, size: Size, least_score: float) -> Detections:
        if any(np.count_nonzero(np.isnan(output)) > MOST_NAN * output.size for output in outputs):
            raise PrimingError("its output is NaN; if it is in half precision, export it in full")
        found = self._form.read(outputs, size, least_score)
        prove_scores(self.family, found.scores)  # a trial picture may have shown too little
        rows = self._naming.kept(found, self._form.overlap)
        return Detections(
            found.boxes_xyxy[rows],
            found.scores[rows],
            self._naming.labels[found.numbers[rows]],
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
    min_score: float | None = None,
    backend: str = "auto",
) -> Model:
    """The detector in an ONNX file. `names` replaces the classes' names, and `classes` keeps only some.

    With no `min_score` it drops the boxes under 0.25, but gives a `Focuser` the weaker ones too.
    """
    if not 0 <= (min_score or 0) <= 1 or threads < 0:
        raise PrimingError(f"expected min_score from 0 to 1 and threads from 0, got {min_score}, {threads}")
    try:
        return Model(Path(path).expanduser(), names, classes, threads, min_score, backend)
    except PrimingError as error:
        raise PrimingError(f"{path}: {error}") from error
