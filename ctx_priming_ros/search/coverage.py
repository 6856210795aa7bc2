"""How long each place has gone without a close enough look, and what has changed there since."""

import math

import cv2
import numpy as np

from ctx_priming_ros.core.grid import size_of
from ctx_priming_ros.motion.camera import CameraMotion
from ctx_priming_ros.search.bands import Bands
from ctx_priming_ros.search.parameters import SEARCH


class CoverageMap:
    def __init__(self, bands: Bands) -> None:
        self._bands = bands
        cells = bands.sizes**2 / bands.cell.prod()  # that an object covers
        self._per_cell = np.where(cells > 4, 1 / cells, 0).astype(np.float32)[:, None, None]
        self._sides = np.maximum(bands.sizes / bands.cell.max(), 1).astype(int).tolist()
        self.reset()

    def reset(self) -> None:
        """Nothing has been seen."""
        shape = self._bands.shape
        self.waited = np.zeros(shape, np.float32)  # seconds in view since the last close look
        self.exposure = self.waited + SEARCH.lifetime  # seconds of births that may still be there unseen
        self.alarms = np.zeros(shape, np.float32)  # unseen objects that changes in the picture stand for
        self._usual_change, self._alarmed = np.zeros(shape, np.float32), 0.0

    @property
    def unseen(self) -> np.ndarray:
        """Seconds without a close look. What has just come into view has had none for a lifetime."""
        return np.asarray(np.maximum(self.waited, self.exposure))

    @property
    def neglected(self) -> np.ndarray:
        """From 0 for a place that was just seen, to 1 for one that has waited for an object's lifetime."""
        return np.asarray(np.minimum(self.waited / SEARCH.lifetime, 1) ** 2)

    def move(self, homography: np.ndarray) -> None:
        self.waited = self._bands.moved(self.waited, homography, 0)
        # A look at the frame's edge does not settle an object that was only partly in view.
        entered = self._bands.moved(self._bands.at_edge, homography, 1) - self._bands.at_edge
        self.exposure = np.maximum(
            self._bands.moved(self.exposure, homography, SEARCH.lifetime), entered * SEARCH.lifetime
        )
        self.alarms = self._bands.moved(self.alarms, homography, 0)

    def advance(self, motion: CameraMotion, known_xyxy: np.ndarray, seconds: float) -> None:
        """To the next frame. Changes in the picture that the known objects explain do not count."""
        changed = self._changed(motion.change, known_xyxy)
        kept = math.exp(-seconds / SEARCH.lifetime)
        activity = np.minimum(SEARCH.still + 4 * changed, 1)
        self.waited += min(seconds, SEARCH.lifetime)
        self.exposure = kept * self.exposure + (1 - kept) * SEARCH.lifetime * activity
        # Where alarms are many, as when a camera drives past near things, each means little.
        alarms = np.maximum(changed - 2 * self._usual_change, 0) ** 2 * self._per_cell
        self.alarms = kept * self.alarms + alarms * (SEARCH.alarm / (1 + self._alarmed) ** 2)
        self._alarmed = kept * self._alarmed + float(alarms.sum())
        self._usual_change += (1 - kept**3) * (changed - self._usual_change)

    def _changed(self, change: np.ndarray, known_xyxy: np.ndarray) -> np.ndarray:
        """The share of an object's pixels that changed, in each band and cell."""
        bands = self._bands
        changed = (change > SEARCH.change).astype(np.float32)
        scale = size_of(change)[0] / bands.size[0]
        for x0, y0, x1, y1 in np.maximum(known_xyxy * scale + [-1, -1, 2, 2], 0).astype(int).tolist():
            changed[y0:y1, x0:x1] = 0
        cells = cv2.resize(changed, bands.grid, interpolation=cv2.INTER_AREA)
        return np.array([cv2.blur(cells, (side, side)) if side > 1 else cells for side in self._sides])

    def looked(self, shown: np.ndarray, seconds_ago: float) -> None:
        """Take an answer to a look that showed objects with these chances."""
        self.exposure -= shown * np.maximum(self.exposure - seconds_ago, 0)
        self.waited -= shown * np.maximum(self.waited - seconds_ago, 0)
        self.alarms *= 1 - shown
