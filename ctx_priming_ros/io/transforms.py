"""A tree of TF frames over time, for a bag and wherever tf2_ros is absent."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from math import hypot, isfinite
from operator import attrgetter
from typing import Any, NamedTuple

import cv2
import numpy as np

from ctx_priming_ros.geometry.pose import pose_from
from ctx_priming_ros.io.streams import nanoseconds_of

LONGEST_GAP = 5 * 10**9  # nanoseconds; between transforms further apart, the pose is unknown
STAMP = attrgetter("stamp")


class Link(NamedTuple):
    stamp: int
    parent: str
    values: tuple[float, ...]  # x, y, z, and the quaternion's x, y, z, w


def _values(transform: Any) -> tuple[float, ...]:
    shift, turn = transform.translation, transform.rotation
    return shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w


def _matrix(values: tuple[float, ...]) -> np.ndarray:
    return pose_from(values[:3], values[3:])


def matrix_of(transform: Any) -> np.ndarray:
    """A geometry_msgs/Transform as a 4x4 matrix."""
    return _matrix(_values(transform))


def _between(before: Link, after: Link, stamp: int) -> np.ndarray:
    share = (stamp - before.stamp) / (after.stamp - before.stamp)
    first, last = _matrix(before.values), _matrix(after.values)
    turn = cv2.Rodrigues(first[:3, :3].T @ last[:3, :3])[0]
    first[:3, :3] = first[:3, :3] @ cv2.Rodrigues(share * turn)[0]
    first[:3, 3] += share * (last[:3, 3] - first[:3, 3])
    return first


class TransformTree:
    def __init__(self, keep: float | None = 10.0) -> None:
        """`keep` is the seconds of history to hold for each frame; None holds all."""
        self._keep = keep
        self._static: dict[str, Link] = {}
        self._moving: dict[str, list[Link]] = {}

    def add(self, message: Any, static: bool) -> None:
        """A tf2_msgs/TFMessage. As in tf2, a transform with NaN or with no unit quaternion is left out."""
        for each in message.transforms:
            child = each.child_frame_id.lstrip("/")
            link = Link(nanoseconds_of(each), each.header.frame_id.lstrip("/"), _values(each.transform))
            if not (abs(hypot(*link.values[3:]) - 1) < 0.01 and isfinite(sum(link.values))):
                continue
            if static:
                self._static[child] = link
                continue
            insort(history := self._moving.setdefault(child, []), link, key=STAMP)
            if self._keep is not None:
                del history[: bisect_left(history, history[-1].stamp - self._keep * 1e9, key=STAMP)]

    def clear(self) -> None:
        """Forget all but the static transforms, as when a bag starts again."""
        self._moving.clear()

    def ancestors(self, frame: str) -> list[str]:
        """The frame and those above it, by the newest transforms."""
        return [name for name, _ in self._upwards(frame, None)]

    def lookup(self, target: str, source: str, stamp: int | None) -> np.ndarray | None:
        """The 4x4 from `source` to `target` at this stamp in nanoseconds, or the newest. None if unknown."""
        above = dict(self._upwards(target, stamp))
        for name, matrix in self._upwards(source, stamp):
            if name in above:
                return np.linalg.inv(above[name]) @ matrix
        return None

    def _upwards(self, frame: str, stamp: int | None) -> Iterator[tuple[str, np.ndarray]]:
        """Each frame from this one up, with the transform into it."""
        frame, matrix, seen = frame.lstrip("/"), np.eye(4), set()
        while frame not in seen:
            seen.add(frame)
            yield frame, matrix
            if step := self._step(frame, stamp):
                frame, matrix = step[0], step[1] @ matrix

    def _step(self, child: str, stamp: int | None) -> tuple[str, np.ndarray] | None:
        if not (history := self._moving.get(child)):
            return (link.parent, _matrix(link.values)) if (link := self._static.get(child)) else None
        index = len(history) - 1 if stamp is None else bisect_left(history, stamp, key=STAMP)
        if index == len(history):
            return None
        before, after = history[index - 1], history[index]
        if stamp is None or stamp == after.stamp:
            return after.parent, _matrix(after.values)
        if not index or before.parent != after.parent or after.stamp - before.stamp > LONGEST_GAP:
            return None
        return after.parent, _between(before, after, stamp)
