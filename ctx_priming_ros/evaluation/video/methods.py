"""The methods of spending a detector's time on video. Each records its answers and what they cost."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.evaluation.video.subject import Subject, bare, canvas_for
from ctx_priming_ros.motion.camera import CameraMotion, moved_boxes
from ctx_priming_ros.motion.flow import follow
from ctx_priming_ros.motion.pyramid import Pyramid
from ctx_priming_ros.rig import Rig
from ctx_priming_ros.tiling.packing import Layout

WHOLE, SHRUNK, TRACKED, FOCUSED = "whole", "shrunk", "tracked", "focused"
SHARES = (1 / 16, 1 / 8, 1 / 4)  # of the frames' pixels, for the canvases
PERIODS = (2, 4, 8)  # frames from one look to the next

Images = Mapping[str, np.ndarray]  # by camera
Stamps = Mapping[str, float]


class Method:
    def __init__(self, kind: str, canvas: Size | None) -> None:
        self.kind, self.canvas = kind, canvas
        self.name = "{} {}x{}".format(kind, *canvas) if canvas else kind
        self.answers: dict[str, list[Detections]] = defaultdict(list)  # for each frame of each camera
        self.seconds: list[float] = []  # for each step

    def find(self, images: Images, stamps: Stamps) -> Mapping[str, Detections]:
        raise NotImplementedError

    def step(self, images: Images, stamps: Stamps) -> None:
        images = {camera: image.copy() for camera, image in images.items()}  # a detector may draw on them
        start = time.perf_counter()
        found = self.find(images, stamps)
        self.seconds.append(time.perf_counter() - start)
        for camera, answer in found.items():
            self.answers[camera].append(bare(answer))


class EachFrame(Method):
    """Treats each frame of each camera alone."""

    def __init__(self, kind: str, canvas: Size | None, detect: Callable[[np.ndarray], Detections]) -> None:
        super().__init__(kind, canvas)
        self._detect = detect

    def find(self, images: Images, stamps: Stamps) -> Mapping[str, Detections]:
        return {camera: self._detect(image) for camera, image in images.items()}


class OneInN(Method):
    """Takes another method's answer to one frame in N, and moves its boxes by optical flow in between.

    It must step after that method, and is charged an Nth of its time. Cameras take turns. If it is `late`,
    an answer comes N - 1 frames after its frame, as from a detector that works all that time.
    """

    def __init__(self, source: Method, period: int, late: bool = False) -> None:
        super().__init__(TRACKED, source.canvas)
        self.name = f"{source.name}, 1 in {period}" + ", late" * late
        self._source, self._period, self._delay = source, period, (period - 1) * late
        self._state: dict[str, tuple[Pyramid, Detections, Detections]] = {}

    def find(self, images: Images, stamps: Stamps) -> Mapping[str, Detections]:
        return {camera: self._follow(camera, Pyramid.of(Frame.of(image))) for camera, image in images.items()}

    def step(self, images: Images, stamps: Stamps) -> None:
        super().step(images, stamps)
        self.seconds[-1] += self._source.seconds[-1] / self._period

    def _follow(self, camera: str, pyramid: Pyramid) -> Detections:
        answers = self._source.answers
        phase = (len(answers[camera]) - 1 + list(answers).index(camera)) % self._period
        before, shown, coming = self._state.get(camera, (None, Detections.empty(), Detections.empty()))
        if not phase:
            coming = answers[camera][-1]
        if before and before.size == pyramid.size and (phase or self._delay):
            turn = CameraMotion.between(before, pyramid).homography
            coming = _moved(coming, before, pyramid, turn) if 0 < phase <= self._delay else coming
            shown = _moved(shown, before, pyramid, turn) if phase != self._delay else shown
        self._state[camera] = pyramid, coming if phase == self._delay else shown, coming
        return self._state[camera][1]


def _in_view(boxes_xyxy: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """The boxes cut to the frame, and which of them are still a pixel across."""
    boxes = boxes_xyxy.clip(0, size * 2)
    return boxes, (boxes[:, 2:] > boxes[:, :2] + 1).all(1)


def _moved(found: Detections, before: Pyramid, after: Pyramid, homography: np.ndarray) -> Detections:
    expected = moved_boxes(homography, found.boxes_xyxy)
    kept = _in_view(expected, after.size)[1] & _in_view(found.boxes_xyxy, after.size)[1]
    found = found[kept]
    boxes, kept = _in_view(follow(before, after, found.boxes_xyxy, expected[kept]).boxes_xyxy, after.size)
    return found.with_boxes(boxes)[kept]


class Focused(Method):
    """One call of the detector for all cameras."""

    def __init__(
        self, subject: Subject, canvas: Size | None, rules: str, min_score: float, seed: int = 0
    ) -> None:
        super().__init__(FOCUSED, canvas)
        self.name += ", no canvas" * (not canvas)
        self.layouts: dict[str, list[Layout | None]] = defaultdict(list)  # None where it had no look
        self._subject, self._rig = subject, Rig(rules, canvas, min_score=min_score, seed=seed)

    def find(self, images: Images, stamps: Stamps) -> Mapping[str, Detections]:
        view = self._rig.plan(images, stamps)
        for camera, layout in view.layouts.items():
            self.layouts[camera].append(layout if len(layout.tiles) else None)
        return self._rig.resolve(view, None if view.idle else self._subject(view.image))


def whole(subject: Subject) -> Method:
    return EachFrame(WHOLE, None, subject.whole)


def shrunk(subject: Subject, canvas: Size) -> Method:
    return EachFrame(SHRUNK, canvas, lambda image: subject.shrunk(image, canvas))


def usual(
    subject: Subject, sizes: Sequence[Size], rules: str, min_score: float, canvases: Sequence[Size] = ()
) -> list[Method]:
    """Whole frames first; then the other baselines, and focusing at each canvas that the detector takes."""
    size, cameras = max(sizes, key=np.prod), len(sizes)
    for_focusing: Sequence[Size | None]
    if subject.canvas:
        for_shrinking = for_focusing = [subject.canvas]
    else:  # focusing costs more than its canvas does, so shrinking also gets a larger one
        for_shrinking = sorted({*canvases, *(canvas_for(size, s) for s in (*SHARES, 1 / 2))}, key=np.prod)
        for_focusing = canvases or [*(canvas_for(size, min(s * cameras, 1)) for s in SHARES), None]
    plain = [whole(subject), *(shrunk(subject, canvas) for canvas in for_shrinking)]
    return [
        *plain,
        *(OneInN(plain[0], period) for period in PERIODS),
        OneInN(plain[-1], max(cameras, 2) if subject.canvas else 4),  # with a fixed input, one call a step
        *(Focused(subject, canvas, rules, min_score) for canvas in dict.fromkeys(for_focusing)),
    ]
