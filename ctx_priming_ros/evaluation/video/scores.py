"""How well one method's answers agree with the reference, and with labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.core.matching import match, touching
from ctx_priming_ros.core.names import same_class
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.evaluation.video.reference import FOUND_IOU, Truth
from ctx_priming_ros.io.shapes import EVERY_CLASS

SIZE_EDGES = (24, 48, 96)  # pixels: the root of a box's area
SIZES = ("under 24 px", "24 to 48 px", "48 to 96 px", "96 px and over")


def mean(values: Any) -> float | None:
    return round(float(np.mean(values)), 4) if len(values) else None


def groups(truths: Sequence[Truth]) -> dict[str, dict[str, np.ndarray]]:
    """Which of all the frames' objects have each class, the commonest first, and each size."""
    objects = Detections.joined([truth.objects for truth in truths])
    names, counts = np.unique(objects.classes, return_counts=True)
    sizes = np.searchsorted(SIZE_EDGES, np.sqrt(areas(objects.boxes_xyxy)), "right")
    return {
        "by_class": {
            str(name): objects.classes == name for name in names[np.argsort(-counts, kind="stable")]
        },
        "by_size": {name: sizes == index for index, name in enumerate(SIZES) if index in sizes},
    }


def against_reference(
    truths: Sequence[Truth], answers: Sequence[Detections], min_score: float
) -> dict[str, Any]:
    """All but the average precision are what a program gets that keeps the boxes with `min_score`."""
    each_found, boxes = [], []
    for truth, answer in zip(truths, answers, strict=True):
        objects, counts = truth.judge(answer)
        each_found.append(np.isin(np.arange(len(truth.objects)), objects[answer.scores >= min_score]))
        boxes.append((answer.scores[counts], objects[counts] >= 0))
    found, (scores, hits) = np.concatenate(each_found), map(np.concatenate, zip(*boxes, strict=True))
    return {
        "recall": mean(found),
        "new_recall": mean(found[np.concatenate([truth.new for truth in truths])]),
        "precision": mean(hits[scores >= min_score]),
        "average_precision": round(average_precision(scores, hits, len(found)), 4) if len(found) else None,
        **{
            key: {name: mean(found[members]) for name, members in named.items()}
            for key, named in groups(truths).items()
        },
    }


def average_precision(scores: np.ndarray, hits: np.ndarray, objects: int) -> float:
    """The area under the envelope of precision against recall, as Pascal VOC has it."""
    hits = hits[np.lexsort([hits, -scores])]
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / objects)


def _of_class(found: Detections, names: Sequence[str]) -> np.ndarray:
    return np.array([any(same_class(label, name) for name in names) for label in found.classes], bool)


def _judged(labelled: Detections, answer: Detections, label: str) -> tuple[np.ndarray, np.ndarray, int]:
    """One class in one frame: the scores of the boxes that count, which are hits, and how many objects."""
    mine, everyone = _of_class(labelled, [label]), labelled.classes == EVERY_CLASS
    objects = labelled.boxes_xyxy[mine & ~labelled.data["ignore"]]
    hits = match(answer.boxes_xyxy, objects, FOUND_IOU, priority=answer.scores) >= 0
    rows, _, shared = touching(
        answer.boxes_xyxy, labelled.boxes_xyxy[everyone | (mine & labelled.data["ignore"])]
    )
    excused = np.isin(np.arange(len(answer)), rows[shared > areas(answer.boxes_xyxy)[rows] / 2])
    return answer.scores[hits | ~excused], hits[hits | ~excused], len(objects)


def labelled_classes(
    labelled: Sequence[Detections], known: Sequence[str], aliases: Mapping[str, str]
) -> dict[str, list[str]]:
    """For each class of the labels that the detector knows, the detector's names for it."""
    labels = sorted({str(name) for frame in labelled for name in frame.classes[~frame.data["ignore"]]})
    if list(known) == [""] and len(labels) == 1:  # it gives no classes
        return {labels[0]: [""]}
    names = {
        label: [name for name in known if same_class(aliases.get(name.casefold(), name), label)]
        for label in labels
    }
    return {label: names[label] for label in labels if names[label]}


def against_labels(
    pairs: Sequence[tuple[Detections, Detections]], classes: Mapping[str, Sequence[str]], min_score: float
) -> dict[str, Any]:
    """`pairs` holds each frame's labels and answer."""
    by_class, found, total = {}, 0, 0
    for label, names in classes.items():
        frames = [_judged(t, a[_of_class(a, names)], label) for t, a in pairs]
        scores, hits = (np.concatenate([frame[part] for frame in frames]) for part in (0, 1))
        count = sum(frame[2] for frame in frames)
        by_class[label] = round(average_precision(scores, hits, count), 4)
        found, total = found + int(hits[scores >= min_score].sum()), total + count
    return {
        "recall": round(found / total, 4),
        "average_precision": mean(list(by_class.values())),
        "average_precision_by_class": by_class,
    }
