"""Runs the nodes for the demo, as the launch file would, but on this machine only."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import rclpy
from rclpy.node import Node

from ctx_priming_ros.bringup import graph
from ctx_priming_ros.core.errors import PrimingError

DEADLINE = 90.0  # seconds


class LocalGraph:
    """The running nodes, and a `node` of the caller's with which to listen."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, process: graph.Process) -> None:
        environment = {**os.environ, **process.environment}
        self._running[process.executable] = subprocess.Popen(process.command(), env=environment)

    def until(self, condition: Callable[[], object], what: str) -> None:
        end = time.monotonic() + DEADLINE
        while not condition():
            if time.monotonic() > end or any(each.poll() is not None for each in self._running.values()):
                raise PrimingError(f"{what} did not come; the nodes' messages above say why")
            rclpy.spin_once(self.node, timeout_sec=0.1)

    def processor_seconds(self, name: str) -> float:
        fields = Path(f"/proc/{self._running[name].pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")  # utime and stime

    def stop(self) -> None:
        for process in self._running.values():
            process.send_signal(signal.SIGINT)
        for process in self._running.values():
            process.wait()


@contextmanager
def local_graph(arguments: Mapping[str, str]) -> Iterator[LocalGraph]:
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(60 + os.getpid() % 40))
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    running = LocalGraph(rclpy.create_node("demo"))
    try:
        for process in graph.plan(arguments):
            running.start(process)
        yield running
    finally:
        running.stop()
        running.node.destroy_node()
        rclpy.try_shutdown()
