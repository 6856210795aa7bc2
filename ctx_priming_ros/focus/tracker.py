"""Keeps the tracks at the newest frame, while answers to earlier frames arrive."""

import itertools
from collections import deque

from ctx_priming_ros.focus.flow import Glimpse, Motion, follow
from ctx_priming_ros.focus.tracks import Tracks

HOP = 0.09  # seconds between the frames through which a late answer is followed
HOPS = 60  # kept; flow jumps over whatever is older


def _motion(tracks: Tracks, glimpse: Glimpse) -> Motion:
    return follow(tracks.glimpse, glimpse, tracks.found.boxes_xyxy, tracks.expected_shifts(glimpse.stamp))


class Tracker:
    """For one unbroken run of frames."""

    def __init__(self, glimpse: Glimpse) -> None:
        self.now = Tracks.none(glimpse)
        self.settled = self.now  # at the last frame that was answered
        self._since: deque[Glimpse] = deque(maxlen=HOPS)

    def advance(self, glimpse: Glimpse, longest: float) -> Motion:
        """Move on to a new frame, and forget the tracks that were not seen for `longest` seconds."""
        motion = _motion(self.now, glimpse)
        tracks = self.now.moved(glimpse, motion)
        self.now = tracks.where(glimpse.stamp - tracks.state["seen"] <= longest)
        if glimpse.stamp - (self._since[-1] if self._since else self.settled.glimpse).stamp >= HOP:
            self._since.append(glimpse)
        return motion

    def at(self, glimpse: Glimpse) -> Tracks:
        """The tracks at a frame that is no older than the last one answered."""
        return self.now if glimpse is self.now.glimpse else self._followed(glimpse)

    def settle(self, tracks: Tracks) -> None:
        """Take the tracks that an answer gave, and bring them up to the newest frame."""
        self.settled = tracks
        while self._since and self._since[0].stamp <= tracks.glimpse.stamp:
            self._since.popleft()
        self.now = self._followed(self.now.glimpse)

    def _followed(self, goal: Glimpse) -> Tracks:
        tracks = self.settled
        for glimpse in [*itertools.takewhile(lambda g: g.stamp < goal.stamp, self._since), goal]:
            if not len(tracks.state):
                return Tracks.none(goal)
            if glimpse is not tracks.glimpse:
                tracks = tracks.moved(glimpse, _motion(tracks, glimpse))
        return tracks
