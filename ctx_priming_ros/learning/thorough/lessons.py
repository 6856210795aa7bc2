"""Turns labelled scenes and unlabelled photos into what the network is tuned on."""

from collections.abc import Sequence

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from ctx_priming_ros.core.grid import from_bytes, resample, size_of
from ctx_priming_ros.learning.scenes import Scene
from ctx_priming_ros.learning.thorough.crops import Lesson
from ctx_priming_ros.prior.regions import STEPS_PER_CELL

USUAL_CELLS = 16  # an object smaller than this many cells has them weighted up
CORE = 0.5  # the share of a box's sides that is wholly target
FILLED = 0.85  # a label that fills this much of its box is taken to be the box
GUESS_WEIGHT = 0.5  # of a label that the teacher guessed


def _weights(scene: Scene, label: str) -> tuple[np.ndarray, np.ndarray]:
    """How much each place counts as the target, and as background.

    A box's rim is mostly background, and taught as target it would spread the map far beyond the object.
    An outline is taken as it is.
    """
    truth = scene.truth[label]
    inside = from_bytes(truth.mask)
    target, weighted = np.zeros((2, *inside.shape), np.float32)
    x, y = (np.arange(n) + 0.5 for n in size_of(inside))
    for x0, y0, x1, y1 in truth.boxes * np.tile(np.divide(size_of(inside), scene.size), 2):
        across, down = (np.abs(2 * at - a - b) / max(b - a, 2) for at, a, b in ((x, x0, x1), (y, y0, y1)))
        out = np.maximum(across, down[:, None])  # 0 in the middle, and 1 on the box
        boxed = inside[out < 1].mean() > FILLED
        mine = np.clip((1 - out) / (1 - CORE), 0, 1) ** 2 if boxed else inside * (out < 1)
        cells = (x1 - x0) * (y1 - y0) / STEPS_PER_CELL**2
        target = np.maximum(target, mine)
        weighted = np.maximum(weighted, mine * np.clip(np.sqrt(USUAL_CELLS / cells), 0.15, 3))
    return weighted, (1 - target) * (1 if truth.ignored is None else truth.ignored < 128)


def _with_weight(features: np.ndarray) -> np.ndarray:
    return np.dstack([features, np.full(features.shape[:2], features.any(), np.float32)])


def labelled(scene: Scene, image: np.ndarray, features: np.ndarray, labels: Sequence[str]) -> Lesson:
    """`features` are all 0 for a photo that the teacher did not see."""
    positive, negative = zip(*(_weights(scene, label) for label in labels), strict=True)
    truth = np.dstack([*positive, *negative]).astype(np.float32)
    truth = cv2.blur(truth, (3, 3))  # a cell is three of its pixels wide
    boxes = np.concatenate([scene.truth[label].boxes for label in labels])
    return Lesson(
        image, boxes * np.tile(np.divide(size_of(image), scene.size), 2), truth, _with_weight(features)
    )


def guessed(
    taught: Sequence[Lesson], images: Sequence[np.ndarray], features: Sequence[np.ndarray]
) -> list[Lesson]:
    """Lessons from unlabelled photos, labelled by what the teacher's features say in the labelled ones."""
    if not images:
        return []
    taught = [lesson for lesson in taught if lesson.features.any()]
    samples = np.concatenate([t.features[..., :-1].reshape(-1, features[0].shape[2]) for t in taught])
    targets, probes = taught[0].truth.shape[2] // 2, []
    for target in range(targets):
        positive, negative = (
            np.concatenate([resample(t.truth[..., c].copy(), size_of(t.features)).ravel() for t in taught])
            for c in (target, targets + target)
        )
        on, off = np.flatnonzero(positive > 0), np.flatnonzero(negative > 0.9)[::4]
        weights = np.r_[positive[on], 4 * negative[off]]
        probe = LogisticRegression(C=0.05, max_iter=300)
        probes.append(probe.fit(samples[np.r_[on, off]], np.arange(len(weights)) < len(on), weights))
    lessons = []
    for image, grid in zip(images, features, strict=True):
        chances = np.column_stack([p.predict_proba(grid.reshape(-1, grid.shape[2]))[:, 1] for p in probes])
        truth = GUESS_WEIGHT * np.hstack([chances, 1 - chances]).reshape(*grid.shape[:2], -1)
        lessons.append(Lesson(image, np.zeros((0, 4)), truth.astype(np.float32), _with_weight(grid)))
    return lessons
