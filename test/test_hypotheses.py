"""Detections as messages, with plain objects in place of ROS's classes."""

from types import SimpleNamespace as Plain

import pytest

from ctx_priming_ros import Detections
from ctx_priming_ros.adapters.messages import vision_msgs
from ctx_priming_ros.core import columns

TYPES = Plain(
    Detection2DArray=lambda header: Plain(detections=[]),
    Detection2D=lambda header, id: Plain(id=id, results=[], bbox=Plain(center=Plain(position=Plain()))),
    ObjectHypothesis=Plain,
    ObjectHypothesisWithPose=Plain,
)


@pytest.mark.parametrize(("label", "score"), [("cat", 0.8), ("cat", 0.2), ("cat", 0.0), ("dog", 0.4)])
def test_a_carried_box_keeps_its_class_among_several_hypotheses(label, score):
    guesses = columns.objects([[("cat", 0.8), ("dog", 0.6), ("fox", 0.1)]])
    found = Detections([[0, 0, 9, 9]], [score], [label], data={"guesses": guesses})
    read = vision_msgs.read(vision_msgs.write(found, None, TYPES))
    assert (read.classes[0], read.scores[0]) == (label, score)
    assert dict(read.data["guesses"][0])["fox"] == pytest.approx(0.1 * score / 0.8)
