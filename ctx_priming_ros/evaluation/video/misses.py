"""The objects that a method missed for longest, and pictures of frames beside their canvases."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.core.grid import size_of
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.evaluation.video.benchmark import Benchmark
from ctx_priming_ros.evaluation.video.clip import Still
from ctx_priming_ros.evaluation.video.footage import Footage
from ctx_priming_ros.evaluation.video.methods import Focused
from ctx_priming_ros.evaluation.video.reference import NEIGHBOUR_IOU, partners
from ctx_priming_ros.io.drawing import DETECTION_BGR, REGION_BGR, backdrop, draw_boxes
from ctx_priming_ros.tiling.packing import Layout

MISS_BGR = (255, 0, 255)
GAP, CAPTION = 12, 26  # pixels

Run = list[tuple[int, Detections]]  # one object, in each frame that missed it


@dataclass(frozen=True, eq=False)
class Miss:
    camera: str
    frame: int  # in the middle of its run
    object: Detections
    frames: int  # missed in a row


def _runs(footage: Footage, answers: list[Detections]) -> list[Run]:
    runs: list[Run] = []
    open_runs: list[Run] = []
    before = Detections.empty()
    for index, truth in enumerate(footage.truths, footage.first):
        missed = truth.objects[~truth.found(answers[index], footage.min_score)]
        links = partners(missed, before, NEIGHBOUR_IOU)
        before, open_runs = missed, [open_runs[link] if link >= 0 else [] for link in links]
        for run, one in zip(open_runs, missed, strict=True):
            if not run:
                runs.append(run)
            run.append((index, one))
    return runs


def worst(benchmark: Benchmark, method: Focused, count: int = 6) -> list[Miss]:
    misses = [
        Miss(camera, *run[len(run) // 2], len(run))
        for camera, footage in benchmark.cameras.items()
        for run in _runs(footage, method.answers[camera])
    ]
    return sorted(misses, key=lambda miss: (-miss.frames, -areas(miss.object.boxes_xyxy)[0]))[:count]


def typical_frame(benchmark: Benchmark, method: Focused) -> tuple[str, int]:
    """Of the first camera's scored frames that the detector saw, the one in the middle."""
    camera, footage = next(iter(benchmark.cameras.items()))
    layouts = method.layouts[camera]
    seen = [index for index in range(footage.first, len(layouts)) if layouts[index] is not None]
    return camera, seen[len(seen) // 2] if seen else len(layouts) - 1


def stills_at(benchmark: Benchmark, wanted: Collection[tuple[str, int]]) -> dict[tuple[str, int], Still]:
    """Those frames of those cameras, from playing their clips again."""
    stills: dict[tuple[str, int], Still] = {}
    for camera, footage in benchmark.cameras.items():
        last = max((index for name, index in wanted if name == camera), default=-1)
        numbered = enumerate(islice(footage.clip, last + 1))
        stills |= {(camera, index): still for index, still in numbered if (camera, index) in wanted}
    return stills


def _close_up(image: np.ndarray, box: np.ndarray, side: int) -> np.ndarray:
    reach = max(48, int(1.5 * (box[2:] - box[:2]).max()))
    x, y = (
        ((box[:2] + box[2:] - reach) / 2)
        .clip(0, np.maximum(np.subtract(size_of(image), reach), 0))
        .astype(int)
    )
    crop = image[y : y + reach, x : x + reach]
    return cv2.resize(crop, (max(1, side * crop.shape[1] // reach), max(1, side * crop.shape[0] // reach)))


def beside_canvas(
    still: Still, layout: Layout | None, found: Detections, missed: Detections | None = None
) -> np.ndarray:
    """The frame with its regions and boxes; to its right the canvas, and below that a miss from close by."""
    size = still.frame.size
    image, picture, panels = still.frame.bgr(size), backdrop(still.frame).copy(), []
    if layout is not None:
        draw_boxes(picture, layout.regions, size, REGION_BGR)
        canvas = layout.render(image)
        scale = min(1, 640 / canvas.shape[1], len(picture) * (1 if missed is None else 0.62) / len(canvas))
        panels.append(cv2.resize(canvas, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    draw_boxes(picture, found.boxes_xyxy, size, DETECTION_BGR)
    if missed is not None:
        draw_boxes(picture, missed.boxes_xyxy, size, MISS_BGR)
        panels.append(_close_up(image, missed.boxes_xyxy[0], max(128, len(picture) // 3)))
    height = max(len(picture), sum(len(panel) + GAP for panel in panels) - GAP)
    left = picture.shape[1] + GAP
    sheet = np.full((height, left + max((panel.shape[1] for panel in panels), default=0), 3), 255, np.uint8)
    sheet[: len(picture), : picture.shape[1]], top = picture, 0
    for panel in panels:
        sheet[top : top + len(panel), left : left + panel.shape[1]] = panel
        top += len(panel) + GAP
    sheet = cv2.copyMakeBorder(sheet, CAPTION, 0, 0, 0, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    captions = {0: "Frame, {}x{}".format(*size)}
    if layout is not None:
        captions[left] = "Canvas, {}x{}".format(*size_of(canvas))
    for x, caption in captions.items():
        cv2.putText(
            sheet, caption, (x, CAPTION - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA
        )
    return sheet
