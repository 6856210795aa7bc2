"""The `source` node: plays photos, a video, a webcam or a drawn street as a camera."""

import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import TransformStamped
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from ctx_priming_ros.bringup.options import SourceOptions
from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.demo.street import RATE, Street
from ctx_priming_ros.io import media, video
from ctx_priming_ros.nodes.support.base import STEADY, PrimingNode, spin
from ctx_priming_ros.nodes.support.messages import image_message

PHOTO_SECONDS, IDLE_SECONDS, LONGEST_WAIT = 0.5, 0.1, 100.0
WORLD_FRAME = "odom"


class Shot(NamedTuple):
    image: np.ndarray
    wait: float  # seconds since the one before
    pose: np.ndarray | None = None


def _shots(file: Path) -> Iterator[Shot]:
    if media.is_photo(file):
        yield Shot(media.read_photo(file)[0], PHOTO_SECONDS)
        return
    before = -1 / video.USUAL_RATE
    for frame, seconds in video.read_video(file):
        yield Shot(frame.bgr(frame.size), seconds - before)
        before = seconds


def _camera_info(street: Street, header: Header) -> CameraInfo:
    return CameraInfo(
        header=header,
        width=street.size[0],
        height=street.size[1],
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=street.camera_matrix.ravel(),
        r=np.eye(3).ravel(),
        p=(street.camera_matrix @ np.eye(3, 4)).ravel(),
    )


def _transforms(pose: np.ndarray, header: Header) -> TFMessage:
    stamped = TransformStamped(
        header=Header(stamp=header.stamp, frame_id=WORLD_FRAME), child_frame_id=header.frame_id
    )
    shift, turn = stamped.transform.translation, stamped.transform.rotation
    shift.x, shift.y, shift.z = pose[:3, 3].tolist()
    turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return TFMessage(transforms=[stamped])


class SourceNode(PrimingNode[SourceOptions]):
    def __init__(self) -> None:
        super().__init__("source", SourceOptions)
        self._street = None if self.options.source else Street()
        self._info_topic = self.resolve_topic_name("image").rpartition("/")[0] + "/camera_info"
        self._frames = self._play()
        self._next = next(self._frames, None)  # so that a bad source stops the node at once
        if not self._next:
            raise DataError(f"nothing in {self.options.source} can be played")
        self._timer = self.create_timer(IDLE_SECONDS, self._play_one, clock=STEADY)
        self._due = time.monotonic()

    def wanted_outputs(self) -> Mapping[str, type]:
        return {"image": Image} | ({self._info_topic: CameraInfo, "/tf": TFMessage} if self._street else {})

    def idle_reason(self) -> str:
        return super().idle_reason() or (
            "finished" if not self._next else "" if self.listened_to("image") else "nobody listens"
        )

    def _play(self) -> Iterator[Shot]:
        """Each frame of one pass."""
        source, path = self.options.source, Path(self.options.source).expanduser()
        if self._street:
            yield from (Shot(image, 1 / RATE, pose) for image, _, pose in self._street.drive(laps=1))
            return
        if source.isdecimal() and not path.exists():
            yield from (Shot(image, 1 / rate) for image, rate in video.read_webcam(int(source)))
        elif not path.exists():
            raise DataError(f"{path} does not exist")
        for file in media.media_under(path) if path.is_dir() else [path] * path.exists():
            try:
                yield from _shots(file)
            except DataError as error:
                self.health.fault("bad file", f"skipping {error}")

    def _publish(self, shot: Shot) -> None:
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self.options.frame_id)
        if self._street and shot.pose is not None:
            self.outputs["/tf"].publish(_transforms(shot.pose, header))
            self.outputs[self._info_topic].publish(_camera_info(self._street, header))
        self.outputs["image"].publish(image_message(shot.image, header))
        self.done(header)

    def _play_one(self) -> None:
        wait = IDLE_SECONDS
        if self._next and not self.idle_reason():
            self._publish(self._next)
            self._next = next(self._frames, None)
            if not self._next and self.options.loop:
                self._frames = self._play()
                self._next = next(self._frames, None)
            if self._next:
                wait = 1 / self.options.rate if self.options.rate else self._next.wait
        now = time.monotonic()
        self._due = max(self._due + min(wait, LONGEST_WAIT), now)  # lost time is not made up in a burst
        self._timer.timer_period_ns = max(round((self._due - now) * 1e9), 1)
        self._timer.reset()


def main() -> int:
    return spin(SourceNode)


if __name__ == "__main__":
    sys.exit(main())
