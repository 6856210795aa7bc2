"""Poses from TF. No lookup waits, since the node has one thread."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time

from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.io.transforms import TransformTree, matrix_of
from ctx_priming_ros.nodes.support.messages import message_class
from ctx_priming_ros.nodes.support.topics import backlog

DEPTH, AUTHORITY = 100, "default_authority"  # as tf2_ros has them


class _Tf2:
    """tf2_ros behind the interface of a `TransformTree`."""

    def __init__(self) -> None:
        import tf2_ros

        self._error, self._buffer = tf2_ros.TransformException, tf2_ros.Buffer()
        self._static: dict[str, Any] = {}

    def add(self, message: Any, static: bool) -> None:
        for transform in message.transforms:
            if static:
                self._static[transform.child_frame_id] = transform
                self._buffer.set_transform_static(transform, AUTHORITY)
            else:
                self._buffer.set_transform(transform, AUTHORITY)

    def clear(self) -> None:
        """From Lyrical on, tf2 also clears the static transforms, which nobody would send again."""
        self._buffer.clear()
        for transform in self._static.values():
            self._buffer.set_transform_static(transform, AUTHORITY)

    def lookup(self, target: str, source: str, stamp: int | None) -> np.ndarray | None:
        try:
            found = self._buffer.lookup_transform_core(target, source, Time(nanoseconds=max(stamp or 0, 0)))
        except self._error:
            return None
        return matrix_of(found.transform)


def _listening_tree(node: Node) -> _Tf2 | TransformTree:
    """tf2_ros's own listener takes one message between two frames, and so falls behind a busy /tf."""
    kind = message_class("tf2_msgs/msg/TFMessage")
    tree = _Tf2() if find_spec("tf2_ros") else TransformTree()

    def on_tf(first: Any) -> None:
        for message in first, *backlog(moving):
            tree.add(message, static=False)

    latched = QoSProfile(depth=DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    moving = node.create_subscription(kind, "/tf", on_tf, DEPTH)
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
                self._tree = _listening_tree(self._node)
            except (PrimingError, ImportError) as error:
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
