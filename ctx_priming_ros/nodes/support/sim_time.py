"""A node that reads /clock when it needs the time, and not on every message."""

from collections.abc import Iterator
from typing import Any

from rclpy.node import Node


class LazyClockNode(Node):
    """A simulator sends /clock at up to 1 kHz, and each turn of rclpy's executor costs 0.2 ms or more.

    Timers on the ROS clock would be late, so give each the steady clock.
    """

    _time_source: Any = None  # rclpy's, which is set after the first call of get_clock

    def _clock_subscription(self) -> Any:
        return self._time_source and self._time_source._clock_sub

    @property
    def subscriptions(self) -> Iterator[Any]:
        """Those that the executor waits on."""
        return (each for each in super().subscriptions if each is not self._clock_subscription())

    @property
    def waitables(self) -> Iterator[Any]:
        """Under Fast DDS an unread message also wakes whoever waits on its subscription's events."""
        events = subscription.event_handlers if (subscription := self._clock_subscription()) else []
        return (each for each in super().waitables if each not in events)

    def get_clock(self) -> Any:
        if subscription := self._clock_subscription():
            with subscription.handle:
                newest = subscription.handle.take_message(subscription.msg_type, False)  # its depth is 1
            if newest:
                subscription.callback(newest[0])
        return super().get_clock()
