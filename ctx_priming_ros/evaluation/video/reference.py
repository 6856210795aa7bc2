"""The objects in a video with no labels: what the detector itself finds, given plenty of time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ctx_priming_ros.core.matching import best_pairs, match, overlapping
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.evaluation.video.subject import SAME_OBJECT, Subject, leaders, merged

SCALES = (1 / 2, 1 / 4)  # beside full size: a detector misses objects that are too large, too
SURE = 0.5
PLAUSIBLE = 0.5  # of the score that makes an object; a weaker box is taken for nothing
FOUND_IOU, RIGHT_IOU = 0.5, 0.4
NEIGHBOUR_IOU, EARLIER_IOU = 0.2, 0.05
OFF_CENTRE = 0.25  # of the smaller box
EARLIER = (0.75, 0.45)  # an object is new if it was not there between so many seconds ago


def everything(subject: Subject, image: np.ndarray, whole: Detections) -> Detections:
    return merged([whole, *(subject.at_scale(image, scale) for scale in SCALES)])


def _met(found: Detections, others: Sequence[Detections], least_iou: float) -> np.ndarray:
    pool, met = Detections.joined(others), np.zeros(len(found), bool)
    met[overlapping(found.boxes_xyxy, pool.boxes_xyxy, least_iou, (found.classes, pool.classes))[0]] = True
    return met


def _twins(found: Detections) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that are one object: a tight and a loose box of one class, round one centre."""
    rows, others, _ = overlapping(found.boxes_xyxy, found.boxes_xyxy, EARLIER_IOU, (found.classes,) * 2)
    first, second = (found.boxes_xyxy[side].reshape(-1, 2, 2) for side in (rows, others))
    smaller = np.minimum(first[:, 1] - first[:, 0], second[:, 1] - second[:, 0])
    twins = (np.abs(first.mean(1) - second.mean(1)) < OFF_CENTRE * smaller).all(1)
    return rows[twins], others[twins]


def partners(first: Detections, second: Detections, least_iou: float) -> np.ndarray:
    return match(first.boxes_xyxy, second.boxes_xyxy, least_iou, (first.classes, second.classes))


@dataclass(frozen=True, eq=False)
class Truth:
    """One frame's. An object that the detector gave two boxes counts once, as either."""

    plausible: Detections  # all that may be there, by this frame and its neighbours
    objects: Detections
    new: np.ndarray
    readings: Detections  # each object as each of its boxes
    owners: np.ndarray  # the object of each reading
    unconfirmed: int  # sure boxes that no neighbouring frame has

    def judge(self, answer: Detections) -> tuple[np.ndarray, np.ndarray]:
        """For each box the object that it finds, or -1, and whether it counts. The surest choose first.

        A second box on an object is wrong. One on something weak or flickering is neither right nor wrong.
        """
        classes = answer.classes, self.readings.classes
        rows, columns, iou = overlapping(answer.boxes_xyxy, self.readings.boxes_xyxy, FOUND_IOU, classes)
        ranks = np.argsort(np.argsort(answer.scores, kind="stable"))
        objects = best_pairs(rows, self.owners[columns], iou + 2 * ranks[rows], len(answer))
        excused = _met(answer, [self.plausible], RIGHT_IOU) & ~_met(answer, [self.readings], RIGHT_IOU)
        return objects, ~excused

    def found(self, answer: Detections, min_score: float = SURE) -> np.ndarray:
        """Which of the objects have a box with that score."""
        return np.isin(np.arange(len(self.objects)), self.judge(answer[answer.scores >= min_score])[0])

    def also_as(self, whole: Detections) -> "Truth":
        """With the full-size boxes that were merged into an object, yet differ too much to count as it."""
        classes = (self.objects.classes, whole.classes)
        owners, rows, iou = overlapping(self.objects.boxes_xyxy, whole.boxes_xyxy, SAME_OBJECT, classes)
        readings = Detections.joined([self.readings, whole[rows[iou < FOUND_IOU]]])
        return replace(self, readings=readings, owners=np.r_[self.owners, owners[iou < FOUND_IOU]])


def truths(frames: Sequence[Detections], times: Sequence[float], sure: float = SURE) -> list[Truth]:
    """An object has a score of `sure`, and is in the frame before or after too."""
    result, stamps = [], np.array(times)
    frames = [found[found.scores >= PLAUSIBLE * sure] for found in frames]
    for index, found in enumerate(frames):
        neighbours = [*frames[max(index - 1, 0) : index], *frames[index + 1 : index + 2]]
        confirmed, leader = _met(found, neighbours, NEIGHBOUR_IOU), leaders(found, *_twins(found))
        rows = np.unique(leader[confirmed & (found.scores >= sure)])
        ago, read = stamps[index] - stamps[:index], np.isin(leader, rows)
        earlier = [frames[i] for i in np.flatnonzero((ago < EARLIER[0]) & (ago > EARLIER[1]))]
        new = ~np.isin(rows, leader[_met(found, earlier, EARLIER_IOU)])
        unconfirmed = int((~confirmed & (found.scores >= sure)).sum())
        plausible, owners = Detections.joined([found, *neighbours]), np.searchsorted(rows, leader[read])
        result.append(Truth(plausible, found[rows], new, found[read], owners, unconfirmed))
    return result
