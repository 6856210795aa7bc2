"""A camera's calibration, and a pose for each of its frames."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sensor_msgs.msg import CameraInfo

from ctx_priming_ros.bringup.cameras import base_topic, namespace_of
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.io.calibration import Calibration, read_calibration
from ctx_priming_ros.nodes.support.arrivals import Arrival
from ctx_priming_ros.nodes.support.base import PrimingNode, Wanted
from ctx_priming_ros.nodes.support.messages import stamp_of
from ctx_priming_ros.nodes.support.transforms import Transforms

JUMP = 10**9  # nanoseconds back in time, from which a bag has started again


class Geometry:
    """Frames pass through it in order, and wait a moment for a transform that is still to come."""

    def __init__(self, node: PrimingNode[Any], topic: str, transforms: Transforms) -> None:
        self._node, self._image, self._transforms = node, base_topic(topic), transforms
        self._topic = f"{namespace_of(topic)}camera_info"
        self._info: CameraInfo | None = None
        self._read: tuple[Any, Size] | None = None  # what `calibration` was made from
        self.calibration: Calibration | None = None
        self._uncalibrated = f"no calibration on {self._topic}"
        self._frame_id, self._stamp = "", 0
        self._late: int | None = None  # the stamp of the first of the frames in a row that got no pose
        self.waiting: deque[Arrival] = deque()

    def wanted(self) -> dict[str, Wanted]:
        return {self._topic: Wanted(CameraInfo, self._on_info, 1, optional=True)}

    def _on_info(self, message: CameraInfo) -> None:
        self._info = message

    def _calibrate(self, size: Size) -> None:
        if not (info := self._info):
            return
        sensor = info.width, info.height, info.binning_x, info.binning_y, info.roi
        if (read := ((*sensor, info.distortion_model, *info.k, *info.d, *info.p), size)) != self._read:
            self._read, self._uncalibrated = read, f"no calibration on {self._topic}"
            try:
                self.calibration = read_calibration(info, size, self._image)
            except PrimingError as error:
                self.calibration, self._uncalibrated = None, f"{self._topic}: {error}"

    def add(self, arrival: Arrival) -> None:
        self._calibrate(arrival.frame.size)
        if stamp_of(arrival.header) < self._stamp - JUMP:
            self._transforms.forget()
        self._frame_id, self._stamp = arrival.header.frame_id, stamp_of(arrival.header)
        self.waiting.append(arrival)

    def _pose(self, stamp: int | None) -> np.ndarray | None:
        return self._transforms.pose(self._frame_id, stamp) if self.calibration else None

    def released(self, now: float) -> Iterator[Arrival]:
        while self.waiting:
            first = self.waiting[0]
            stamp = stamp_of(first.header)
            pose = self._pose(stamp or None)
            in_time = now - first.arrived < self._node.options.pose_timeout
            if pose is None and in_time and not self._has_stopped() and self._pose(None) is not None:
                return
            self._late = stamp if pose is None else None
            yield replace(self.waiting.popleft(), pose=pose)

    def _has_stopped(self) -> bool:
        """Whether the last frame that got no pose still has none, so that waiting would be in vain."""
        return self._late is not None and self._pose(self._late) is None

    def missing(self) -> str:
        """What positions need, and do not have."""
        if not self.calibration:
            return self._uncalibrated
        if self._pose(None) is None or self._transforms.to_fixed(self._frame_id) is None:
            path = f"from {self._transforms.fixed_frame!r} to the image's frame {self._frame_id!r}"
            return self._transforms.missing or f"TF has no transform {path}; set `fixed_frame`"
        return "" if self._late is None else "TF has no transform at the image's stamp within `pose_timeout`"
