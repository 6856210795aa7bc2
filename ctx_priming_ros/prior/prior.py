"""One target's prior for one image, and the two ways to give it to a detector."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import cv2
import numpy as np

from ctx_priming_ros.adapters.results import ask, canvas_of
from ctx_priming_ros.core.boxes import as_detections
from ctx_priming_ros.core.errors import FrameError, PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import Size, resample, size_of
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.prior import forms
from ctx_priming_ros.prior.network import level_to_cells
from ctx_priming_ros.prior.regions import DEFAULT_RECALL
from ctx_priming_ros.prior.rule_set import Target
from ctx_priming_ros.tiling.answers import to_camera
from ctx_priming_ros.tiling.packing import DEFAULT_THICKNESS, MULTIPLE, Layout, as_canvas, pack

Detector = Callable[[np.ndarray], Any]

LEAST_ZOOM = 0.25
FINEST = 0.1  # a region is zoomed for the thinnest detail in this share of its prior
WEAK_THICKNESS = 0.75  # most weak regions are empty, so a pixel finds less there
FAINT_THICKNESS = 0.5  # for those that only a threshold which follows the picture lets in


@dataclass(frozen=True, eq=False)
class Prior:
    map: np.ndarray  # (rows, columns) float32 in [0, 1], over the whole image
    size: Size  # the image's width and height
    target: Target = field(repr=False)
    likelihoods: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)

    def regions(self, recall: float = DEFAULT_RECALL, budget: float = 1.0) -> np.ndarray:
        """(N, 4) xyxy pixel boxes that keep about `recall` of the targets, the strongest first.

        They never overlap, and together cover at most `budget` of the image.
        """
        return self.target.calibration.regions(self.map, self.size, recall, budget)

    @cached_property
    def sizes(self) -> np.ndarray | None:
        """On the map's grid, the root of the area in pixels that a target would have; None if unknown."""
        if self.target.sizes is None:
            return None
        return np.asarray(cv2.resize(self.target.sizes, size_of(self.map)) * np.float32(max(self.size)))

    def zooms(self, regions: np.ndarray, thickness: float = DEFAULT_THICKNESS) -> np.ndarray:
        """(N,) scales, at most 1, at which the target's finest detail in each region is `thickness` pixels.

        A region that scores below the median target gets three quarters of that, or half if it is faint.
        All are 1 if the rules have no thickness map, or if `thickness` is 0.
        """
        if not isinstance(thickness, Real) or not 0 <= thickness < math.inf:
            raise PrimingError(f"thickness must be 0 or more pixels, not {thickness!r}")
        if not thickness or self.target.thickness_map not in self.likelihoods:
            return np.ones(len(regions))
        grid = size_of(self.map)
        levels = resample(self.likelihoods[self.target.thickness_map], grid)
        finest, peaks = [], []
        for x0, y0, x1, y1 in (regions * np.tile(np.divide(grid, self.size), 2)).tolist():
            cells = np.s_[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)]
            order = np.argsort(levels[cells], axis=None)
            mass = np.cumsum(self.map[cells].ravel()[order] ** 4)
            finest.append(levels[cells].ravel()[order[np.searchsorted(mass, FINEST * mass[-1])]])
            peaks.append(self.map[cells].max())
        calibration = self.target.calibration
        faint = np.less(peaks, calibration.threshold(DEFAULT_RECALL) * bool(calibration.follow))
        weak = np.less(peaks, calibration.threshold(0.5))
        wanted = thickness * np.select([faint, weak], [FAINT_THICKNESS, WEAK_THICKNESS], 1)
        pixels = level_to_cells(np.array(finest)) * max(self.size) / max(grid)
        return np.asarray(np.clip(wanted / pixels, LEAST_ZOOM, 1))

    def layout(
        self, regions: np.ndarray, canvas: Size | int | None = None, thickness: float = DEFAULT_THICKNESS
    ) -> Layout:
        """Where one or more of this prior's regions go in the packed image."""
        padding = self.target.calibration.margin * max(self.size) / max(self.map.shape)
        fixed = None if canvas is None else as_canvas(canvas)
        return pack(regions, self.size, fixed, self.zooms(regions, thickness), padding)

    def detect(
        self,
        detector: Detector,
        image: np.ndarray,
        recall: float = DEFAULT_RECALL,
        budget: float = 1.0,
        canvas: Size | int | None = None,
        thickness: float = DEFAULT_THICKNESS,
    ) -> Any:
        """Run `detector` once on the packed regions, and give what it finds in the pixels of `image`.

        A detector that returns (boxes_xyxy, scores, ...) gets as many arrays back. Whatever else
        `Detections.of` takes comes back as `Detections`. With no regions the detector is not called,
        except once, on a blank canvas, if the form of its answers is not yet known.
        """
        if (size := Frame.of(image).size) != self.size:
            raise FrameError(f"the prior is of a {self.size} image, not of this {size} one")
        regions = self.regions(recall, budget)
        canvas = canvas_of(detector) if canvas is None else canvas
        if len(regions):
            layout = self.layout(regions, canvas, thickness)
        else:
            layout = Layout(as_canvas(MULTIPLE if canvas is None else canvas), regions, regions)
            if (nothing := forms.nothing_from(detector, size)) is not None:
                return nothing
        answer = ask(detector, layout.render(image))
        return forms.in_form_of(detector, answer, to_camera(layout, Detections.of(answer), size)[0])

    def rescore(
        self,
        boxes: np.ndarray,
        scores: np.ndarray,
        weight: float | None = None,
        where: np.ndarray | None = None,
    ) -> np.ndarray:
        """Scores in [0, 1], raised where the prior is high and lowered where it is low.

        `weight` replaces the trained one. `where` is an (N,) mask of the detections that may change,
        such as `classes == "logo"`.
        """
        boxes, scores = as_detections(boxes, scores)
        chosen = np.ones(len(scores), bool) if where is None else np.asarray(where, bool)
        if chosen.shape != scores.shape:
            raise PrimingError(f"`where` has shape {chosen.shape}, but there are {len(scores)} scores")
        if ((scores[chosen] < 0) | (scores[chosen] > 1)).any():
            raise PrimingError("scores must be probabilities in [0, 1]: apply a sigmoid, or divide by 100")
        return np.where(
            chosen, self.target.fusion.rescore(self.map, self.size, boxes, scores, weight), scores
        )
