"""Streams camera frames, detections and likelihood maps out of ROS bags."""

from ctx_priming_ros.io.bags.bag import Bag
from ctx_priming_ros.io.bags.finding import find, is_bag
from ctx_priming_ros.io.bags.wire import typestore

__all__ = ["Bag", "find", "is_bag", "typestore"]
