"""Loads a library that is built on numpy, and names the cure if it was built for another."""

import importlib
import io
import sys
from contextlib import redirect_stderr
from types import ModuleType, TracebackType

import numpy as np

MISMATCH = ("numpy.core.multiarray failed to import", "numpy.dtype size changed", "_ARRAY_API not found")


def load(name: str) -> ModuleType:
    """Import a module. Under the wrong numpy, raise an ImportError that shows as one line."""
    try:
        with redirect_stderr(io.StringIO()) as said:  # numpy prints a page on the way
            module = importlib.import_module(name)
    except (ImportError, ValueError, AttributeError) as error:
        if any(sign in str(error) for sign in MISMATCH):
            raise _short(
                f"numpy {np.__version__} in {np.__path__[0]} hides the numpy 1 that the system's OpenCV "
                'and scikit-learn were built for; run `pip install "numpy<2"`'
            ) from None
        if isinstance(error, ModuleNotFoundError) and error.name == "cv2":
            raise _short(
                "OpenCV is missing; run `apt install python3-opencv` or `pip install opencv-python-headless`"
            ) from None
        raise
    if said.getvalue():
        sys.stderr.write(said.getvalue())
    return module


def _short(message: str) -> ImportError:
    """An error that, if nobody catches it, is shown without its traceback."""
    problem, usual = ImportError(message), sys.excepthook

    def show(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if error is problem:
            error, trace = error.with_traceback(None), None
        usual(kind, error, trace)

    sys.excepthook = show
    return problem
