"""Two other ways to find small objects in video: whole frames now and then with optical flow, and SAHI."""

import numpy as np

from ctx_priming_ros import Detections
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.evaluation.video.subject import Subject
from ctx_priming_ros.evaluation.video.ways import Way
from ctx_priming_ros.focus.flow import Glimpse, follow

SLICE = 640


def _moved(found: Detections, before: Glimpse, after: Glimpse) -> Detections:
    motion = follow(before, after, found.boxes_xyxy, np.zeros((len(found), 2)))
    centres, growth = (found.boxes_xyxy[:, :2] + found.boxes_xyxy[:, 2:]) / 2, motion.growth[:, None]
    found = found.moved(growth, centres * (1 - growth) + motion.shift).cut_to((0, 0, *after.size))
    return found[(found.boxes_xyxy[:, 2:] > found.boxes_xyxy[:, :2] + 1).all(1)]


class EveryNth(Way):
    """The answer to every Nth whole frame, moved by the package's own flow. Only the flow is timed.

    A detector that has a frame's time for each Nth of its work answers N - 1 frames `late`.
    """

    def __init__(self, whole: Way, period: int, late: bool) -> None:
        super().__init__("every Nth frame, late" if late else "every Nth frame, at once", None, self._find)
        self.whole, self.period, self._delay = whole, period, period - 1 if late else 0
        self._glimpse, self._shown, self._coming = None, Detections.empty(), Detections.empty()

    @property
    def name(self) -> str:
        return self.kind.replace("every Nth frame", f"one frame in {self.period}")

    def _find(self, image: np.ndarray, stamp: float) -> Detections:
        index, before = len(self.answers), self._glimpse
        self._glimpse = Glimpse.of(Frame.of(image), stamp)
        if before:
            self._shown = _moved(self._shown, before, self._glimpse)
        if index % self.period == 0:
            self._coming = self.whole.answers[index]
        elif index % self.period <= self._delay:
            self._coming = _moved(self._coming, before, self._glimpse)
        if index % self.period == self._delay:
            self._shown = self._coming
        return self._shown


def sahi(subject: Subject) -> Way:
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

    def find(image: np.ndarray, stamp: float) -> Detections:
        found = get_sliced_prediction(image, model, SLICE, SLICE, verbose=0).object_prediction_list
        boxes, scores = [one.bbox.to_xyxy() for one in found], [one.score.value for one in found]
        return Detections(boxes, scores, np.array([one.category.name for one in found], str))

    return Way("sahi", None, find)
