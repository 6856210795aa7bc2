"""Subscriptions that follow their publisher's reliability, and can say why they are silent."""

import difflib
import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, QoSPolicyKind, QoSProfile, ReliabilityPolicy, qos_check_compatible
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.utilities import get_rmw_implementation_identifier

from ctx_priming_ros.bringup.dds import discovery_advice, lost_frames_advice

POLICIES = (QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH, QoSPolicyKind.DURABILITY, QoSPolicyKind.RELIABILITY)
ALL_OVERRIDES = QoSOverridingOptions(POLICIES)
IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"


def backlog(subscription: Any) -> list[Any]:
    """Take the messages that wait. The executor takes only one in each pass over all of a node's topics."""
    waiting: list[Any] = []
    with (handle := subscription.handle):
        while len(waiting) < subscription.qos_profile.depth:
            if not (taken := handle.take_message(subscription.msg_type, False)):
                break
            waiting.append(taken[0])
    return waiting


class Input:
    """A reliable subscriber hears no best-effort camera, and a best-effort one loses large frames."""

    def __init__(
        self, node: Node, topic: str, kind: type, callback: Callable[[Any], None], depth: int
    ) -> None:
        self.name: str = node.resolve_topic_name(topic)
        self.heard = -math.inf  # on the steady clock
        self.count = 0
        self._node, self._topic, self.kind, self._callback, self._depth = node, topic, kind, callback, depth
        self._type = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
        # rclpy would freeze the first subscription's policies in parameters, so each is offered only if set.
        key = f"qos_overrides.{self.name}.subscription"
        self._pinned = [
            each for each in POLICIES if f"{key}.{each.name.lower()}" in node._parameter_overrides
        ]
        self._subscription: Any = None
        self.follow()

    def _receive(self, message: Any) -> None:
        self.heard, self.count = time.monotonic(), self.count + 1
        self._callback(message)

    def backlog(self) -> list[Any]:
        """Take the messages that wait behind the one in hand, which the callback then does not get."""
        waiting = backlog(self._subscription)
        self.count += len(waiting)
        return waiting

    def follow(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        offered = {p.qos_profile.reliability for p in publishers if p.topic_type == self._type}
        wanted = (
            ReliabilityPolicy.BEST_EFFORT
            if ReliabilityPolicy.BEST_EFFORT in offered
            else ReliabilityPolicy.RELIABLE
        )
        settled = QoSPolicyKind.RELIABILITY in self._pinned or not offered
        if self._subscription and (settled or wanted == self._subscription.qos_profile.reliability):
            return
        self.close()
        self._subscription = self._node.create_subscription(
            self.kind,
            self._topic,
            self._receive,
            QoSProfile(depth=self._depth, reliability=wanted),
            qos_overriding_options=QoSOverridingOptions(self._pinned),
        )

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)

    def why_silent(self) -> str:
        everyone = self._node.get_publishers_info_by_topic(self._topic)
        publishers = [p for p in everyone if p.topic_type == self._type]
        middleware = get_rmw_implementation_identifier()
        if not everyone:
            return f"no publisher on {self.name}{discovery_advice(middleware)}{self._similar()}"
        if not publishers:
            return f"wrong type on {self.name}: {everyone[0].topic_type}, not {self._type}"
        ours = self._subscription.qos_profile
        verdict, reason = qos_check_compatible(publishers[0].qos_profile, ours)
        if verdict == QoSCompatibility.ERROR:
            return f"QoS on {self.name} does not match its publisher's; check qos_overrides: {reason}"
        lossy = ours.reliability == ReliabilityPolicy.BEST_EFFORT and self._type in (IMAGE, COMPRESSED)
        cure = lost_frames_advice(middleware) if lossy else discovery_advice(middleware)
        return f"{self.name} has a publisher, but nothing arrives{cure}"

    def _similar(self) -> str:
        kinds = {IMAGE, COMPRESSED} if self._type in (IMAGE, COMPRESSED) else {self._type}
        own = {publisher.topic_name for publisher in self._node.publishers}
        names = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if kinds & set(types) and name not in own and self._node.count_publishers(name)
        ]
        similar = difflib.get_close_matches(self.name, names, 3, 0.3)
        return f"; similar topics: {', '.join(similar)}" if similar else ""
