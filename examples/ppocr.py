"""A real detector behind the prior: PP-OCR's text detector. Needs `pip install rapidocr onnxruntime`.

Usage: python examples/ppocr.py PHOTO...
"""

import sys
import time

import cv2
import numpy as np
from rapidocr import RapidOCR

from ctx_priming_ros import Primer


class TextDetector:
    """BGR image in; (N, 4) xyxy boxes and (N,) scores out."""

    def __init__(self, threads: int = 1) -> None:
        self._engine = RapidOCR(
            params={
                # By default a small input is enlarged to 736 pixels, which would undo the saving.
                "Det.limit_side_len": 32,
                "Global.use_vertical_padding": False,
                "Global.use_cls": False,
                "Global.use_rec": False,
                "Global.log_level": "critical",
                "EngineConfig.onnxruntime.intra_op_num_threads": threads,
                "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
            }
        )

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        result = self._engine(image)
        if result.boxes is None:
            return np.zeros((0, 4)), np.zeros(0)
        corners = np.asarray(result.boxes, float)
        return np.hstack([corners.min(1), corners.max(1)]), np.asarray(result.scores, float)


def main(paths: list[str]) -> None:
    primer, detector = Primer.load(), TextDetector()
    for path in paths:
        image = cv2.imread(path)
        start = time.perf_counter()
        prior = primer.prime(image)
        boxes, scores = prior.detect(detector, image)
        middle = time.perf_counter()
        everything, _ = detector(image)
        print(
            f"{path}: {len(boxes)} words in {(middle - start) * 1e3:.0f} ms with the prior, "
            f"{len(everything)} in {(time.perf_counter() - middle) * 1e3:.0f} ms without"
        )
        for box, score in zip(boxes, prior.rescore(boxes, scores), strict=True):
            print(f"  {box.round().astype(int).tolist()} {score:.2f}")


if __name__ == "__main__":
    main(sys.argv[1:])
