"""The time that `load_model`'s detectors take for a 640x384 image, on each runtime and one thread."""

import argparse
from functools import partial
from pathlib import Path

import cv2

from benchmarks.common import milliseconds, table
from ctx_priming_ros import load_model
from ctx_priming_ros.demo.street import Street


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    cv2.setNumThreads(1)
    image, rows = Street((640, 384)).render(Street.pose(0)), []
    for path in parser.parse_args().models:
        models = [load_model(path, backend=backend) for backend in ("onnxruntime", "opencv")]
        times = milliseconds(*(partial(model, image) for model in models), repeats=15)
        rows.append([path.stem, *(f"{taken:.0f} ms" for taken in times)])
    table(["Model", *(model.runtime for model in models)], rows)


if __name__ == "__main__":
    main()
