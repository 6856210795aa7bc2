"""The `source` node: plays photos, a video, a webcam or a drawn street as a camera."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from ctx_priming_ros.bringup.options import SourceOptions
from ctx_priming_ros.core.errors import DataError
from ctx_priming_ros.demo.street import street
from ctx_priming_ros.io import media
from ctx_priming_ros.nodes.support.base import STEADY, PrimingNode, spin
from ctx_priming_ros.nodes.support.messages import image_message

PHOTO_RATE, STREET_RATE = 2.0, 15.0


class SourceNode(PrimingNode[SourceOptions]):
    def __init__(self) -> None:
        super().__init__("source", SourceOptions)
        self._frames = self._play()
        self._next = next(self._frames, None)  # so that a bad source stops the node at once
        if not self._next:
            raise DataError(f"nothing in {self.options.source} can be played")
        self._timer = self.create_timer(0.1, self._publish, clock=STEADY)

    def wanted_outputs(self) -> Mapping[str, type]:
        return {"image": Image}

    def idle_reason(self) -> str:
        return super().idle_reason() or (
            "finished" if not self._next else "" if self.listened_to("image") else "nobody listens"
        )

    def _play(self) -> Iterator[tuple[np.ndarray, float]]:
        """Each frame of one pass, with the rate at which it was made."""
        source, path = self.options.source, Path(self.options.source).expanduser()
        if not source:
            yield from ((image, STREET_RATE) for image, _ in street())
        elif source.isdecimal() and not path.exists():
            yield from media.read_video(int(source))
        elif not path.exists():
            raise DataError(f"{path} does not exist")
        for file in media.media_under(path) if path.is_dir() else [path] * path.exists():
            try:
                yield from (
                    [(media.read_photo(file)[0], PHOTO_RATE)]
                    if media.is_photo(file)
                    else media.read_video(file)
                )
            except DataError as error:
                self.health.fault("bad file", f"skipping {error}")

    def _publish(self) -> None:
        if self.idle_reason() or not self._next:
            return
        image, rate = self._next
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self.options.frame_id)
        self.outputs["image"].publish(image_message(image, header))
        self.done(header)
        self._timer.timer_period_ns = round(1e9 / max(self.options.rate or rate, 0.01))
        self._next = next(self._frames, None)
        if not self._next and self.options.loop:
            self._frames = self._play()
            self._next = next(self._frames, None)


def main() -> int:
    return spin(SourceNode)


if __name__ == "__main__":
    sys.exit(main())
