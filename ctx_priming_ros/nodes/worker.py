"""A model on a thread of its own, so that no camera frame waits for it."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from rclpy.node import Node

from ctx_priming_ros.detections import Detections


class Worker:
    def __init__(
        self,
        node: Node,
        model: Callable[[np.ndarray], Detections],
        on_done: Callable[[int, "Future[Detections]"], None],
    ) -> None:
        """`on_done` is called on the node's thread, with the stamp that the canvas was given."""
        self._model, self._on_done = model, on_done
        self._thread = ThreadPoolExecutor(1)
        self._jobs: deque[tuple[int, Future[Detections]]] = deque()
        self._wake = node.create_guard_condition(self._deliver)

    def has_room(self) -> bool:
        """One canvas may wait behind the one in work."""
        return len(self._jobs) < 2

    def start(self, canvas: np.ndarray, stamp: int) -> None:
        job = self._thread.submit(self._model, canvas)
        self._jobs.append((stamp, job))
        job.add_done_callback(lambda _: self._wake.trigger())

    def _deliver(self) -> None:
        while self._jobs and self._jobs[0][1].done():
            self._on_done(*self._jobs.popleft())

    def stop(self) -> None:
        self._thread.shutdown(cancel_futures=True)
