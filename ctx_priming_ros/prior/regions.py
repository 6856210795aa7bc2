"""From a prior to a few padded rectangles that never overlap."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import areas
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size, from_bytes, size_of, to_bytes
from ctx_priming_ros.prior.splitting import split

DEFAULT_RECALL = 0.95
STEPS_PER_CELL = 3  # region edges fall on this finer grid
# Following a picture: see `Calibration.followed`
FOLLOWED_RECALLS = (0.85, DEFAULT_RECALL)  # it begins at the first, and is at its full at the second
LOWEST = 0.3  # of the threshold
SURROUNDINGS = 1 / 16  # of the map's longer side
CONTRAST = 1.3
LIFT = 0.02


def refine(prior: np.ndarray) -> np.ndarray:
    return cv2.resize(prior, None, fx=STEPS_PER_CELL, fy=STEPS_PER_CELL)


def components(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    return labels, np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])


def painted(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    for x0, y0, x1, y1 in boxes.tolist():
        mask[y0:y1, x0:x1] = True
    return mask


def _merged(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Replace boxes that touch by the box round them, until none do."""
    while len(boxes) > 1:
        mask = painted(boxes, shape).view(np.uint8)
        outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if len(outlines) == len(boxes):
            break
        boxes = np.array([(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, outlines[::-1])])
    return boxes


@dataclass(frozen=True)
class Calibration:
    """The threshold that kept each share of the targets on held-back photos."""

    recalls: tuple[float, ...]  # rising
    thresholds: tuple[float, ...]  # falling
    outline: float
    margin: float  # cells of padding round a blob
    objects: int  # how many targets stand behind these numbers
    growth: float = 0.0  # further padding, as a share of the blob's shorter side
    split: float = 0.0  # a region is cut between its blobs where that saves this share of it; never if 0
    follow: float = 0.0  # the share of a picture's cells to which its threshold falls; never if 0

    @property
    def promised_recall(self) -> float:
        """No higher recall can be told from so few objects."""
        return self.objects / (self.objects + 1)

    def threshold(self, recall: float) -> float:
        if not 0 < recall <= 1:
            raise PrimingError(f"recall must be above 0 and at most 1, not {recall}")
        return float(np.interp(recall, self.recalls, self.thresholds))

    def followed(self, prior: np.ndarray, recall: float) -> np.ndarray:
        """The prior with its weak peaks lifted over the threshold, if little of the picture reaches that.

        Where targets are small or blurred, a prior still ranks them first but scores them all lower, so no
        one threshold serves every picture. Only cells that stand out from their surroundings are lifted.
        """
        threshold = self.threshold(recall)
        if not (share := float(np.interp(recall, FOLLOWED_RECALLS, (0, self.follow)))):
            return prior
        values = from_bytes(to_bytes(prior))  # so that a published prior gives the same regions
        level = max(float(np.quantile(values, 1 - share)), LOWEST * threshold)
        around = cv2.GaussianBlur(values, (0, 0), SURROUNDINGS * max(prior.shape))
        peaks = (values > level) & (values > CONTRAST * around) & (prior < threshold)
        return np.where(peaks, np.float32(threshold + LIFT), prior)

    def above(self, threshold: float, refined: np.ndarray, size: Size) -> np.ndarray:
        """(N, 4) xyxy pixel boxes round the blobs that reach `threshold`, the strongest first.

        A blob extends down to the outline, so that a strict threshold drops objects and does not cut them.
        A loose threshold adds weak blobs, but not the cell of blur round a strong one.
        """
        seeds = refined >= threshold
        if not seeds.any():
            return np.zeros((0, 4), int)
        blobs = firm = refined >= self.outline
        if threshold < self.outline:
            near = cv2.dilate(blobs.view(np.uint8), np.ones((2 * STEPS_PER_CELL + 1,) * 2, np.uint8))
            seeds = blobs = blobs | (seeds & (near == 0))
        labels, boxes = components(blobs)
        boxes = boxes[np.unique(labels[seeds])]
        shorter = (boxes[:, 2:] - boxes[:, :2]).min(1, keepdims=True)
        steps = np.round(self.margin * STEPS_PER_CELL + self.growth * shorter).astype(int)
        padded = (boxes + steps * [-1, -1, 1, 1]).clip(0, size_of(refined) * 2)
        boxes = _merged(padded, refined.shape)
        if self.split and len(boxes) < len(padded):
            wanted = painted(padded, refined.shape)
            boxes = np.array(
                [part for box in boxes.tolist() for part in split(box, wanted, firm, self.split)]
            )
        peaks = [refined[y0:y1, x0:x1].max() for x0, y0, x1, y1 in boxes.tolist()]
        boxes = boxes[np.argsort(np.negative(peaks), kind="stable")]
        pixels = np.round(boxes * np.tile(np.divide(size, size_of(refined)), 2)).astype(int)
        return np.asarray(pixels[areas(pixels) > 0])

    def regions(self, prior: np.ndarray, size: Size, recall: float, budget: float) -> np.ndarray:
        """The regions for `recall`, cut back to the strongest that fit in `budget` of the image."""
        if not 0 < budget <= 1:
            raise PrimingError(f"budget is a share of the image, above 0 and at most 1, not {budget}")
        refined, low, high = refine(prior), self.threshold(recall), float(prior.max())
        allowed = budget * size[0] * size[1]
        regions = self.above(low, refine(self.followed(prior, recall)), size)
        if areas(regions).sum() <= allowed:
            return regions
        for shaping in (self, replace(self, outline=1.0)):  # give up whole blobs only if not even one fits
            below, above, best = low, high, regions[:0]
            for _ in range(10):
                middle = (below + above) / 2
                regions = shaping.above(middle, refined, size)
                if areas(regions).sum() <= allowed:
                    above, best = middle, regions
                else:
                    below = middle
            if len(best):
                break
        return best
