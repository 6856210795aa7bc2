"""Notices a camera that sends one picture again and again."""

import math
import zlib

from ctx_priming_ros.core.frame import Frame
from ctx_priming_ros.core.grid import fit

SIDE = 320  # pixels; a real sensor's noise still shows at this size
PAUSE = 0.5  # seconds between two checks of a camera whose picture changes


class FreezeWatch:
    def __init__(self) -> None:
        self._checksum, self._changed = -1, -math.inf
        self.seconds = 0.0  # for which the picture has been the same

    def note(self, frame: Frame, now: float) -> None:
        if now - self._changed >= PAUSE:
            checksum = zlib.crc32(frame.bgr(fit(frame.size, min(SIDE, max(frame.size)))).tobytes())
            if checksum != self._checksum:
                self._checksum, self._changed = checksum, now
            self.seconds = now - self._changed
