"""Poses from TF. No lookup waits, since the node has one thread."""

from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time

from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.io.transforms import TransformTree, matrix_of
from ctx_priming_ros.nodes.support.messages import message_class

DEPTH = 100  # as tf2_ros has it


class _Tf2:
    """tf2_ros behind the interface of a `TransformTree`."""

    def __init__(self, node: Node) -> None:
        import tf2_ros

        self._error, self._buffer = tf2_ros.TransformException, tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node)
        self.clear = self._buffer.clear

    def lookup(self, target: str, source: str, stamp: int | None) -> np.ndarray | None:
        try:
            found = self._buffer.lookup_transform_core(target, source, Time(nanoseconds=max(stamp or 0, 0)))
        except self._error:
            return None
        return matrix_of(found.transform)


def _own_tree(node: Node) -> TransformTree:
    tree, kind = TransformTree(), message_class("tf2_msgs/msg/TFMessage")
    latched = QoSProfile(depth=DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_subscription(kind, "/tf", lambda message: tree.add(message, static=False), DEPTH)
    node.create_subscription(kind, "/tf_static", lambda message: tree.add(message, static=True), latched)
    return tree


class Transforms:
    """It listens only once a pose is asked for, as /tf may carry hundreds of messages a second."""

    def __init__(self, node: Any) -> None:
        self._node, self.fixed_frame, self._odom_frame = (
            node,
            node.options.fixed_frame,
            node.options.odom_frame,
        )
        self._tree: _Tf2 | TransformTree | None = None
        self.missing = ""  # why TF cannot be read at all

    def _lookup(self, target: str, source: str, stamp: int | None) -> np.ndarray | None:
        if not self._tree and not self.missing:
            try:
                self._tree = _Tf2(self._node)
            except ImportError:
                try:
                    self._tree = _own_tree(self._node)
                except PrimingError as error:
                    self.missing = str(error)
        return self._tree.lookup(target, source.lstrip("/"), stamp) if self._tree and source else None

    def pose(self, frame: str, stamp: int | None) -> np.ndarray | None:
        """In the odometry's frame or, without one, in the fixed frame. No stamp gives the newest."""
        return self._lookup(self._moving_in(frame), frame, stamp)

    def _moving_in(self, frame: str) -> str:
        has_odometry = self._lookup(self._odom_frame, frame, None) is not None
        return str(self._odom_frame if has_odometry else self.fixed_frame)

    def to_fixed(self, frame: str) -> np.ndarray | None:
        """The newest transform from the frame of this camera's poses to the fixed frame."""
        source = self._moving_in(frame)
        return np.eye(4) if source == self.fixed_frame else self._lookup(self.fixed_frame, source, None)

    def forget(self) -> None:
        """For when time has gone back, since TF ignores what is older than it holds."""
        if self._tree:
            self._tree.clear()
