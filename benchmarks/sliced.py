"""A detector behind SAHI's sliced inference, with that package's own defaults for merging."""

from collections.abc import Callable

import numpy as np
from sahi.models.base import DetectionModel
from sahi.predict import get_sliced_prediction
from sahi.prediction import ObjectPrediction

Found = tuple[np.ndarray, np.ndarray]


class Sliced(DetectionModel):
    def __init__(self, detector: Callable[[np.ndarray], Found], side: int) -> None:
        super().__init__(load_at_init=False)
        self._detector, self._side = detector, side

    def __call__(self, image: np.ndarray) -> Found:
        """Without SAHI's further pass over the whole image, which would add the full frame's time."""
        found = get_sliced_prediction(
            image[:, :, ::-1], self, self._side, self._side, perform_standard_pred=False, verbose=0
        ).object_prediction_list
        return np.reshape([f.bbox.to_xyxy() for f in found], (-1, 4)), np.array(
            [f.score.value for f in found]
        )

    def set_device(self, device: str | None = None) -> None:
        """The detector needs no torch."""

    def perform_inference(self, image: np.ndarray) -> None:
        self._original_predictions = self._detector(np.ascontiguousarray(image[:, :, ::-1]))

    def _create_object_prediction_list_from_original_predictions(
        self, shift_amount_list: list, full_shape_list: list
    ) -> None:
        shift, shape = (np.reshape(pair, 2).tolist() for pair in (shift_amount_list, full_shape_list))
        self._object_prediction_list_per_image = [
            [
                ObjectPrediction(box.tolist(), 0, "text", None, score, shift, shape)
                for box, score in zip(*self._original_predictions, strict=True)
            ]
        ]
