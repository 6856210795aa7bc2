"""Slow work on a thread of its own, so that no camera frame waits for it."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import rclpy.task
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from std_srvs.srv import Trigger

Result = TypeVar("Result")
OnDone = Callable[["Future[Any]"], None]


class Worker:
    def __init__(self, node: Node) -> None:
        self._node, self._thread = node, ThreadPoolExecutor(1)
        self._jobs: deque[tuple[Future[Any], OnDone]] = deque()
        self._wake = node.create_guard_condition(self._deliver)

    @property
    def pending(self) -> int:
        return len(self._jobs)

    def start(self, work: Callable[[], Any], on_done: OnDone) -> None:
        """`on_done` is called on the node's thread."""
        job = self._thread.submit(work)
        self._jobs.append((job, on_done))
        job.add_done_callback(lambda _: self._wake.trigger())

    def call(self, work: Callable[[], Result]) -> Result:
        """Do it on the worker's thread, after the jobs before it, and wait."""
        return self._thread.submit(work).result()

    def serve(self, name: str, work: Callable[[], Trigger.Response]) -> None:
        """Offer it as a service. The node's other callbacks go on while a request waits."""

        async def on_request(*_: object) -> Trigger.Response:
            response = rclpy.task.Future()
            self.start(work, lambda job: response.set_result(job.result()))
            return await response

        self._node.create_service(Trigger, name, on_request, callback_group=MutuallyExclusiveCallbackGroup())

    def _deliver(self) -> None:
        while self._jobs and self._jobs[0][0].done():
            job, on_done = self._jobs.popleft()
            on_done(job)

    def stop(self) -> None:
        """Finish the job in work, and forget the others."""
        self._thread.shutdown(cancel_futures=True)
