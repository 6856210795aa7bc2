"""Follows a camera from frame to frame, and starts afresh wherever its video breaks."""

from dataclasses import replace

import numpy as np

from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.focus.acuity import Acuity
from ctx_priming_ros.focus.attention import Attention, Plan
from ctx_priming_ros.focus.auditor import Auditor
from ctx_priming_ros.focus.clock import Clock
from ctx_priming_ros.focus.flow import Glimpse, change_between, is_cut
from ctx_priming_ros.focus.pace import Pace
from ctx_priming_ros.focus.tracker import Tracker
from ctx_priming_ros.focus.tracks import REMEMBERED
from ctx_priming_ros.settings import Settings


class Course:
    """All that is known of one camera and its detector. A new `tracker` and `auditor` mark each break."""

    def __init__(self, frame: Frame, stamp: float, settings: Settings) -> None:
        self._clock, self._rng = Clock(), np.random.default_rng(int(settings.seed))
        self.acuity = Acuity()
        self.pace: Pace[Plan] = Pace()
        self._clock.tick(stamp)
        self._start(Glimpse.of(frame, self._clock.now), settings)

    @property
    def now(self) -> float:
        return self._clock.now

    def is_at(self, frame: Frame, stamp: float) -> bool:
        return stamp == self._clock.stamp and Glimpse.of(frame, stamp).shows(self.tracker.now.glimpse)

    def advance(self, frame: Frame, stamp: float, settings: Settings) -> bool:
        """Move on to this frame. False if it does not follow from the last."""
        last, glimpse = self.tracker.now.glimpse, Glimpse.of(frame, 0.0)  # first, as decoding may fail
        follows = self._clock.tick(stamp)
        glimpse = replace(glimpse, stamp=self.now)
        if glimpse.size != last.size:
            self._start(glimpse, settings)
            return False
        if follows:
            longest = settings.carry + 2 * self.pace.latency + 1.5 * self.pace.step + REMEMBERED
            motion = self.tracker.advance(glimpse, longest)
            if not is_cut(last, glimpse, motion):
                unseen = self.attention.unseen
                unseen.advance(self.now - last.stamp, motion.pan, change_between(last, glimpse, unseen.grid))
                self.attention.leads.shift(motion.pan, glimpse.size)
                return True
        self._restart(glimpse)
        return False

    def _start(self, glimpse: Glimpse, settings: Settings) -> None:
        self.attention = Attention(
            glimpse.size, self.now, self.acuity, self._rng, "position" in settings.learn_from
        )
        self._restart(glimpse)

    def _restart(self, glimpse: Glimpse) -> None:
        self.tracker, self.auditor = Tracker(glimpse), Auditor(self.now)
        self.attention.unseen.forget()
        self.pace.forget()
