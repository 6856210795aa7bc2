"""`boxes, scores = prior.detect(...)` works for a model as it does for a plain function."""

import numpy as np
import pytest
from onnx_detectors import detector

from ctx_priming_ros import Detections, load_model


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_detections_unpack_as_boxes_and_scores_and_keep_their_fields(primer, scene, count):
    def detect(image):
        height, width = image.shape[:2]
        return Detections([[0, 0, width, height]] * count, [0.9] * count, ["sign"] * count)

    found = primer.prime(scene[0]).detect(detect, scene[0])
    boxes, scores = found
    assert (boxes.shape, scores.tolist(), len(found)) == ((count, 4), [0.9] * count, count)
    assert [one.classes.tolist() for one in found[:]] == [["sign"]] * count


def test_a_loaded_model_unpacks_also_where_the_prior_has_no_regions(primer, tmp_path):
    model, blank = load_model(detector(tmp_path / "x.onnx", size=None)), np.zeros((96, 128, 3), np.uint8)
    prior = primer.prime(blank)
    assert not len(prior.regions())
    for _ in range(2):  # the second answer is the remembered one
        boxes, scores = prior.detect(model, blank)
        assert (boxes.shape, prior.rescore(boxes, scores).shape) == ((0, 4), (0,))
