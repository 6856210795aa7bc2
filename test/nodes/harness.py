"""Runs the real nodes as processes, in a DDS domain of their own, beside a probe node."""

import array
import fcntl
import functools
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from synthetic import encode

from ctx_priming_ros.bringup import dds, graph
from ctx_priming_ros.io.encodings import read_levels
from ctx_priming_ros.nodes.support.messages import stamp_of

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# A background job ignores SIGINT, and so would the `ros2 launch` that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
DEADLINE = 40
LEVELS = {getattr(DiagnosticStatus, name): name for name in ("OK", "WARN", "ERROR")}
BEST_EFFORT = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
_domains = itertools.count(os.getpid())


def free_domain():
    """A DDS domain that no other test on this machine holds, and the open file that holds it."""
    for domain in itertools.islice((20 + number % 40 for number in _domains), 40):
        lock = os.open(Path(tempfile.gettempdir(), f"ctx_priming_domain_{domain}"), os.O_CREAT, 0o644)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
        else:
            return domain, lock
    raise RuntimeError("other tests hold every domain from 20 to 59")


@functools.cache
def has_ros2_launch():
    command = ["ros2", "pkg", "prefix", "ctx_priming_ros"]
    return bool(shutil.which("ros2")) and not subprocess.run(command, capture_output=True).returncode


def header(stamp, frame_id="camera"):
    result = Header(frame_id=frame_id)
    result.stamp.sec, result.stamp.nanosec = divmod(int(stamp), 10**9)
    return result


def image(pixels, encoding="bgr8", **layout):
    fields = vars(encode(pixels, encoding, **layout))
    return Image(**fields | {"data": array.array("B", fields["data"])})


def float_map(values):
    rows, columns = values.shape
    data = array.array("B", np.float32(values).tobytes())
    return Image(height=rows, width=columns, step=4 * columns, encoding="32FC1", data=data)


def levels(message):
    return read_levels(message).astype(int)


class Running:
    def __init__(self, command, environment, log):
        self.command, self.environment, self._log = command, environment, log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                command, stdout=file, stderr=file, env=environment, cwd=log.parent
            )

    @property
    def log(self):
        return self._log.read_text()

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.process.wait(DEADLINE)


class Ros:
    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()
        self.domain, self._lock = free_domain()
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, domain_id=self.domain)
        self.node = rclpy.create_node("probe", context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.started, self.stamps = [], itertools.count(10**12, 33_000_000)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        alive = [running.process for running in self.started if running.process.poll() is None]
        for process in alive:
            process.terminate()
        for process in alive:
            process.wait(DEADLINE)
        logs = self.logs()
        self.node.destroy_node()
        self.executor.shutdown()
        self.context.try_shutdown()
        self._folder.cleanup()
        os.close(self._lock)
        assert "Traceback" not in logs, logs

    def logs(self):
        return "".join(running.log for running in self.started)

    def run(self, command, **variables):
        profile = dds.dds_environment("source" if "ctx_priming_ros.nodes.source" in command else "")
        environment = {
            **os.environ,
            **profile,
            "ROS_DOMAIN_ID": str(self.domain),
            **variables,
        }
        self.started.append(
            Running(command, environment, Path(self._folder.name, f"{len(self.started)}.log"))
        )
        return self.started[-1]

    def start(self, node, remappings=None, **parameters):
        return self.run(graph.Process(node, parameters, remappings or {}).command())

    def launch(self, without=("overlay",), parameters=None, **arguments):
        """The launch file's plan, with further parameters for some of its nodes."""
        started = {}
        for process in graph.plan({k: str(v) for k, v in arguments.items()}, Path(self._folder.name)):
            if (node := process.executable) not in without:
                values = {**process.parameters, **(parameters or {}).get(node, {})}
                started[node] = self.run(replace(process, parameters=values).command(), **process.environment)
        return started

    def respawn(self, running):
        """Kill a node, and start it as the launch file would."""
        running.stop(signal.SIGKILL)
        return self.run(running.command, **running.environment)

    def publisher(self, topic, kind=Image, qos=10):
        return self.node.create_publisher(kind, topic, qos)

    def listen(self, topic, kind=Image):
        received = []
        self.node.create_subscription(kind, topic, received.append, 100)
        return received

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.executor.spin_once(left)

    def until(self, condition, meanwhile=lambda: None, period=0.1):
        """Spin, doing `meanwhile` each period, until the condition gives something true."""
        end = time.monotonic() + DEADLINE
        while not (result := condition()):
            assert time.monotonic() < end, f"timed out; the nodes said:\n{self.logs()}"
            meanwhile()
            self.spin(period)
        return result

    def send(self, *pairs, stamp=None):
        """Publish each (publisher, message) under one new stamp, and give that stamp."""
        stamp = next(self.stamps) if stamp is None else stamp
        for publisher, message in pairs:
            message.header = header(stamp)
            publisher.publish(message)
        return stamp

    def answer(self, received, *pairs):
        """Keep sending until an output carries the stamp of one of these sends."""
        sent = set()
        return self.until(
            lambda: next((m for m in received if stamp_of(m.header) in sent), None),
            lambda: sent.add(self.send(*pairs)),
        )

    def call(self, service, kind, request):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        futures = []  # a reply can be lost while discovery is still under way
        self.until(
            lambda: any(f.done() for f in futures), lambda: futures.append(client.call_async(request)), 0.5
        )
        return next(future.result() for future in futures if future.done())

    def set(self, node, name, value):
        request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        return self.call(f"{node}/set_parameters", SetParameters, request).results[0]

    def diagnostics(self):
        """Each node's latest status, by its name."""
        statuses = {}

        def note(message):
            for status in message.status:
                statuses[status.name] = {
                    "message": status.message,
                    "level": LEVELS[status.level],
                    **{pair.key: pair.value for pair in status.values},
                }

        self.node.create_subscription(DiagnosticArray, "/diagnostics", note, 50)
        return statuses
