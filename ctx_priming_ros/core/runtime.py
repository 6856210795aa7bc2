"""Runs an ONNX network whole: on onnxruntime, and failing that on OpenCV's dnn."""

import sys
import sysconfig
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.core.errors import PrimingError

BACKENDS = ("auto", "opencv", "onnxruntime", "onnxruntime_cuda")
CPU, CUDA, TENSORRT, AZURE = (f"{name}ExecutionProvider" for name in ("CPU", "CUDA", "Tensorrt", "Azure"))
# By default CUDA times every convolution algorithm again for each new input size.
PROVIDER_OPTIONS = {CUDA: {"cudnn_conv_algo_search": "HEURISTIC"}}
DTYPES = {"float": np.float32, "float16": np.float16, "int32": np.int32, "int64": np.int64}
TOO_NEW = ("Unsupported model IR version", "official support for domain", "NOT_IMPLEMENTED")
GPU_PACKAGE = '"onnxruntime-gpu[cuda,cudnn]"'
NOT_ONNX = "it is not a whole ONNX file"


class UnsupportedError(PrimingError):
    """The file may be sound, but this runtime is missing or too old for it."""


def pip_command(package: str, *flags: str) -> str:
    """What installs a package beside this Python's numpy, which a ROS distro's OpenCV needs as it is."""
    managed = (
        sys.prefix == sys.base_prefix and Path(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED").exists()
    )
    words = [package, f"numpy=={np.__version__}", *flags, *["--user", "--break-system-packages"] * managed]
    return f"`pip install {' '.join(words)}`"


def onnxruntime_cure() -> str:
    if find_spec("onnxruntime"):
        return f"run {pip_command('onnxruntime', '--upgrade')}, and set no backend"
    where = " under Python 3.14, if it has no build for this one" * (sys.version_info >= (3, 15))
    return f"run {pip_command('onnxruntime')}{where}"


def one_line(error: BaseException) -> str:
    """An error's message, without OpenCV's source paths or a graph's worth of detail."""
    return " ".join(str(getattr(error, "err", None) or error).replace("> ", " ").split())[:200]


@dataclass(frozen=True)
class Port:
    """An input or an output."""

    name: str
    dtype: type | None
    shape: tuple[int | None, ...]  # None where a size is free

    @staticmethod
    def of(name: str, element: str, sizes: Iterable[object]) -> "Port":
        shape = tuple(size if isinstance(size, int) and size > 0 else None for size in sizes)
        return Port(name, DTYPES.get(element), shape)

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(str(size or '?') for size in self.shape)})"


class OnnxRuntimeSession:
    def __init__(
        self, model: Path | bytes, threads: int, cuda: bool = False, accelerate: bool = False
    ) -> None:
        try:
            import onnxruntime
        except ImportError as error:
            raise UnsupportedError(f"onnxruntime cannot be imported; {onnxruntime_cure()}") from error
        available = onnxruntime.get_available_providers()
        if cuda and CUDA not in available:
            raise PrimingError(f"backend onnxruntime_cuda needs CUDA and {pip_command(GPU_PACKAGE)}")
        wanted = [CUDA] if cuda else [name for name in available if name != AZURE] if accelerate else [CPU]
        providers = [(name, PROVIDER_OPTIONS.get(name, {})) for name in wanted]
        if CUDA in wanted and hasattr(onnxruntime, "preload_dlls"):  # finds the CUDA that pip installed
            onnxruntime.preload_dlls()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.enable_mem_pattern = False  # it keeps a second copy of every buffer
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # other nodes need the cores
        try:
            source = model if isinstance(model, bytes) else str(model)
            session = onnxruntime.InferenceSession(
                source, options, [p for p in providers if p[0] != TENSORRT]
            )
            self.inputs, self.outputs = (
                [Port.of(port.name, port.type.removeprefix("tensor(")[:-1], port.shape) for port in ports]
                for ports in (session.get_inputs(), session.get_outputs())
            )
            self.metadata: dict[str, str] = session.get_modelmeta().custom_metadata_map
            # TensorRT builds a new engine for each input size.
            if TENSORRT in wanted and all(all(port.shape[1:]) for port in self.inputs):
                session.set_providers(providers)
        except Exception as error:  # its errors have no other common base
            if any(sign in str(error) for sign in TOO_NEW):
                problem = f"onnxruntime {onnxruntime.__version__} cannot load it ({one_line(error)})"
                raise UnsupportedError(f"{problem}; {onnxruntime_cure()}") from error
            raise PrimingError(f"{NOT_ONNX}: {one_line(error)}") from error
        if cuda and CUDA not in session.get_providers():  # onnxruntime falls back on the CPU by itself
            raise PrimingError(f"CUDA did not start; check the driver, and run {pip_command(GPU_PACKAGE)}")
        self._session = session
        self.runtime = f"onnxruntime ({session.get_providers()[0].removesuffix('ExecutionProvider')})"

    def __call__(self, *arrays: np.ndarray, outputs: Sequence[str] = ()) -> list[np.ndarray]:
        """An array for each input in; the named outputs, or all of them, out."""
        try:
            feed = {p.name: np.asarray(array, p.dtype) for p, array in zip(self.inputs, arrays, strict=True)}
            return list(self._session.run(list(outputs), feed))
        except Exception as error:
            raise PrimingError(
                f"onnxruntime cannot run it on {arrays[0].shape}: {one_line(error)}"
            ) from error


