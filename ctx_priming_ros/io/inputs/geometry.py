"""Each frame's calibration and pose, from the CameraInfo and TF in its bag."""

from bisect import bisect_right
from collections import defaultdict
from copy import deepcopy
from dataclasses import fields
from operator import itemgetter
from typing import Any

import numpy as np

from ctx_priming_ros.core.errors import DataError, FrameError
from ctx_priming_ros.io.bags.bag import Bag, without_transport
from ctx_priming_ros.io.calibration import Calibration, read_calibration
from ctx_priming_ros.io.inputs.shots import Recorded, Shot
from ctx_priming_ros.io.transforms import TransformTree

CAMERA_INFO = ("sensor_msgs/msg/CameraInfo",)
TF = ("tf2_msgs/msg/TFMessage",)
FIXED_FRAMES = ("map", "odom", "world")  # in the order of preference


def _content(info: Any) -> list[Any]:
    values = (getattr(info, field.name) for field in fields(info) if field.name != "header")
    return [value.tobytes() if isinstance(value, np.ndarray) else value for value in values]


def _infos(bag: Bag, camera: str, frame_id: str) -> list[tuple[int, Any]]:
    """Each change, by stamp: on the topic beside the camera's, or else on the one in the camera's frame."""
    topics, sibling = bag.topics(CAMERA_INFO), without_transport(camera).rpartition("/")[0] + "/camera_info"
    changes: dict[str, list[tuple[int, Any]]] = defaultdict(list)
    for topic, _, stamp, info in bag.messages([sibling] if sibling in topics else topics) if topics else ():
        is_ours = topic == sibling or info.header.frame_id == frame_id != ""
        if is_ours and (topic not in changes or _content(info) != _content(changes[topic][-1][1])):
            changes[topic].append((stamp, deepcopy(info)))  # its arrays would keep their whole chunk alive
    if len(changes) != 1:
        bag.warn(f"it has no calibration on {sibling}")
        return []
    return sorted(changes.popitem()[1], key=itemgetter(0))


def _tree(bag: Bag, camera: str) -> TransformTree:
    """Robots that share a bag share their frames' names, so each camera has the TF of its own namespace."""
    spaces = {t: t.rpartition("/")[0] for t in bag.topics(TF) if t.rpartition("/")[2] in ("tf", "tf_static")}
    topics = [topic for topic, space in spaces.items() if not space or camera.startswith(f"{space}/")]
    if not topics and len({*spaces.values()}) == 1:
        topics = list(spaces)
    tree = TransformTree(keep=None)
    for message in bag.messages(topics) if topics else ():
        tree.add(message.fields, static=message.topic.endswith("tf_static"))
    return tree


class GeometryFinder:
    """Both methods give None for a photo's or a video's frame, and warn once of what a bag lacks."""

    def __init__(self, fixed_frame: str | None = None) -> None:
        self.fixed_frame = fixed_frame  # if None, it is chosen at the first pose
        self._asked = fixed_frame is not None
        self._bag: Bag | None = None
        self._infos: dict[str, list[tuple[int, Any]]] = {}
        self._trees: dict[str, TransformTree] = {}

    def _recorded(self, shot: Shot) -> Recorded | None:
        if shot.in_bag and shot.in_bag.bag is not self._bag:  # only one bag's are held
            self._bag, self._infos, self._trees = shot.in_bag.bag, {}, {}
        return shot.in_bag

    def calibration(self, shot: Shot) -> Calibration | None:
        """The last that was published up to the frame's stamp, or else the first."""
        if not (recorded := self._recorded(shot)):
            return None
        bag, stamp, topic, frame_id = recorded
        if topic not in self._infos:
            self._infos[topic] = _infos(bag, topic, frame_id)
        if not (infos := self._infos[topic]):
            return None
        info = infos[max(bisect_right(infos, stamp, key=itemgetter(0)) - 1, 0)][1]
        try:
            if calibration := read_calibration(info, shot.frame.size, topic):
                return calibration
            bag.warn(f"the camera on {topic} is not calibrated")
        except FrameError as error:
            bag.warn(f"going on without a calibration for {topic}: {error}")
        return None

    def pose(self, shot: Shot) -> np.ndarray | None:
        """The 4x4 from the frame's optical frame to the fixed frame, at the frame's stamp."""
        if not (recorded := self._recorded(shot)):
            return None
        bag, stamp, topic, frame_id = recorded
        tree = self._trees[topic] = self._trees.get(topic) or _tree(bag, topic)
        above = tree.ancestors(frame_id)
        usual = (name for fixed in FIXED_FRAMES for name in above if name.rpartition("/")[2] == fixed)
        self.fixed_frame = self.fixed_frame or next(usual, None)
        if not self.fixed_frame or tree.ancestors(self.fixed_frame)[-1] != above[-1]:
            problem = f"its TF does not lead from the camera's frame {frame_id!r} to "
            problem += f"{self.fixed_frame or 'map, odom or world'}"
            problem += f"; choose with --fixed-frame among {', '.join(above[1:])}" * (len(above) > 1)
            if self._asked:
                raise DataError(f"{bag.path}: {problem}")
            bag.warn(problem)
            return None
        if (pose := tree.lookup(self.fixed_frame, frame_id, stamp)) is None:
            bag.warn(f"some frames lie outside the times for which its TF leads to {self.fixed_frame}")
        return pose
