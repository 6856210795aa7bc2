"""Counts what a node does and drops, and reports it on /diagnostics and in the log."""

import re
import statistics
import time
from collections import Counter
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

MOST_WARNINGS = 100  # distinct ones, so that garbage cannot fill the log or the memory


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.last_output = self._reported = time.monotonic()
        self.last_fault = (-float("inf"), "")
        self._latencies: list[float] = []
        self._counts: dict[str, int] = {}
        self._drops: Counter[str] = Counter()
        self._warned: set[str] = set()
        self._problem = ""
        self._logged = False  # whether the log's last word is a problem

    def output(self, stamp: int) -> None:
        self.last_output = time.monotonic()
        self._latencies.append((self._node.get_clock().now().nanoseconds - stamp) / 1e6)

    def drop(self, cause: str, count: int = 1) -> None:
        if count:
            self._drops[cause] += count

    def fault(self, cause: str, text: str) -> None:
        """Count a dropped message, and warn the first time that it is for this reason."""
        self.drop(cause)
        self.last_fault = time.monotonic(), text
        kind = re.sub(r"\d+", "", text)
        if kind not in self._warned and len(self._warned) < MOST_WARNINGS:
            self._warned.add(kind)
            self._warn(text)

    def _warn(self, text: str) -> None:
        self._node.get_logger().warning(text)
        self._logged = True

    def fault_since(self, moment: float) -> str:
        return self.last_fault[1] if self.last_fault[0] > moment else ""

    def report(
        self, problem: str, failed: bool, state: str, received: Mapping[str, int], extra: Mapping[str, str]
    ) -> None:
        """Publish the status. A problem is logged when it begins, and again when it is over."""
        if re.sub(r"[\d.]+|; similar.*", "", problem) != re.sub(r"[\d.]+|; similar.*", "", self._problem):
            if not problem and self._logged:
                self._node.get_logger().info("working again" if state == "ok" else state)
                self._logged = False
            elif problem and failed:
                self._node.get_logger().error(problem)
                self._logged = True
            elif problem and problem != self.last_fault[1]:
                self._warn(problem)
        now = time.monotonic()
        span = max(now - self._reported, 1e-3)
        values = {
            **{
                f"rate in {t} (Hz)": f"{max(n - self._counts.get(t, 0), 0) / span:.1f}"
                for t, n in received.items()
            },
            "rate out (Hz)": f"{len(self._latencies) / span:.1f}",
            "latency (ms)": f"{statistics.median(self._latencies):.1f}" if self._latencies else "",
            "dropped": str(sum(self._drops.values())),
            **{f"dropped: {cause}": str(count) for cause, count in self._drops.items()},
            **extra,
        }
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR
            if failed
            else DiagnosticStatus.WARN
            if problem
            else DiagnosticStatus.OK,
            name=self._node.get_fully_qualified_name(),
            message=problem or state,
            hardware_id="ctx_priming_ros",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
        self._problem, self._reported, self._counts, self._latencies = problem, now, dict(received), []
