"""Chooses the cells to show: changed places where signs are likely, and now and then a window of the rest."""

import math

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import INWARD
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import resample, size_of
from ctx_priming_ros.motion.pyramid import Pyramid
from ctx_priming_ros.primer import Primer
from ctx_priming_ros.prior.prior import Prior
from ctx_priming_ros.prior.regions import DEFAULT_RECALL, components, painted
from ctx_priming_ros.prior.splitting import split
from ctx_priming_ros.reading.novelty import NoveltyMap
from ctx_priming_ros.reading.parameters import READING

SLACK = 0.02  # seconds by which a frame may be early for its turn
LEAST_CELLS, LEAST_SHARE = 2, 0.15  # of a blob that must be due
SAVING, LEAST_CUT = 0.2, 30  # a blob's box is cut in two where that saves this share, and so many cells
AROUND = np.ones((5, 5), np.uint8)  # the cells round an item, where more text is likely
WINDOWS = 3  # along each side of the view, and at most in one look
FILLED = 0.3  # of a window that must be due, unless some of it is overdue
OVERDUE = 1.5


class Chooser:
    """For one camera, until its next cut."""

    def __init__(self, pyramid: Pyramid, primer: Primer | None, whole: bool) -> None:
        self._novelty, self._primer, self._whole = NoveltyMap(pyramid), primer, whole
        self._sweep = READING.sweep if primer else READING.blind_sweep
        self.prior: np.ndarray | None = None
        self._priors: list[Prior] = []
        self._rates = np.zeros((1, 1), np.float32)  # the looks a second that the prior asks for
        self._looked = self._viewed = self._primed = -math.inf
        self._unprimed = self._unviewed = 1.0  # views' worth of change since the last prior and overview

    def move(self, homography: np.ndarray) -> None:
        self._novelty.move(homography)

    def is_time(self, now: float, urgent: bool) -> bool:
        return now - self._looked >= READING.period / (1 + urgent) - SLACK

    def choose(
        self, frame: Frame, pyramid: Pyramid, now: float, known_xyxy: np.ndarray, urgent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The pixel boxes to show, which then count as seen, and their zooms.

        `urgent` says which of the known items to show whether or not they have changed.
        """
        novelty, seconds = self._novelty, now - self._looked if self._looked > -math.inf else READING.period
        change = novelty.update(pyramid, seconds)
        self._looked, self._unprimed, self._unviewed = now, self._unprimed + change, self._unviewed + change
        self._prime(frame, now)
        scale = np.tile(np.divide(novelty.size, novelty.grid), 2)
        likely, rest = self._cells(known_xyxy / scale, urgent)
        cells = np.array(likely + rest, int).reshape(-1, 4)
        novelty.looked(painted(cells, novelty.ages.shape))
        zooms = np.ones(len(cells))
        if likely and self._priors:
            boxes = cells[: len(likely)] * scale
            # The prior cannot see the small print of a large frame, so that is shrunk less.
            thickness = READING.thickness * max(max(frame.size) / READING.fine_side, 1) ** 2
            zooms[: len(likely)] = np.max([each.zooms(boxes, thickness) for each in self._priors], 0)
        regions = cells * scale - READING.margin / np.sqrt(zooms)[:, None] * INWARD
        wait = READING.overview_share * self._sweep
        if self._unviewed > 0 and now - self._viewed >= wait - SLACK:
            self._viewed, self._unviewed = now, 0.0
            regions = np.vstack([regions, [0, 0, *frame.size]])
            zooms = np.append(zooms, min(READING.overview_side / max(frame.size), 1))
        return np.asarray(regions.round().clip(0, frame.size * 2), int), zooms

    def _prime(self, frame: Frame, now: float) -> None:
        old = self._unprimed > 0 and now - self._primed >= READING.prior_period
        stale = self._unprimed >= READING.prior_change and now - self._primed >= READING.period - SLACK
        if not self._primer or not (old or stale):
            return
        self._priors = priors = list(self._primer.prime_all(frame).values())
        self.prior = np.maximum.reduce([prior.map for prior in priors])
        levels = [each.map / max(each.target.calibration.threshold(DEFAULT_RECALL), 0.01) for each in priors]
        level = resample(np.maximum.reduce(levels), self._novelty.grid)
        self._rates = (
            (level >= READING.least_level) * np.minimum(level / READING.full_level, 1) ** 2 / READING.period
        )
        self._primed, self._unprimed = now, 0.0

    def _cells(self, known: np.ndarray, urgent: np.ndarray) -> tuple[list[list[int]], list[list[int]]]:
        """Boxes of cells: those that the prior and the known items ask for, and the sweep's."""
        ages = self._novelty.ages
        if self._whole:
            self._whole = False
            x, y, width, height = cv2.boundingRect((ages > 0).view(np.uint8))
            return [], [[x, y, x + width, y + height]] * (width > 0)
        known = np.hstack([known[:, :2].clip(0), np.ceil(known[:, 2:])]).astype(int)
        tracked, wanted = painted(known, ages.shape), painted(known[urgent], ages.shape)
        ages = np.maximum(ages, wanted * np.float32(READING.tracked_period))
        rates = self._rates / (1 + READING.fatigue * self._novelty.looks)
        around = cv2.dilate(tracked.view(np.uint8), AROUND)
        likely = led(ages, np.maximum(rates, around / READING.tracked_period), tracked)
        rest: list[list[int]] = []
        for _ in range(WINDOWS):
            rest += swept(ages * ~painted(np.array(likely + rest), ages.shape) / np.float32(self._sweep))
        return likely, rest


def led(ages: np.ndarray, rates: np.ndarray, firm: np.ndarray) -> list[list[int]]:
    """Boxes of cells round the blobs that are due by their rates, in looks a second. No `firm` one is cut."""
    labels, boxes = components(rates > 0)
    due = np.bincount(labels[ages * rates >= 0.999], minlength=len(boxes))
    enough = due >= np.maximum(LEAST_SHARE * np.bincount(labels[ages > 0], minlength=len(boxes)), 1)
    enough &= np.bincount(labels.ravel()) >= LEAST_CELLS
    near = cv2.dilate((ages > 0).view(np.uint8), np.ones((3, 9), np.uint8)) > 0
    parts = []
    for label in np.flatnonzero(enough).tolist():
        parts += split(
            boxes[label].tolist(), (labels == label) & near, firm & (labels == label), SAVING, LEAST_CUT
        )
    return parts


def swept(waits: np.ndarray) -> list[list[int]]:
    """The box of cells that most needs the sweep, if any does. A cell is due at a wait of 1."""
    if waits.max() < 1:
        return []
    width, height = (-(-side // WINDOWS) for side in size_of(waits))
    needs = cv2.boxFilter(
        waits * (waits >= 0.5), -1, (width, height), anchor=(0, 0), borderType=cv2.BORDER_CONSTANT
    )
    y, x = (int(n) for n in np.unravel_index(needs.argmax(), needs.shape))
    if needs[y, x] < FILLED:
        if waits.max() < OVERDUE:
            return []
        y, x = (int(n) for n in np.unravel_index(waits.argmax(), waits.shape))
        x, y = max(x - width // 2, 0), max(y - height // 2, 0)
    left, top, across, down = cv2.boundingRect((waits[y : y + height, x : x + width] >= 0.5).view(np.uint8))
    return [[x + left, y + top, x + left + across, y + top + down]]
