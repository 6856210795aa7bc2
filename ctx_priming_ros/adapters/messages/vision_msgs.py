"""vision_msgs, as it has been since 4.0."""

from typing import Any

from ctx_priming_ros.adapters.messages.shapes import from_centres, to_centres, track_ids
from ctx_priming_ros.core import columns
from ctx_priming_ros.detections import Detections

TYPE = "vision_msgs/msg/Detection2DArray"
DEFINITIONS = {
    "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
    "Detection2D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\n"
    "BoundingBox2D bbox\nstring id",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose",
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "BoundingBox2D": "Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "Pose2D": "Point2D position\nfloat64 theta",
    "Point2D": "float64 x\nfloat64 y",
}


def guesses(message: Any) -> list[list[tuple[str, Any]]]:
    return [[(r.hypothesis.class_id, r.hypothesis) for r in item.results] for item in message.detections]


def read(message: Any) -> Detections:
    """Each object has its likeliest class. A bare box has no class, and is taken as certain."""
    boxes, corners = from_centres(
        [
            (box.center.position.x, box.center.position.y, box.size_x, box.size_y, box.center.theta)
            for box in (item.bbox for item in message.detections)
        ]
    )
    scored = [[(label, guess.score) for label, guess in row] for row in guesses(message)]
    best = [max(row, key=lambda pair: pair[1], default=("", 1.0)) for row in scored]
    classes, scores = [label for label, _ in best], [score for _, score in best]
    data = {"guesses": columns.objects(scored), "id": [item.id for item in message.detections]}
    return Detections(boxes, scores, classes, corners=corners, data=data)


def _others(scored: list[tuple[str, float]], label: str, score: float) -> list[tuple[str, float]]:
    """The detector's other classes, scaled as its best was, so that none overtakes a track's own."""
    best = max((value for _, value in scored), default=0)
    scale = min(score / best, 1) if best > 0 else 1
    return [(name, min(value * scale, score)) for name, value in scored if name != label]


def write(found: Detections, header: Any, types: Any) -> Any:
    """The likeliest class comes first, before any others that the detector gave."""
    message = types.Detection2DArray(header=header)
    given = found.data.get("guesses", [None] * len(found))
    for centre, label, score, track, scored in zip(
        to_centres(found),
        map(str, found.classes),
        found.scores.tolist(),
        track_ids(found),
        given,
        strict=True,
    ):
        item = types.Detection2D(header=header, id=track)
        box = item.bbox
        box.center.position.x, box.center.position.y, box.size_x, box.size_y, box.center.theta = centre
        for name, value in [] if scored == [] else [(label, score), *_others(scored or [], label, score)]:
            guess = types.ObjectHypothesis(class_id=name, score=value)
            item.results.append(types.ObjectHypothesisWithPose(hypothesis=guess))
        message.detections.append(item)
    return message
