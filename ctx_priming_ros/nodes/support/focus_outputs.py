"""What `focus` tells its users, each topic only while someone listens."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from ctx_priming_ros.adapters.messages.shapes import track_ids
from ctx_priming_ros.core.boxes import areas, probe
from ctx_priming_ros.core.grid import Size, to_bytes
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.focuser import Focuser
from ctx_priming_ros.nodes.support.base import PrimingNode
from ctx_priming_ros.nodes.support.messages import detections_message, image_message, message_class
from ctx_priming_ros.nodes.support.status import LIVE_PRIOR, STATUS, Status


class FocusOutputs:
    def __init__(self, node: PrimingNode[Any]) -> None:
        self._node = node
        self.targets = ""  # the labels of those that are served
        self._area = 0.0

    def wanted(self, kind: type) -> dict[str, type]:
        """`kind` is the detector's message class."""
        fixed = {"regions": message_class(), LIVE_PRIOR: Image, STATUS: DiagnosticArray}
        return {"detections": kind, "tracks": kind, **fixed}

    def boxes(self, topic: str, found: Detections, header: Any) -> None:
        if self._node.listened_to(topic):
            publisher = self._node.outputs[topic]
            publisher.publish(detections_message(found, header, publisher.msg_type))

    def regions(self, regions: np.ndarray, size: Size, priors: Sequence[np.ndarray], header: Any) -> None:
        """Each scores the most that any prior does in it."""
        self._area = areas(regions).sum() / np.prod(size)
        if self._node.listened_to("regions"):
            peaks = [probe(prior, regions, size).max(1) for prior in priors]
            scores = np.max(peaks, 0) if peaks else np.ones(len(regions))
            self.boxes("regions", Detections(regions, scores, [self.targets] * len(regions)), header)

    def live_prior(self, prior: np.ndarray, header: Any) -> None:
        if self._node.listened_to(LIVE_PRIOR):
            self._node.outputs[LIVE_PRIOR].publish(image_message(to_bytes(prior), header))

    def status(self, focuser: Focuser, found: Detections, header: Any) -> None:
        if self._node.listened_to(STATUS):
            ages = {} if found.ages is None else dict(zip(track_ids(found), found.ages, strict=True))
            status = Status(self.targets, focuser.audit.summary(), focuser.warning, ages)
            self._node.outputs[STATUS].publish(status.message(header))

    def details(self, focuser: Focuser) -> dict[str, str]:
        audit = focuser.audit
        details = {"area kept": f"{self._area:.3f}", "audit": audit.summary()}
        by_class = {f"recall: {name}": estimate for name, estimate in audit.classes.items()}
        for key, estimate in {"recall": audit.overall, **by_class}.items():
            if estimate:
                details[key] = "{:.3f} ({:.3f} to {:.3f})".format(estimate.recall, *estimate.interval)
        return details
