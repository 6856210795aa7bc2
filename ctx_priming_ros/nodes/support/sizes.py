"""The camera's frame size, for the nodes that do not take its pixels."""

from collections import deque

from sensor_msgs.msg import CameraInfo

from ctx_priming_ros.core.frame import check_size
from ctx_priming_ros.core.grid import Size
from ctx_priming_ros.nodes.support.base import FRAME_INFO, Wanted
from ctx_priming_ros.nodes.support.messages import stamp_of

REMEMBERED = 300


class FrameSizes:
    def __init__(self) -> None:
        self._recent: deque[tuple[int, Size]] = deque(maxlen=REMEMBERED)

    def input(self, optional: bool = False) -> dict[str, Wanted]:
        return {FRAME_INFO: Wanted(CameraInfo, self._on_info, optional=optional)}

    def _on_info(self, message: CameraInfo) -> None:
        # A camera states its sensor's size; the image is the region of interest, binned.
        width = (message.roi.width or message.width) // (message.binning_x or 1)
        height = (message.roi.height or message.height) // (message.binning_y or 1)
        self._recent.appendleft((stamp_of(message.header), check_size(width, height)))

    def at(self, stamp: int) -> Size | None:
        """The size of the frame nearest to this stamp, if any frame has been seen."""
        return min(self._recent, key=lambda seen: abs(seen[0] - stamp))[1] if self._recent else None
