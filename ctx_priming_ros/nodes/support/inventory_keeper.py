"""The `Inventory` inside `focus`: its topic, its markers and its files."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from ctx_priming_ros import Inventory, load_reader
from ctx_priming_ros.bringup.options import FocusOptions
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.io.calibration import Calibration
from ctx_priming_ros.nodes.support import spatial
from ctx_priming_ros.nodes.support.arrivals import Arrival
from ctx_priming_ros.nodes.support.base import PrimingNode
from ctx_priming_ros.nodes.support.checkpoint import Checkpoint
from ctx_priming_ros.nodes.support.feed import Feed
from ctx_priming_ros.nodes.support.link import Link
from ctx_priming_ros.nodes.support.messages import message_class
from ctx_priming_ros.prior.rule_set import RuleSet
from ctx_priming_ros.reading.item import Item
from ctx_priming_ros.reading.record import Record

WRITE_PERIOD = 2.0  # seconds of work that a crash may lose
SILENCE = 2.0  # seconds without a frame, after which all that a camera has seen is published
MOST_WAITING = 10  # frames of a camera, past which every other one is dropped
KEPT = 1000  # messages for a subscriber that joins late, and markers for a viewer that does


class _Shot(NamedTuple):
    camera: str
    frame: Frame
    seconds: float
    pose: np.ndarray | None
    calibration: Calibration | None


def _placed(item: Item) -> spatial.Placed:
    return spatial.Placed(item.id, item.text or item.label, item.score, item.position, item.covariance)


class InventoryKeeper:
    """The inventory takes turns with the canvases on the model's thread. Its frames wait meanwhile."""

    def __init__(
        self,
        node: PrimingNode[FocusOptions],
        link: Link,
        feeds: Sequence[Feed],
        rules: RuleSet | str,
        checkpoint: Checkpoint,
    ) -> None:
        assert link.worker
        options, self._node, self._worker, self._checkpoint = node.options, node, link.worker, checkpoint
        self._feeds = {feed.name: feed for feed in feeds}
        reader = options.reader and self._worker.call(
            partial(load_reader, options.reader, threads=options.threads)
        )
        self._inventory = Inventory(
            link.model,
            reader or None,
            rules,
            min_score=options.min_score,
            first_id=checkpoint.first_id("item"),
        )
        self._record = Record(Path(options.inventory_page).expanduser().absolute())
        node.get_logger().info(f"the inventory goes to {self._record.path}")
        latched = QoSProfile(depth=KEPT, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._publisher = node.create_publisher(message_class(spatial.DETECTIONS_3D), "inventory", latched)
        self._worker.serve("inventory/save", self._save)
        self._shots: dict[str, list[_Shot]] = {}
        self._calibrations: dict[str, Calibration] = {}
        self._marked: dict[int, Item] = {}
        self._viewers = dict.fromkeys(self._feeds, 0)
        self._busy, self._written = False, -math.inf
        self._added: dict[str, float] = {}  # when each running camera's last frame was taken
        self._given: dict[int, Item] = {}

    def add(self, feed: Feed, arrival: Arrival) -> None:
        to_fixed = feed.to_fixed(arrival)
        pose = None if to_fixed is None else to_fixed @ arrival.pose
        shots = self._shots.setdefault(feed.name, [])
        shots.append(_Shot(feed.name, arrival.frame, arrival.seconds, pose, feed.geometry.calibration))
        if len(shots) > MOST_WAITING:
            del shots[1::2]
        self._start()

    def _start(self) -> None:
        if not self._busy:
            shots = [shot for waiting in self._shots.values() for shot in waiting]
            self._busy, self._shots = True, {}
            self._worker.start(partial(self._work, shots), self._on_done)

    def _work(self, shots: Sequence[_Shot]) -> tuple[list[Item], str]:
        """What is new, and what went wrong."""
        news: list[Item] = []
        fault = ""
        for shot in shots:
            camera = shot.camera
            try:
                if shot.calibration and shot.calibration is not self._calibrations.get(camera):
                    self._inventory.calibrate(*shot.calibration, camera=camera)
                    self._calibrations[camera] = shot.calibration
                news += self._inventory.add(shot.frame, shot.seconds, shot.pose, camera=camera)
                self._added[camera] = time.monotonic()
            except (PrimingError, cv2.error) as error:
                fault = f"the inventory skips a frame of {camera}: {error}"
        running = {camera: at for camera, at in self._added.items() if time.monotonic() - at < SILENCE}
        if running != self._added:  # an item settles only by its camera's later frames
            self._added = running
            news += self._inventory.finish()
        if time.monotonic() - self._written >= WRITE_PERIOD and not (saved := self._save()).success:
            fault = saved.message
        return news, fault

    def _save(self) -> Trigger.Response:
        self._written = time.monotonic()
        try:
            self._record.write(self._inventory)
        except PrimingError as error:
            return Trigger.Response(message=f"the inventory was not saved: {error}")
        return Trigger.Response(success=True, message=str(self._record.path))

    def _on_done(self, job: "Future[tuple[list[Item], str]]") -> None:
        self._busy, (news, fault) = False, job.result()
        if fault:
            self._node.health.fault("inventory", fault)
        self._publish(news)
        if self._shots:
            self._start()

    def _header(self, seconds: float) -> Header:
        header = Header(frame_id=self._node.options.fixed_frame)
        header.stamp.sec, header.stamp.nanosec = divmod(round(seconds * 1e9), 10**9)
        return header

    def _publish(self, news: Sequence[Item]) -> None:
        for item in news:
            if self._given.get(item.id) is item:
                continue
            self._given[item.id] = item
            self._checkpoint.reserve("item", item.id)
            header = self._header(item.stamp)
            self._publisher.publish(spatial.detections_3d([_placed(item)], header, item.joined))
            for number in [*item.joined, item.id]:
                if gone := self._marked.pop(number, None):
                    self._feeds[gone.camera].out.publish(
                        "markers", partial(spatial.unmarked, number, "inventory")
                    )
            if np.isfinite(item.position).all():
                self._marked[item.id] = item
                self._mark(item.camera, [item])
            if len(self._marked) > KEPT:
                del self._marked[next(iter(self._marked))]

    def _mark(self, camera: str, news: Sequence[Item]) -> None:
        items, header = list(map(_placed, news)), self._header(0)  # rviz then takes the newest transform
        self._feeds[camera].out.publish(
            "markers", lambda: spatial.markers(items, header, "inventory", spatial.ITEM_RGB)
        )

    def upkeep(self) -> None:
        """Keeps the files current while no frames come, and shows a new viewer what it has missed."""
        self._start()
        for camera, feed in self._feeds.items():
            if (viewers := feed.out.listeners("markers")) > self._viewers[camera]:
                self._mark(camera, [each for each in self._marked.values() if each.camera == camera])
            self._viewers[camera] = viewers

    def finish(self) -> None:
        items = self._worker.call(self._inventory.finish)
        saved, log = self._worker.call(self._save), self._node.get_logger()
        if saved.success:
            log.info(f"saved {len(items)} items in {saved.message}")
        else:
            log.error(saved.message)
        self._publish(items)
        self._publisher.wait_for_all_acked(Duration(seconds=SILENCE))
