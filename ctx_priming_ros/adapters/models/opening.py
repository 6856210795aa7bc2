"""Turns what a user types for `model:=` or `--model` into a detector."""

import importlib
import importlib.util
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ctx_priming_ros.adapters.models.classes import Classes, Names, Naming, listed
from ctx_priming_ros.adapters.models.form import Candidates
from ctx_priming_ros.adapters.models.model import ULTRALYTICS_FILES, Model, load_model
from ctx_priming_ros.adapters.results import ask, canvas_of, hint_level, transformers
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.names import is_among
from ctx_priming_ros.core.runtime import one_line
from ctx_priming_ros.detections import Detections

Choice = Callable[[Detections], Detections]


@contextmanager
def blaming(title: str) -> Iterator[None]:
    """Whatever a user's code raises becomes one line, with the place that raised it."""
    try:
        yield
    except PrimingError as error:
        raise PrimingError(f"{title}: {error}") from error
    except (Exception, SystemExit) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        ours = last.filename.startswith("<") or last.filename == __file__
        place = "" if ours else f" ({last.filename}, line {last.lineno})"
        raise PrimingError(f"{title}: {type(error).__name__}: {one_line(error)}{place}") from error


class Wrapped:
    """Any detector, made to behave as a `Model`: it gives `Detections`, and fails with `PrimingError`."""

    def __init__(self, title: str, detector: Callable[..., Any], least_score: float, choose: Choice) -> None:
        self._title, self._detector, self._least_score, self._choose = title, detector, least_score, choose
        self.canvas = canvas_of(detector)

    def __call__(self, image: np.ndarray) -> Detections:
        with blaming(self._title):
            return self._choose(Detections.of(ask(self._detector, image, self._least_score)))

    def __repr__(self) -> str:
        return self._title


def is_callable_name(text: str | PathLike[str]) -> bool:
    """Whether this is MODULE:NAME or FILE.py:NAME, and not a model's file."""
    match = re.fullmatch(r"(.+\.py|[\w.-]+):[\w.]*", str(text))
    return bool(match) and not Path(text).is_file()


def _module(place: str) -> ModuleType:
    path = Path(place).expanduser().absolute()
    folder = str(path.parent if place.endswith(".py") else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    if not place.endswith(".py"):
        return importlib.import_module(place)
    if not path.is_file():
        raise PrimingError("there is no such file")
    # Under its own name, a file could be taken for a module that is already imported.
    spec = importlib.util.spec_from_file_location(f"_detector_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def import_callable(text: str) -> Callable[..., Any]:
    """What MODULE:NAME or FILE.py:NAME names; for a class, an object of it. Call it inside `blaming`."""
    place, _, name = text.rpartition(":")
    if not place or not name:
        raise PrimingError("expected MODULE:NAME or FILE.py:NAME")
    found: Any = _module(place)
    for part in name.split("."):
        found = getattr(found, part)
    found = found() if isinstance(found, type) else found
    if not callable(found):
        raise PrimingError(f"it is a {type(found).__name__}, which cannot be called")
    return found


def _imported(text: str, names: Names, classes: Classes) -> tuple[Callable[..., Any], Choice]:
    if names:
        raise PrimingError("`names` is for a model's file; a callable names its own classes")
    detector, wanted = import_callable(text), listed(classes)
    if transformers.lacks_words(detector):
        if not wanted:
            raise PrimingError("a zero-shot pipeline needs `classes`, the words for what to find")
        detector = partial(detector, candidate_labels=wanted)

    def choose(found: Detections) -> Detections:
        numbers = found.data.get("class_id", found.classes)
        pairs = zip(found.classes, numbers, strict=True)
        return found[np.array([is_among(a, wanted) or is_among(b, wanted) for a, b in pairs], bool)]

    return detector, choose if wanted else lambda found: found


def _ultralytics(
    path: Path, names: Names, classes: Classes, threads: int
) -> tuple[Callable[..., Any], Choice]:
    if not path.is_file():  # Ultralytics would try to download it
        raise PrimingError("there is no such file")
    if not importlib.util.find_spec("ultralytics"):
        raise PrimingError(f"a {path.suffix} file needs `pip install ultralytics`; an ONNX export does not")
    model = importlib.import_module("ultralytics").YOLO(path)
    Detections.of(ask(model, np.zeros((320, 320, 3), np.uint8)))  # it starts here, and a classifier fails
    if threads:  # only now, since Ultralytics chooses a number as it starts
        importlib.import_module("torch").set_num_threads(threads)
    naming = Naming(tuple(model.names.values()), len(model.names), names, classes)

    def choose(found: Detections) -> Detections:
        numbers = found.data["class_id"]
        rows = naming.kept(Candidates(found.boxes_xyxy, found.scores, numbers, found.corners), None)
        return found[rows].replace(classes=naming.labels[numbers[rows]])

    return model, choose


def open_detector(
    text: str | PathLike[str],
    names: Names = None,
    classes: Classes = None,
    threads: int = 1,
    min_score: float = 0.5,
    backend: str = "auto",
) -> Model | Wrapped:
    """An ONNX file, an Ultralytics `.pt` or `.engine` file, MODULE:NAME or FILE.py:NAME.

    `min_score` is the tracker's: the detector also gives the weaker boxes that serve it as hints.
    """
    title, least_score = str(text), hint_level(min_score)
    if is_callable_name(text):
        with blaming(title):
            detector, choose = _imported(title, names, classes)
            return Wrapped(title, detector, least_score, choose)
    if Path(text).suffix.lower() in ULTRALYTICS_FILES:
        with blaming(title):
            detector, choose = _ultralytics(Path(text).expanduser(), names, classes, threads)
            return Wrapped(title, detector, least_score, choose)
    return load_model(text, names, classes, threads, least_score, backend)
