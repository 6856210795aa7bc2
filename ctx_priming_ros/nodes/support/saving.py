"""The service `focus/save`, and the same at shutdown."""

from collections.abc import Callable
from pathlib import Path

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from ctx_priming_ros.bringup.options import FocusOptions
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.nodes.support.base import PrimingNode
from ctx_priming_ros.nodes.support.worker import Worker


class Saver:
    def __init__(self, node: PrimingNode[FocusOptions], write: Callable[[Path], None]) -> None:
        self._node, self._write, self._worker = node, write, Worker(node)
        group = MutuallyExclusiveCallbackGroup()  # the node's other callbacks go on while a request waits
        node.create_service(Trigger, "focus/save", self._on_request, callback_group=group)

    def _save(self) -> Trigger.Response:
        if not self._node.options.save:
            return Trigger.Response(message="set the parameter `save` to the path of the rules file to write")
        path, log = Path(self._node.options.save).expanduser().absolute(), self._node.get_logger()
        log.info(f"learning rules for {path}")
        try:
            self._write(path)
        except PrimingError as error:
            log.error(f"nothing was saved: {error}")
            return Trigger.Response(message=str(error))
        log.info(f"saved {path}")
        return Trigger.Response(success=True, message=str(path))

    async def _on_request(self, *_: object) -> Trigger.Response:
        response = Future()
        self._worker.start(self._save, lambda job: response.set_result(job.result()))
        return await response

    def finish(self) -> None:
        self._worker.stop()
        self._save()
