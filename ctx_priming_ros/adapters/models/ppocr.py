"""PP-OCR's text detectors: a map, as large as the input, of each word's shrunken core."""

import cv2
import numpy as np

from ctx_priming_ros.adapters.models.form import Candidates, Form, Outputs
from ctx_priming_ros.adapters.models.trial import Trial, prove_scores
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.core.runtime import OpenCVSession

CORE_LEVEL = 0.3
LEAST_MEAN = 0.5
GROWTH = 1.6  # a core grows on each side by this many times its area over its perimeter
LEAST_SIDE = 3


def _read(outputs: Outputs, size: Size, least: float) -> Candidates:
    chances, corners, scores = outputs[0][0, 0], [], []
    cores = (chances > CORE_LEVEL).astype(np.uint8)
    for outline in cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        centre, sides, angle = cv2.minAreaRect(outline)
        sides, (x, y, width, height) = np.add(sides, 1), cv2.boundingRect(outline)
        window = np.s_[y : y + height, x : x + width]
        score = cv2.mean(chances[window], cores[window])[0]
        if sides.min() >= LEAST_SIDE and score > max(least, LEAST_MEAN):
            grown = sides + GROWTH * sides.prod() / sides.sum()
            corners.append(cv2.boxPoints((centre, grown.tolist(), angle)) + 0.5)
            scores.append(score)
    points = np.reshape(corners, (-1, 4, 2))
    boxes = np.hstack([points.min(1), points.max(1)])
    return Candidates(boxes, np.array(scores), np.zeros(len(scores), int), points)


def recognised(trial: Trial) -> Form | None:
    shapes = [output.shape for output in trial.outputs]
    if shapes != [(1, 1, *trial.size[::-1])] or trial.session.inputs[0].name != "x":  # Paddle's name
        return None
    if isinstance(trial.session, OpenCVSession) and cv2.getVersionMajor() < 5:
        raise trial.session.refusal("OpenCV 4 gives wrong maps for PP-OCR")
    prove_scores("PP-OCR", trial.outputs[0])
    return Form("PP-OCR", _read, 1, None, rgb=False, scale=1 / 127.5, mean=127.5, names=("text",))
