"""What `focus` tells its users about one camera, each topic only while someone listens."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from ctx_priming_ros.adapters.messages.shapes import track_ids
from ctx_priming_ros.core.boxes import areas, probe
from ctx_priming_ros.core.errors import PrimingError
from ctx_priming_ros.core.grid import Size, to_bytes
from ctx_priming_ros.detections import Detections
from ctx_priming_ros.nodes.support import spatial
from ctx_priming_ros.nodes.support.base import PrimingNode
from ctx_priming_ros.nodes.support.messages import detections_message, image_message, message_class
from ctx_priming_ros.nodes.support.status import LIVE_PRIOR, STATUS, Status
from ctx_priming_ros.rig import Camera

SPATIAL = {"tracks_3d": spatial.DETECTIONS_3D, "markers": spatial.MARKERS}
MARKER_LIFE = 1  # seconds


class FocusOutputs:
    def __init__(self, node: PrimingNode[Any], prefix: str) -> None:
        self._node, self._prefix = node, prefix
        self._fixed = {"regions": message_class(), LIVE_PRIOR: Image, STATUS: DiagnosticArray}
        for topic, kind in SPATIAL.items():
            with suppress(PrimingError):  # all else works without their packages
                self._fixed[topic] = message_class(kind)
        self.targets = ""  # the labels of those that are served
        self._area = 0.0

    def wanted(self, kind: type) -> dict[str, type]:
        """`kind` is the detector's message class."""
        kinds = {"detections": kind, "tracks": kind, **self._fixed}
        return {self._prefix + topic: each for topic, each in kinds.items()}

    def listeners(self, topic: str) -> int:
        publisher = self._node.outputs.get(self._prefix + topic)
        return int(publisher.get_subscription_count()) if publisher else 0

    def listened_to(self, *topics: str) -> bool:
        """With no topic named, whether any is."""
        return any(map(self.listeners, topics or ("detections", "tracks", *self._fixed)))

    def publish(self, topic: str, make: Callable[[], Any]) -> None:
        if self.listened_to(topic):
            self._node.outputs[self._prefix + topic].publish(make())

    def boxes(self, topic: str, found: Detections, header: Any) -> None:
        kind = self._node.outputs[self._prefix + topic].msg_type
        self.publish(topic, lambda: detections_message(found, header, kind))

    def regions(self, regions: np.ndarray, size: Size, priors: Sequence[np.ndarray], header: Any) -> None:
        """Each scores the most that any prior does in it."""
        self._area = areas(regions).sum() / np.prod(size)
        if self.listened_to("regions"):
            peaks = [probe(prior, regions, size).max(1) for prior in priors]
            scores = np.max(peaks, 0) if peaks else np.ones(len(regions))
            self.boxes("regions", Detections(regions, scores, [self.targets] * len(regions)), header)

    def live_prior(self, prior: np.ndarray, header: Any) -> None:
        self.publish(LIVE_PRIOR, lambda: image_message(to_bytes(prior), header))

    def placed(self, objects: Sequence[spatial.Placed], header: Any) -> None:
        self.publish("tracks_3d", lambda: spatial.detections_3d(objects, header))
        self.publish(
            "markers", lambda: spatial.markers(objects, header, "tracks", spatial.TRACK_RGB, MARKER_LIFE)
        )

    def status(self, camera: Camera, found: Detections, header: Any) -> None:
        ages = {} if found.ages is None else dict(zip(track_ids(found), found.ages, strict=True))
        self.publish(
            STATUS, lambda: Status(self.targets, camera.audit.summary(), camera.warning, ages).message(header)
        )

    def details(self, camera: Camera) -> dict[str, str]:
        audit = camera.audit
        details = {"area kept": f"{self._area:.3f}", "audit": audit.summary()}
        by_class = {f"recall: {name}": estimate for name, estimate in audit.classes.items()}
        for key, estimate in {"recall": audit.overall, **by_class}.items():
            if estimate:
                details[key] = "{:.3f} ({:.3f} to {:.3f})".format(estimate.recall, *estimate.interval)
        return details
