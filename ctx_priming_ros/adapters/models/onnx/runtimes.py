"""Runs an ONNX file: with onnxruntime where it is installed, and else with OpenCV."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from ctx_priming_ros.adapters.models.onnx.file import OnnxFile
from ctx_priming_ros.adapters.models.onnx.opencv import Graph
from ctx_priming_ros.core.errors import PrimingError

BACKENDS = ("auto", "onnxruntime", "opencv")
Runner = Callable[[np.ndarray], Sequence[np.ndarray]]


def _providers(available: Sequence[str], fixed: bool) -> list[str]:
    """Azure's is a client for a web service, and TensorRT builds a new engine for each size."""
    unwanted = ("Azure",) if fixed else ("Azure", "Tensorrt")
    return [provider for provider in available if not provider.startswith(unwanted)]


def _onnxruntime(path: Path, file: OnnxFile, threads: int) -> tuple[Runner, str]:
    try:
        import onnxruntime
    except ImportError as error:
        raise PrimingError(f"onnxruntime cannot be imported ({error}): `pip install onnxruntime`") from error
    port, options = file.inputs[0], onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # other nodes need the cores
    providers = _providers(onnxruntime.get_available_providers(), all(port.shape[2:]))
    try:
        session = onnxruntime.InferenceSession(str(path), options, providers)
    except Exception as error:  # its errors have no other common base
        raise PrimingError(
            f"onnxruntime {onnxruntime.__version__} cannot load it; a newer one may: {error}"
        ) from error

    def run(blob: np.ndarray) -> Sequence[np.ndarray]:
        try:
            return session.run(None, {port.name: blob.astype(port.dtype, copy=False)})
        except Exception as error:
            raise PrimingError(f"onnxruntime cannot run it on {blob.shape}: {error}") from error

    return run, f"onnxruntime ({session.get_providers()[0].removesuffix('ExecutionProvider')})"


def _opencv(file: OnnxFile) -> tuple[Runner, str]:
    name = f"OpenCV {cv2.__version__}"

    def refusal(error: ValueError) -> PrimingError:
        return PrimingError(f"{name} cannot run it ({error}); `pip install onnxruntime` may")

    try:
        graph = Graph(file)
    except ValueError as error:
        raise refusal(error) from error

    def run(blob: np.ndarray) -> Sequence[np.ndarray]:
        try:
            return graph(blob)
        except ValueError as error:
            raise refusal(error) from error

    return run, name


def start(path: Path, file: OnnxFile, backend: str, threads: int) -> tuple[Runner, str]:
    """A function from the input to the outputs, and the name of what runs it."""
    if backend == "onnxruntime" or (backend == "auto" and find_spec("onnxruntime")):
        return _onnxruntime(path, file, threads)
    return _opencv(file)
