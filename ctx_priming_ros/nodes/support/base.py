"""What every node shares: parameters, topics, the watchdog, and a clean start and end."""

import ctypes
import signal
import sys
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from functools import partial
from typing import Any, Generic, NamedTuple

import cv2
import rclpy
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from ctx_priming_ros.bringup.graph import COULD_NOT_START, FAILED
from ctx_priming_ros.bringup.options import checked
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.nodes.support import changes, hang_guard, parameters
from ctx_priming_ros.nodes.support.health import Health
from ctx_priming_ros.nodes.support.messages import stamp_of
from ctx_priming_ros.nodes.support.pairing import Pairer
from ctx_priming_ros.nodes.support.parameters import Options
from ctx_priming_ros.nodes.support.rate_cap import RateCap
from ctx_priming_ros.nodes.support.sim_time import LazyClockNode
from ctx_priming_ros.nodes.support.topics import ALL_OVERRIDES, Input

TICK = 0.5  # seconds between looks at the graph; every second one publishes diagnostics
START_UP = 4.0  # seconds for the other nodes to start and be discovered, before any warning
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h
STEADY = Clock(clock_type=ClockType.STEADY_TIME)
FRAME_INFO = "frame_info"  # each frame's size, for the nodes that do not take its pixels


class Wanted(NamedTuple):
    kind: type
    callback: Callable[[Any], None]
    depth: int = 10
    optional: bool = False  # its silence is no fault