@dataclass(frozen=True)
class Description:
    inputs: list[Port]
    outputs: list[Port]
    metadata: dict[str, str]


def _described(model: Path | bytes) -> Description | OnnxRuntimeSession:
    """OpenCV tells neither a file's input size nor its metadata, so another library must."""
    try:
        import onnx
    except ImportError:
        return OnnxRuntimeSession(model, threads=1)

    def port(info: Any) -> Port:
        tensor = info.type.tensor_type
        element = onnx.TensorProto.DataType.Name(tensor.elem_type).lower()
        return Port.of(info.name, element, (size.dim_value for size in tensor.shape.dim))

    try:
        source = model if isinstance(model, bytes) else str(model)
        onnx.checker.check_model(source)  # OpenCV crashes on many a damaged graph
        file = onnx.load_from_string(model if isinstance(model, bytes) else model.read_bytes())
        for info in [*file.graph.input, *file.graph.value_info, *file.graph.output]:
            for size in info.type.tensor_type.shape.dim:
                if size.dim_value < 0:  # Paddle's mark for a free size, on which onnx 1.23 aborts
                    size.Clear()
        onnx.shape_inference.infer_shapes(file, check_type=True, strict_mode=True)
        weights = {weight.name for weight in file.graph.initializer}
        inputs = [port(info) for info in file.graph.input if info.name not in weights]
        outputs = [port(info) for info in file.graph.output]
    except Exception as error:  # onnx's and protobuf's errors have no other common base
        problem = f"{NOT_ONNX}, or onnx {onnx.__version__} is too old for it ({one_line(error)})"
        raise UnsupportedError(f"{problem}; {onnxruntime_cure()}") from error
    return Description(inputs, outputs, {entry.key: entry.value for entry in file.metadata_props})


class OpenCVSession:
    """With `outputs` named in each call, a network of one input runs with no library but OpenCV."""

    runtime = f"OpenCV {cv2.__version__}"

    def __init__(self, model: Path | bytes) -> None:
        self._model = model

    @cached_property
    def _description(self) -> Description | OnnxRuntimeSession:
        return _described(self._model)

    @property
    def inputs(self) -> list[Port]:
        return self._description.inputs

    @property
    def outputs(self) -> list[Port]:
        return self._description.outputs

    @property
    def metadata(self) -> dict[str, str]:
        return self._description.metadata

    @cached_property
    def _net(self) -> Any:
        model = self._model
        return cv2.dnn.readNetFromONNX(
            np.frombuffer(model, np.uint8) if isinstance(model, bytes) else str(model)
        )

    def __call__(self, *arrays: np.ndarray, outputs: Sequence[str] = ()) -> list[np.ndarray]:
        names = [port.name for port in self.inputs] if len(arrays) > 1 else [""]
        try:
            for name, array in zip(names, arrays, strict=True):
                self._net.setInput(array, name)
            return list(self._net.forward(list(outputs) or [port.name for port in self.outputs]))
        except cv2.error as error:
            raise self.refusal(one_line(error)) from error

    def refusal(self, cause: str) -> UnsupportedError:
        return UnsupportedError(f"{self.runtime} cannot run it ({cause}); {onnxruntime_cure()}")


Session = OnnxRuntimeSession | OpenCVSession


def open_session(
    model: Path | bytes, backend: str = "auto", threads: int = 1, accelerate: bool = True
) -> Session:
    """`threads` is for onnxruntime, which with `accelerate` uses every provider that is installed."""
    if backend not in BACKENDS:
        raise PrimingError(f"backend must be one of {', '.join(BACKENDS)}, not {backend!r}")
    if backend != "opencv":
        try:
            return OnnxRuntimeSession(model, threads, backend == "onnxruntime_cuda", accelerate)
        except UnsupportedError:
            if backend != "auto":
                raise
    return OpenCVSession(model)
