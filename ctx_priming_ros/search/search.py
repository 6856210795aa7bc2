"""One camera's search for objects that it has not seen yet."""

from collections import deque

import numpy as np

from ctx_priming_ros.core.boxes import INWARD
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.motion.camera import CameraMotion, moved_boxes
from ctx_priming_ros.search.bands import Bands
from ctx_priming_ros.search.births import BirthMap
from ctx_priming_ros.search.coverage import NEVER, CoverageMap
from ctx_priming_ros.search.detection import DetectionProbability, DetectorModel, detail
from ctx_priming_ros.search.look import Look, reach_of
from ctx_priming_ros.search.pace import Pace
from ctx_priming_ros.search.parameters import SEARCH
from ctx_priming_ros.search.priors import PriorMap
from ctx_priming_ros.search.request import Targets, nearness, track_targets
from ctx_priming_ros.tracking.tracks import Tracks

MOST_PENDING = 8  # looks


class Search:
    """For frames of one size."""

    def __init__(self, size: Size) -> None:
        self.bands = Bands(size)
        self.births, self.coverage, self.priors = (
            BirthMap(self.bands),
            CoverageMap(self.bands),
            PriorMap(self.bands),
        )
        self._owed = np.eye(3)  # motion that the maps have not followed yet
        self._probes = np.array([[0, 0, size[0] / 2, size[1] / 2], [size[0] / 2, size[1] / 2, *size]])
        self._pending: deque[Look] = deque(maxlen=MOST_PENDING)  # looks that await their answer
        self._sweep_zoom = np.inf  # at which the whole view was last shown because it was due
        self._just_swept = True

    def advance(self, motion: CameraMotion, tracks: Tracks, seconds: float) -> None:
        """To the next frame. The maps move half a cell at a time, as each move blurs them."""
        if not motion.followed:
            self.births.fade()
            self.coverage.reset()
            self.priors.take([])
            self._pending.clear()
            self._owed = np.eye(3)
            return
        self._owed = motion.homography @ self._owed
        if np.abs(moved_boxes(self._owed, self._probes) - self._probes).max() > self.bands.cell.max() / 2:
            for maps in (self.births, self.coverage, self.priors):
                maps.move(self._owed)
            self._owed = np.eye(3)
        known = tracks.state["confirmed"] & ~tracks.lost
        self.coverage.advance(motion, tracks.found.boxes_xyxy[known], seconds)

    def rates(self) -> np.ndarray:
        """New objects a second, in each band and cell."""
        return np.asarray(self.births.rates() + self.priors.rates())

    def give_up(self, time: float) -> None:
        """Count no longer on the looks before this time."""
        while self._pending and self._pending[0].time < time:
            self._pending.popleft()

    def overdue(self, time: float, pace: Pace, interval: float) -> float:
        """Seconds by which a part of the view would pass `interval` unseen, were it not shown now."""
        unswept = self.coverage.unswept
        for look in self._pending if pace.reliance > 0.9 else ():
            unswept = np.where(look.swept, time - look.time, unswept)
        longest = float(unswept.max())
        if self._sweep_zoom >= 1 and self._sweep_zoom != np.inf:  # the whole frame fits on the canvas
            return longest + pace.step
        if longest > NEVER / 2:  # the priors' regions come first, though
            return 0 if self.priors.given and self._just_swept else NEVER
        # The sweep takes every second look at most, so that close looks go on however slow the detector.
        return 0 if self._just_swept or not interval else longest + 1.5 * pace.step - interval

    def targets(
        self,
        tracks: Tracks,
        rates: np.ndarray,
        detector: DetectorModel,
        pace: Pace,
        min_score: float,
        carry: float,
        rng: np.random.Generator,
    ) -> Targets:
        """The tracks, the guesses and the priors' regions, less what the looks under way will meet."""
        places: np.ndarray | float = 1.0
        objects: np.ndarray | float = 1.0
        for look in self._pending:
            places = places * (1 - np.float32(pace.reliance) * look.shown)
            objects = objects * (1 - pace.reliance * detector.chances(tracks, look).strong_box)
        parts = [
            track_targets(tracks, min_score, carry, pace.step, detector, objects),
            self._guesses(rates, places, rng),
        ]
        if len(self.priors.regions):
            parts.append(self._regions(places, detector.strong))
        return Targets.joined(*parts)

    def look(
        self, time: float, regions: np.ndarray, zooms: np.ndarray, sweep: bool, detector: DetectorModel
    ) -> Look:
        """Note what the detector is being shown. In a `sweep`, the first tile holds the whole view."""
        self._just_swept = sweep and len(zooms) > 0
        if self._just_swept:
            self._sweep_zoom = float(zooms[0])
        # The chance of finding a new object, of those that whole frames would give.
        sizes, strong = self.bands.sizes / SEARCH.harder, detector.strong
        chances = strong.relative(detail(zooms)[:, None] * sizes) / strong.relative(sizes)
        reach = reach_of(regions, self.bands.size)
        shown = self.bands.shown(reach, np.minimum(chances, 1) ** SEARCH.clearing)
        self._pending.append(
            Look(time, reach, zooms, shown, self.bands.covered(regions[zooms >= 0.95 * self._sweep_zoom]))
        )
        return self._pending[-1]

    def answered(self, look: Look, motion: CameraMotion | None, seconds_ago: float) -> None:
        """`motion` is the camera's since that look."""
        self.give_up(look.time + 1e-9)
        if not motion:
            self.coverage.looked(look.shown, look.swept, seconds_ago)
        elif motion.followed:
            swept = self.bands.moved(look.swept.astype(np.float32), motion.homography) > 0.5
            self.coverage.looked(self.bands.moved(look.shown, motion.homography, 0), swept, seconds_ago)

    def _guesses(self, rates: np.ndarray, unmet: np.ndarray | float, rng: np.random.Generator) -> Targets:
        """Objects that may be there, drawn evenly by worth. `unmet` is what looks under way will leave."""
        coverage, bands = self.coverage, self.bands
        waited = np.maximum(coverage.waited, coverage.exposure) * unmet
        worth = (rates * coverage.exposure + coverage.alarms) * unmet * (np.minimum(waited, 1) / 2 + 0.1)
        worth += waited**2 * (SEARCH.curiosity / waited.size)
        worth *= nearness(1.4 * bands.sizes / bands.size[1]).astype(np.float32)[:, None, None]
        total = worth.ravel().cumsum()
        each = float(total[-1]) / SEARCH.guesses
        drawn = np.searchsorted(total, (np.arange(SEARCH.guesses) + rng.random(SEARCH.guesses)) * each)
        drawn = np.minimum(drawn, len(total) - 1)
        sizes = bands.sizes[drawn // waited[0].size] / SEARCH.harder
        return Targets(bands.boxes(drawn), np.full(SEARCH.guesses, each + 1e-9), sizes)

    def _regions(self, unmet: np.ndarray | float, detection: DetectionProbability) -> Targets:
        """The priors' regions, each with as much detail as makes it plain at its zoom."""
        priors = self.priors
        _, rows, columns = self.bands.places(priors.regions)
        sizes = 2 * detection.half / priors.zooms
        band, *_ = self.bands.places(sizes[:, None] * (INWARD < 0))
        waited = (np.maximum(self.coverage.waited, self.coverage.exposure) * unmet)[band, rows, columns]
        return Targets(priors.regions, SEARCH.promised * priors.trust**2 * np.minimum(waited, 2) ** 2, sizes)
