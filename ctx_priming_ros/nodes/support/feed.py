"""One camera of the `focus` node: its topics in, its topics out, and what is wrong with it."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from ctx_priming_ros.bringup.cameras import CameraTopic
from ctx_priming_ros.bringup.options import FocusOptions
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.io.calibration import Calibration
from ctx_priming_ros.io.encodings import read_map
from ctx_priming_ros.nodes.support import spatial
from ctx_priming_ros.nodes.support.arrivals import Arrival, Arrivals
from ctx_priming_ros.nodes.support.base import PrimingNode, Wanted
from ctx_priming_ros.nodes.support.camera_input import CameraInput
from ctx_priming_ros.nodes.support.focus_outputs import SPATIAL, FocusOutputs
from ctx_priming_ros.nodes.support.freeze import FreezeWatch
from ctx_priming_ros.nodes.support.geometry import Geometry
from ctx_priming_ros.nodes.support.messages import stamp_of
from ctx_priming_ros.nodes.support.transforms import Transforms
from ctx_priming_ros.rig import Rig

Priors = dict[str, np.ndarray]


class Feed:
    def __init__(
        self,
        node: PrimingNode[FocusOptions],
        topic: CameraTopic,
        rig: Rig,
        tf: Transforms,
        on_news: Callable[[], None],
    ) -> None:
        """`on_news` is called when a frame may be ready to be taken."""
        self._node, self._transforms, self._on_news = node, tf, on_news
        self.prefix = topic.prefix
        self._input = CameraInput(node, topic.topic, self._on_frame)
        self.name = self._input.name
        self.camera = rig.add(self.name, topic.weight)
        self.period = 0.0  # the usual seconds between its frames
        self.geometry = Geometry(node, self.name, tf)
        self.out = FocusOutputs(node, topic.prefix)
        self._freeze, self._heard, self._said_missing = FreezeWatch(), -math.inf, False
        self._calibration: Calibration | None = None  # the one that the rig has
        self.arrivals = Arrivals({}, {}, node.options.queue, node.options.prior_timeout)
        self.owed: Arrival | None = None  # its newest frame, until its `tracks` are out
        self.unseen: tuple[Arrival, Priors] | None = None  # the same, until the detector is offered it
        self.offered = -math.inf  # when the detector was last offered one of its frames
        self.in_view = False  # whether its newest frame is on a canvas that awaits an answer
        self.blind_since = math.inf  # when the first of the frames in a row came that got no `tracks`

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        priors = {
            topic: Wanted(Image, partial(self._on_prior, topic), optional=topic in self.arrivals.extras)
            for topic in self.arrivals.topics
        }
        return self._input.wanted() | priors | self.geometry.wanted()

    def _on_frame(self, frame: Frame, header: Any) -> None:
        self._heard = now = time.monotonic()
        self._freeze.note(frame, now)
        if self._node.take_turn(self._node.options.max_rate, self.name):
            self.geometry.add(Arrival(header, frame, now))
            self._on_news()

    def _on_prior(self, topic: str, message: Image) -> None:
        self.arrivals.pair(topic, stamp_of(message.header), read_map(message), time.monotonic())
        self._on_news()

    def frames(self, wait: Callable[[], bool]) -> Iterator[tuple[Arrival, Priors | None]]:
        """Those that have their pose and priors, or will not get them; see `Arrivals.take`."""
        for arrival in self.geometry.released(time.monotonic()):
            self.arrivals.add(arrival, stamp_of(arrival.header))
            yield from iter(lambda: self.arrivals.take(time.monotonic(), wait()), None)
        yield from iter(lambda: self.arrivals.take(time.monotonic(), wait()), None)

    def calibrate(self) -> None:
        if (calibration := self.geometry.calibration) and calibration is not self._calibration:
            self._calibration = calibration
            self.camera.calibrate(*calibration)

    def to_fixed(self, arrival: Arrival) -> np.ndarray | None:
        """From the frame of the poses to the fixed frame; None where this frame has no place in it."""
        return None if arrival.pose is None else self._transforms.to_fixed(arrival.header.frame_id)

    def publish_tracks(self, found: Detections, arrival: Arrival) -> None:
        self.out.boxes("tracks", found, arrival.header)
        if self.out.listened_to(*SPATIAL) and (to_fixed := self.to_fixed(arrival)) is not None:
            assert arrival.pose is not None
            if found.positions is not None and (lens := self.geometry.calibration):
                objects = spatial.placed(found, lens.camera_matrix, arrival.pose, to_fixed)
                self.out.placed(
                    objects, Header(stamp=arrival.header.stamp, frame_id=self._transforms.fixed_frame)
                )

    def blind_for(self) -> float:
        """The seconds for which its frames have got no `tracks`; below 0 while they do."""
        return -1.0 if self.blind_since == math.inf else self._heard - self.blind_since

    def failure(self) -> str:
        if time.monotonic() - self._heard <= self._node.options.patience + self.period:
            return ""
        if self._heard == -math.inf and self._node.starting:
            return ""
        return f"no frames from {self.name}: {self._input.why_silent()}"

    def problem(self) -> str:
        if self._freeze.seconds > self._node.options.patience:
            return f"{self.name} repeats one picture; unless its scene is simulated, the camera has frozen"
        if self.out.listened_to("tracks_3d") and (missing := self.geometry.missing()):
            return f"no positions for {self.name}: {missing}"
        return self._input.problem()

    def say_what_is_missing(self) -> None:
        """Once, since all else works without positions."""
        if not self._said_missing and self._heard > -math.inf and (missing := self.geometry.missing()):
            self._said_missing = True
            self._node.get_logger().info(f"no positions for {self.name}: {missing}")
