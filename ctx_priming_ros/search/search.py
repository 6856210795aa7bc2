"""One camera's search for objects that it has not seen yet."""

from collections import deque

import cv2
import numpy as np

from ctx_priming_ros.core.boxes import INWARD
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.motion.camera import CameraMotion
from ctx_priming_ros.search.bands import Bands
from ctx_priming_ros.search.births import BirthMap
from ctx_priming_ros.search.coverage import CoverageMap
from ctx_priming_ros.search.detection import DetectionProbability, DetectorModel, detail
from ctx_priming_ros.search.look import Look, reach_of
from ctx_priming_ros.search.pace import Pace
from ctx_priming_ros.search.parameters import SEARCH
from ctx_priming_ros.search.priors import PriorMap
from ctx_priming_ros.search.request import Targets, nearness, track_targets
from ctx_priming_ros.search.sweep import Sweep
from ctx_priming_ros.tracking.tracks import Tracks

MOST_PENDING = 8  # looks


class Search:
    """For frames of one size."""

    def __init__(self, size: Size) -> None:
        self.bands = Bands(size)
        self.births, self.priors = BirthMap(self.bands), PriorMap(self.bands)
        self.coverage, self.sweep = CoverageMap(self.bands), Sweep(self.bands)
        self._owed = np.eye(3)  # motion that the maps have not followed yet
        self._probes = np.array([[(1, 1), (1, 3), (3, 1), (3, 3)]]) * np.divide(size, 4)
        self._pending: deque[Look] = deque(maxlen=MOST_PENDING)  # looks that await their answer
        self._unchecked = 0  # looks since the last spot check

    def advance(self, motion: CameraMotion, tracks: Tracks, seconds: float) -> None:
        """To the next frame. The maps move a cell at a time, as each move blurs them."""
        if not motion.followed:
            self.births.fade()
            self.coverage.reset()
            self.sweep.reset()
            self.priors.take([])
            self._pending.clear()
            self._owed = np.eye(3)
            return
        self._owed = motion.homography @ self._owed
        if (
            cv2.norm(cv2.perspectiveTransform(self._probes, self._owed), self._probes, cv2.NORM_INF)
            > self.bands.cell.max()
        ):
            for maps in (self.births, self.coverage, self.priors, self.sweep):
                maps.move(self._owed)
            self._owed = np.eye(3)
        self.sweep.advance(seconds)
        known = tracks.state["confirmed"] & ~tracks.lost
        self.coverage.advance(motion, tracks.found.boxes_xyxy[known], seconds)

    def rates(self) -> np.ndarray:
        """New objects a second, in each band and cell."""
        return np.asarray(self.births.rates() + self.priors.rates())

    def give_up(self, time: float) -> None:
        """Count no longer on the looks before this time."""
        while self._pending and self._pending[0].time < time:
            self._pending.popleft()

    def expects_nothing(self, interval: float) -> bool:
        """Whether the priors rule out the whole view, and all of it was seen closely within the interval."""
        return self.priors.rules_out_everything and (
            not interval or self.coverage.unseen.max() < interval / 2
        )

    def overdue(self, now: float, pace: Pace, interval: float) -> float:
        return self.sweep.overdue(now, self._pending, pace, interval, self.priors.given)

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
            self._guesses(rates, places, detector, rng),
        ]
        if len(self.priors.regions):
            parts.append(self._regions(places, detector.strong))
        if self._unchecked >= SEARCH.spot_check:
            parts.append(self._spot_check(detector, rng))
        return Targets.joined(*parts)

    def look(
        self, time: float, regions: np.ndarray, zooms: np.ndarray, sweep: bool, detector: DetectorModel
    ) -> Look:
        """Note what the detector is being shown. In a `sweep`, the first tile holds the whole view."""
        self._unchecked = self._unchecked + 1 if sweep or self._unchecked < SEARCH.spot_check else 0
        # The chance of finding a new object, of those that whole frames would give.
        sizes, strong = detector.new_sizes(self.bands.sizes), detector.strong
        chances = strong.certain(detail(zooms)[:, None] * sizes) / strong.certain(sizes)
        reach = reach_of(regions, self.bands.size)
        shown = self.bands.shown(reach, np.minimum(chances, 1))
        self._pending.append(Look(time, reach, zooms, shown, self.sweep.shown(regions, zooms, sweep)))
        return self._pending[-1]

    def unseen_for(self, boxes_xyxy: np.ndarray, by_chance: np.ndarray, step: float) -> np.ndarray:
        """The seconds of misses that a new object in each box stands for, if looks are `step` apart.

        It came at some time since its place was last shown. One that was met `by_chance` in a neglected
        place, with no hint to lead there, also stands for all the like objects that are never met.
        """
        places = self.bands.places(boxes_xyxy)
        waited = np.minimum(self.coverage.waited[places], SEARCH.lifetime)
        share = by_chance * self.coverage.neglected[places]
        own, others = np.maximum(waited - step, 0) / 2, self.births.unpredicted_wait[places[0]]
        return np.asarray((1 - share) * own + share * others)

    def learn(
        self,
        look: Look,
        known: Tracks,
        new_xyxy: np.ndarray,
        seconds: float,
        min_score: float,
        by_position: bool,
    ) -> None:
        """From the answer to a look: the objects in the output, and those that it confirmed."""
        neglected, cleared = self.coverage.neglected, look.shown * self.coverage.exposure
        if by_position:
            self.births.learn(known.found.boxes_xyxy, known.weights(min_score), new_xyxy, cleared, seconds)
        found = np.zeros(len(neglected))
        if len(new_xyxy):
            places = self.bands.places(new_xyxy)
            np.add.at(found, places[0], neglected[places])
            self.priors.learn(new_xyxy)
        searched, standing = ((neglected * each).sum((1, 2)) for each in (cleared, self.coverage.exposure))
        self.births.learn_unpredicted(found, searched, standing, seconds)

    def answered(self, look: Look, motion: CameraMotion | None, seconds_ago: float) -> None:
        """`motion` is the camera's since that look, if any."""
        self.give_up(look.time + 1e-9)
        shown, swept = look.shown, look.swept
        if motion and not motion.followed:
            return
        if motion:
            shown = self.bands.moved(shown, motion.homography, 0)
            swept = self.bands.moved(swept.astype(np.float32), motion.homography) > 0.5
        self.coverage.looked(shown, seconds_ago)
        self.sweep.answered(swept, seconds_ago)

    def _guesses(
        self, rates: np.ndarray, unmet: np.ndarray | float, detector: DetectorModel, rng: np.random.Generator
    ) -> Targets:
        """Objects that may be there, drawn evenly by worth. `unmet` is what looks under way will leave."""
        coverage, bands = self.coverage, self.bands
        waited = coverage.unseen * unmet
        worth = (rates * coverage.exposure * (np.minimum(waited, 1) / 2 + 0.1) + coverage.alarms) * unmet
        # Rates are of the objects that whole frames give, so their chance there is no part of a look's worth.
        sizes = detector.new_sizes(bands.sizes)
        findable = detector.strong.certain(sizes)
        worth += waited**2 * (SEARCH.curiosity / waited.size)
        weights = nearness(1.4 * bands.sizes / bands.size[1]) / np.maximum(findable, SEARCH.least_findable)
        worth *= weights.astype(np.float32)[:, None, None]
        total = worth.ravel().cumsum()
        each = float(total[-1]) / SEARCH.guesses
        drawn = np.searchsorted(total, (np.arange(SEARCH.guesses) + rng.random(SEARCH.guesses)) * each)
        drawn = np.minimum(drawn, len(total) - 1)
        return Targets(
            bands.boxes(drawn), np.full(SEARCH.guesses, each + 1e-9), sizes[drawn // waited[0].size]
        )

    def _spot_check(self, detector: DetectorModel, rng: np.random.Generator) -> Targets:
        """A look at the camera's resolution at a neglected place, whatever is believed of it."""
        neglected = self.coverage.neglected[0].ravel()
        place = (neglected * rng.random(len(neglected))).argmax(keepdims=True)
        worth = SEARCH.spot_worth * neglected[place]
        return Targets(self.bands.boxes(place), worth, detector.new_sizes(self.bands.sizes)[:1])

    def _regions(self, unmet: np.ndarray | float, detection: DetectionProbability) -> Targets:
        """The priors' regions, each with as much detail as makes it plain at its zoom."""
        priors = self.priors
        _, rows, columns = self.bands.places(priors.regions)
        sizes = 1.6 * detection.half / priors.zooms
        band, *_ = self.bands.places(sizes[:, None] * (INWARD < 0))
        waited = (self.coverage.unseen * unmet)[band, rows, columns]
        return Targets(priors.regions, SEARCH.region * priors.trust**2 * np.minimum(waited, 2) ** 2, sizes)
