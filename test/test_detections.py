import numpy as np
import pytest

from ctx_priming_ros import Detections, PrimingError

BOXES = [[10, 10, 30, 50], [60, 20, 80, 40]]


def rich():
    masks = np.zeros((2, 100, 100), bool)
    masks[0, 10:50, 10:20] = masks[1, 20:30, 60:80] = True
    return Detections(
        BOXES,
        [0.9, 0.5],
        ["cat", "dog"],
        outlines=[[[10, 10], [30, 10], [20, 50]], None],
        keypoints=[[[12, 12, 0.7], [28, 48, 0.2]], [[70, 30, 1], [75, 35, 1]]],
        corners=[[[20, 10], [30, 30], [20, 50], [10, 30]], None],
        masks=masks,
        data={"depth": [3.0, 4.0]},
    )


def test_a_tuple_keeps_its_classes_and_further_arrays():
    found = Detections.of((BOXES, [0.9, 0.5], [3, 7], [[1], [2, 3]]))
    assert (found.classes.tolist(), found[1].data["3"].tolist()) == ([3, 7], [[2, 3]])
    assert len(Detections.of(None)) == len(Detections.of(([], []))) == 0


@pytest.mark.parametrize(
    "answer",
    ["boxes", (BOXES, [1]), ([[1, 2, 3], [1]], [1, 1]), (BOXES, [1, 1], ["cat"]), (BOXES, [1, 1], 3)],
)
def test_a_malformed_answer_is_refused(answer):
    with pytest.raises(PrimingError, match="expected"):
        Detections.of(answer)


def test_every_kind_of_shape_moves_with_its_box():
    found = rich().moved([0.5, 1], [[0, 5], [40, 0]])
    assert found.boxes_xyxy.tolist() == [[5, 15, 15, 55], [70, 20, 80, 40]]
    assert found.outlines[0].tolist() == [[5, 15], [15, 15], [10, 55]]
    assert found.keypoints[1].tolist() == [[75, 30, 1], [77.5, 35, 1]]
    assert found.corners[0][0].tolist() == [10, 15]
    assert found.masks[0, 15:55, 5:10].all() and found.masks[0].sum() == 200


def test_cutting_leaves_nothing_outside():
    found = rich().cut_to([0, 0, 100, 30])[0]
    assert found.boxes_xyxy.tolist() == [[10, 10, 30, 30]]
    assert found.masks[0, 10:30, 10:20].all() and found.masks.sum() == 200
    assert found.outlines[0][:, 1].max() == 30
    assert np.isnan(found.keypoints[0][:, 0]).tolist() == [False, True]
    assert found.corners[0] is None


def test_unlike_parts_join_and_keep_their_classes_as_given():
    found = Detections.joined([Detections.empty(), rich()[::-1], Detections(BOXES[:1], [0.1], [7])])
    assert found.classes.tolist() == ["dog", "cat", 7]
    assert found.data["depth"].tolist() == [4, 3, None]
    assert [points is None for points in found.keypoints] == [False, False, True]
