"""SAHI, as a baseline for finding small objects in video."""

import numpy as np

from ctx_priming_ros import Detections
from ctx_priming_ros.evaluation.video.methods import EachFrame, Method
from ctx_priming_ros.evaluation.video.subject import Subject

SLICE = 640


def sahi(subject: Subject) -> Method:
    """The `sahi` package with its defaults: slices of 640, the frame shrunk to 640, and its own merging."""
    from sahi.models.base import DetectionModel
    from sahi.predict import get_sliced_prediction
    from sahi.prediction import ObjectPrediction
    from sahi.utils.compatibility import fix_full_shape_list, fix_shift_amount_list

    class Adapter(DetectionModel):
        def set_device(self, device: str | None = None) -> None:
            """Its own would look for torch."""

        def perform_inference(self, image: np.ndarray) -> None:
            self._original_predictions = subject.shrunk(np.ascontiguousarray(image), (SLICE, SLICE))

        def _create_object_prediction_list_from_original_predictions(
            self, shift_amount_list: list, full_shape_list: list | None
        ) -> None:
            shift, shape = fix_shift_amount_list(shift_amount_list)[0], fix_full_shape_list(full_shape_list)
            found, names = self._original_predictions, subject.detector.names
            rows = zip(found.boxes_xyxy.tolist(), found.scores.tolist(), found.classes.tolist(), strict=True)
            self._object_prediction_list_per_image = [
                [
                    ObjectPrediction(
                        box,
                        names.index(name),
                        name,
                        score=score,
                        shift_amount=shift,
                        full_shape=shape and shape[0],
                    )
                    for box, score, name in rows
                ]
            ]

    model = Adapter(load_at_init=False)

    def find(image: np.ndarray) -> Detections:
        found = get_sliced_prediction(image, model, SLICE, SLICE, verbose=0).object_prediction_list
        boxes, scores = [one.bbox.to_xyxy() for one in found], [one.score.value for one in found]
        return Detections(boxes, scores, np.array([one.category.name for one in found], str))

    return EachFrame("sahi", None, find)