class PrimingNode(LazyClockNode, Generic[Options]):
    """A subclass says which topics it wants for its current options, and this keeps them so."""

    def __init__(self, name: str, kind: type[Options]) -> None:
        kept = changes.kept()
        super().__init__(name, parameter_overrides=[Parameter(key, value=kept[key]) for key in kept])
        if kept:
            self.get_logger().info(f"started again, keeping the changes made since the launch: {kept}")
        self.options = parameters.declare(self, kind)
        self.health = Health(self)
        self.inputs: dict[str, Input] = {}
        self.outputs: dict[str, Any] = {}
        self.pairers: list[Pairer] = []
        self._caps: defaultdict[str, RateCap] = defaultdict(RateCap)
        self._ticks, self._awake_since = 0, time.monotonic()

    def start(self) -> None:
        self.configure(self.options, {option.name for option in fields(self.options)})
        self._rewire()
        self.add_on_set_parameters_callback(self._on_parameters)
        self.create_timer(TICK, self._tick, clock=STEADY)

    def configure(self, options: Options, changed: set[str]) -> None:
        """Take up new options; or raise PrimingError, having changed nothing."""

    def wanted_inputs(self) -> Mapping[str, Wanted]:
        return {}

    def wanted_outputs(self) -> Mapping[str, type]:
        raise NotImplementedError

    def idle_reason(self) -> str:
        """Why nothing is meant to come out, if so."""
        return "" if self.options.enabled else "disabled"

    def failure(self) -> str:
        """Why the output cannot be relied on, if so. It is reported as an error."""
        return ""

    def root_problem(self) -> str:
        """What is wrong that would explain any other symptom, and so is named first."""
        return ""

    def other_problem(self) -> str:
        """What is wrong although output flows."""
        return ""

    def details(self) -> dict[str, str]:
        return {}

    def upkeep(self) -> None:
        """Called twice a second."""

    def finish(self) -> None:
        """Called once, at a clean end."""

    def listened_to(self, topic: str) -> bool:
        return topic in self.outputs and bool(self.outputs[topic].get_subscription_count())

    def take_turn(self, max_rate: float, camera: str = "") -> bool:
        """Whether the rate cap lets this frame through."""
        cap, now = self._caps[camera], time.monotonic()
        if not cap.allows(max_rate, now):
            self.health.drop("rate cap")
            return False
        cap.count(max_rate, now)
        return True

    def done(self, header: Any) -> None:
        self.health.output(stamp_of(header))

    def _on_parameters(self, updates: list[Any]) -> SetParametersResult:
        known = {option.name: option for option in fields(self.options)}
        try:
            values = {p.name: checked(known[p.name], p.value) for p in updates if p.name in known}
            if values:
                options = replace(self.options, **values)
                with hang_guard.paused():
                    self.configure(options, set(values))
                self.options = options
                self._caps.clear()  # a turn that the old rate set must not hold up the new one
                self._rewire()
        except PrimingError as error:
            self.get_logger().warning(f"refused, and nothing changed: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        try:
            changes.keep(values | {p.name: p.value for p in updates if p.name == "use_sim_time"})
        except PrimingError as error:
            self.get_logger().warning(f"changed, but a restart would undo it: {error}")
        return SetParametersResult(successful=True)

    def _rewire(self) -> None:
        outputs = self.wanted_outputs()
        for topic in [t for t, publisher in self.outputs.items() if publisher.msg_type is not outputs.get(t)]:
            self.destroy_publisher(self.outputs.pop(topic))
        for topic in outputs.keys() - self.outputs.keys():
            depth = 2 if outputs[topic] is Image else 10
            self.outputs[topic] = self.create_publisher(
                outputs[topic], topic, depth, qos_overriding_options=ALL_OVERRIDES
            )
        inputs = self.wanted_inputs()
        for topic in [
            t for t, old in self.inputs.items() if t not in inputs or inputs[t].kind is not old.kind
        ]:
            self.inputs.pop(topic).close()
        for topic, (kind, callback, depth, _) in inputs.items():
            if topic in self.inputs:
                self.inputs[topic].follow()
            else:
                self.inputs[topic] = Input(self, topic, kind, partial(self._guarded, topic, callback), depth)

    def _guarded(self, topic: str, callback: Callable[[Any], None], message: Any) -> None:
        if topic not in self.inputs:
            return  # taken just before its subscription was closed
        try:
            callback(message)
        except (PrimingError, cv2.error) as error:
            self.health.fault("bad message", f"dropping a message on {self.inputs[topic].name}: {error}")

    def _tick(self) -> None:
        self._rewire()
        self._ticks += 1
        self.upkeep()
        if self.idle_reason():
            self._awake_since = time.monotonic()
        if self._ticks % 2 == 0:
            self.report()

    @property
    def starting(self) -> bool:
        return self._ticks * TICK < START_UP

    def report(self) -> None:
        """Publish the diagnostics now."""
        for pairer in self.pairers:
            self.health.drop("no partner", pairer.take_unpaired())
        idle_reason, failure = self.idle_reason(), self.failure()
        problem = failure or ("" if idle_reason or self.starting else self._problem())
        received = {source.name: source.count for source in self.inputs.values()}
        self.health.report(problem, bool(failure), idle_reason or "ok", received, self.details())

    def _problem(self) -> str:
        if problem := self.root_problem():
            return problem
        rate = getattr(self.options, "max_rate", 0)
        since = time.monotonic() - self.options.patience - (1 / rate if rate else 0)
        if max(self.health.last_output, self._awake_since) > since:
            return self.other_problem()
        cause = self.health.fault_since(since) or self.silent_input(since)
        return cause or self.stamp_mismatch() or self.other_problem()

    def silent_input(self, since: float) -> str:
        for topic, wanted in self.wanted_inputs().items():
            if not wanted.optional and topic in self.inputs and self.inputs[topic].heard < since:
                return self.inputs[topic].why_silent()
        return ""

    def stamp_mismatch(self) -> str:
        if not (mismatch := next(filter(None, (pairer.stamp_mismatch() for pairer in self.pairers)), None)):
            return ""
        guilty, trusted = (self.resolve_topic_name(topic) for topic in mismatch[:2])
        if mismatch[2] is None:
            return f"{guilty} is stamped 0, so it never pairs; copy the camera frame's header"
        return (
            f"stamps on {guilty} do not pair with those on {trusted} (it is {mismatch[2]:.3f} s behind); "
            "copy the camera frame's header, or raise `queue` if it is only late"
        )


def _reuse_frame_buffers() -> None:
    """glibc hands a freed frame back to the kernel, and faulting it in again doubles a hop's latency."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)  # the most that it accepts
        mallopt(M_TRIM_THRESHOLD, 256 << 20)  # rclpy frees three copies of a frame at once
        mallopt(M_ARENA_MAX, 1)  # else each thread keeps freed frames that no other can use


def _run(node: PrimingNode[Any], signals: list[int]) -> int:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    hang_guard.start()
    try:
        while not signals:
            executor.spin_once()  # returns at the next tick at the latest
        node.finish()
    except PrimingError as error:
        node.get_logger().fatal(str(error))
        return FAILED
    except Exception:
        node.get_logger().fatal(traceback.format_exc())
        return FAILED
    finally:
        executor.shutdown()  # else Jazzy's finaliser prints a traceback at exit
    node.destroy_node()
    return 0


def spin(make: Callable[[], PrimingNode[Any]]) -> int:
    """Run a node on one thread. A signal ends it between two callbacks, never in mid-publish."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: signals.append(caught))
    cv2.setNumThreads(1)
    _reuse_frame_buffers()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make()
        node.start()
        return _run(node, signals)
    except PrimingError as error:
        logger = get_logger("ctx_priming_ros")
        logger.fatal(str(error))
        if kept := changes.kept():
            logger.warning(f"the next start goes without the changes made since the launch: {kept}")
            changes.forget()
        return COULD_NOT_START
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()
